"""Parquet artifacts, with their format and settings in the file's metadata.

Each function imports pyarrow itself, since a FAQ answers where that is not installed.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.core.formats import checked, damaged, require, stamped

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

SPLITS = ("train", "dev", "test")


def table_writer(path: Path, kind: str, schema: "pa.Schema", **about: Any) -> "pq.ParquetWriter":
    import pyarrow.parquet as pq

    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"pairflow": json.dumps(stamped(kind, about), ensure_ascii=False, sort_keys=True)}
    return pq.ParquetWriter(path, schema.with_metadata(metadata), compression="zstd")


def write_table(path: Path, kind: str, table: "pa.Table", **about: Any) -> None:
    with table_writer(path, kind, table.schema, **about) as writer:
        writer.write_table(table)


def kind_of(path: Path) -> str:
    """Says what kind of table a file holds."""
    import pyarrow.parquet as pq

    about = json.loads((pq.read_schema(path).metadata or {}).get(b"pairflow", b"{}"))
    return str(about.get("format")).removeprefix("pairflow/")


def read_about(path: Path, kind: str, newest: int = 1) -> dict[str, Any]:
    """The settings stored with a table."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_schema(require(path)).metadata or {}
    except pa.ArrowInvalid:
        raise damaged(path, "it is no Parquet file") from None
    content = checked(json.loads(metadata.get(b"pairflow", b"{}")), kind, path, newest)
    return {key: value for key, value in content.items() if key not in ("format", "version")}


def read_table(
    path: Path, kind: str, columns: list[str] | None = None, newest: int = 1
) -> "pa.Table":
    import pyarrow.parquet as pq

    read_about(path, kind, newest)
    return pq.ParquetFile(path).read(columns).replace_schema_metadata()
