"""Writes a query's rows to a Parquet file, as the text that a sheet would show."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlalchemy
from sqlalchemy import exc

from pipeline.core.errors import PassingError, UserError
from pipeline.core.progress import progress
from pipeline.readers.sources.limits import require_shape, require_size
from pipeline.readers.table.grid import UNKEPT, as_cell

_BATCH = 20_000
_CONNECT_S = 20
_NAME = "The query's result"


def write_rows(address: str, query: str, target: Path) -> None:
    """The same rows give the same bytes, in whichever order a query without ORDER BY gives them."""
    batches, rows, size = [], 0, 0
    for batch in progress(_batches(address, query), f"reading the query, by {_BATCH:,} rows"):
        batches.append(batch)
        require_shape(_NAME, rows := rows + len(batch), batch.num_columns)
        require_size(_NAME, size := size + batch.nbytes)
    if not rows:
        raise UserError("The query gave no rows, so nothing was changed.")
    table = pa.Table.from_batches(batches)
    del batches, batch
    if not re.search(r"\border\s+by\b", query, re.IGNORECASE):
        table = table.take(pc.sort_indices(table, [(n, "ascending") for n in table.column_names]))
    pq.write_table(table.combine_chunks(), target, row_group_size=5 * _BATCH, compression="zstd")
    del table
    pa.default_memory_pool().release_unused()


def _batches(address: str, query: str) -> Iterator[pa.RecordBatch]:
    """Never commits, so that a query changes nothing."""
    engine = _engine(address)
    try:
        connection = engine.connect()
    except exc.DBAPIError as error:
        raise PassingError(f"The database does not answer, or refuses: {error.orig}") from None
    options: dict[str, Any] = {"no_parameters": True, "stream_results": True}
    if engine.dialect.name == "postgresql":
        options["postgresql_readonly"] = True
    try:
        with connection:
            result = connection.execution_options(**options).exec_driver_sql(query)
            if not result.returns_rows:
                raise UserError("--query takes a statement that gives rows, such as SELECT.")
            if len({*(names := [*result.keys()])}) < len(names):
                raise UserError("Two of the query's columns have one name. Rename one with AS.")
            for rows in result.partitions(_BATCH):
                columns = ([*map(_cell, column)] for column in zip(*rows, strict=True))
                yield pa.record_batch([pa.array(column, pa.string()) for column in columns], names)
    except exc.DBAPIError as error:
        kind = PassingError if error.connection_invalidated else UserError
        raise kind(f"The query failed: {str(error.orig).splitlines()[0]}") from None


def _engine(address: str) -> sqlalchemy.Engine:
    try:
        url = sqlalchemy.make_url(re.sub(r"^postgres(ql)?:", "postgresql+psycopg:", address))
        if url.get_backend_name() == "postgresql" and "psycopg" in url.drivername:
            url = url.set(query={"connect_timeout": str(_CONNECT_S), **url.query})
        if url.get_backend_name() == "sqlite":  # which would create a file that is not there
            path = Path(url.database or "").resolve()
            url = url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except (exc.ArgumentError, ValueError):
        raise UserError(
            "--query goes with a database's address as SQLAlchemy spells it, such as "
            "postgresql://USER@HOST/DB or sqlite:///FILE."
        ) from None
    except ImportError as error:
        extra = " pairflow's `postgres` extra has it." if "psycopg" in str(error) else ""
        raise UserError(f"Install the database's driver ({error}).{extra}") from None


def _cell(value: Any) -> str:
    """An array becomes lines, as a FAQ's wordings stand in one cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(map(_cell, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    return UNKEPT if isinstance(value, bytes | memoryview) else as_cell(value)
