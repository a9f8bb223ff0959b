"""The file that says what an exported folder is, and holds the checksums of its other files."""

from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json, stamped, write_json
from pipeline.core.hashing import file_digest

MANIFEST = "pairflow.json"


def write_manifest(folder: Path, kind: str, version: int = 1, **about: Any) -> None:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    sums = {path.relative_to(folder).as_posix(): file_digest(path, "sha256") for path in files}
    write_json(folder / MANIFEST, stamped(kind, about | {"sha256": sums}, version))


def read_manifest(folder: Path, kind: str, newest: int = 1) -> dict[str, Any]:
    """Reads it, and checks that the folder is whole."""
    about = checked(read_json(folder / MANIFEST), kind, folder / MANIFEST, newest)
    for name, digest in about["sha256"].items():
        if not (folder / name).is_file() or file_digest(folder / name, "sha256") != digest:
            raise UserError(f"{folder / name} is missing or damaged. Copy or export it again.")
    return about
