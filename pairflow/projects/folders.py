"""Where a new project or an export goes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from pipeline.core.errors import UserError

_SCRATCH, _SCRATCH_FILES = ".pairflow-", {"draft", "lock", ".gitignore"}


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not an empty folder. Name a new one.")


@contextmanager
def drafted(target: Path) -> Iterator[Path]:
    """Gives a path to write, which then appears as `target`, whole or not at all."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    for left in target.parent.glob(f"{_SCRATCH}????????/"):  # by a command that was killed
        with suppress(OSError):  # which it is too if another command holds the lock
            names = {path.name for path in left.iterdir()}
            if names <= _SCRATCH_FILES and names - {"lock"}:
                with _lock(left):
                    shutil.rmtree(left)
    with TemporaryDirectory(prefix=_SCRATCH, dir=target.parent) as scratch, _lock(Path(scratch)):
        Path(scratch, ".gitignore").write_text("*\n")
        yield Path(scratch, "draft")
        Path(scratch, "draft").replace(target)


def _lock(scratch: Path) -> FileLock:
    """The system frees it when its holder dies."""
    return FileLock(scratch / "lock", timeout=0)
