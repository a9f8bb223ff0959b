"""Where a new project or an export goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.core.errors import UserError


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not an empty folder. Name a new one.")


@contextmanager
def drafted(target: Path) -> Iterator[Path]:
    """`target` appears whole, or not at all."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".pairflow-", dir=target.parent) as scratch:
        yield Path(scratch, "draft")
        Path(scratch, "draft").replace(target)
