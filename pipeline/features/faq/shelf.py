"""Keeps converted hub models in the user's cache, so that all projects share one conversion."""

import hashlib
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.core.hashing import Hasher
from pipeline.core.machine import processor, user_cache

_CONVERTERS = ("onnx", "sentence-transformers", "tokenizers", "torch", "transformers")
_KEPT = 8


def converters() -> dict[str, str]:
    return {name: version(name) for name in _CONVERTERS}


def shelf_for(settings: object, code: list[str]) -> Path:
    """Names the place of a model that the files of `code` convert with those settings."""
    origin = [settings, [*map(Hasher(), code)], converters(), processor()]
    return user_cache() / "encoders" / hashlib.sha256(repr(origin).encode()).hexdigest()[:32]


def take(shelf: Path, folder: Path) -> bool:
    """A kept folder is named by its hash, so a damaged one is converted anew."""
    for kept in shelf.glob("*"):
        with suppress(OSError):  # another project has just made room
            shutil.copytree(kept, folder, copy_function=shutil.copyfile)
            shelf.touch()
        if Hasher()(str(folder)) == kept.name:
            return True
        for damaged in (folder, shelf):
            shutil.rmtree(damaged, ignore_errors=True)
    return False


def keep(folder: Path, shelf: Path) -> None:
    with suppress(OSError):  # the cache is full or read-only, or another project was first
        shelf.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=shelf.parent, prefix=".") as scratch:
            draft = Path(scratch, "shelf")
            shutil.copytree(folder, draft / str(Hasher()(str(folder))))
            draft.rename(shelf)
        by_age = sorted(shelf.parent.glob("[!.]*"), key=lambda path: path.stat().st_mtime)
        for old in by_age[:-_KEPT]:
            shutil.rmtree(old)
