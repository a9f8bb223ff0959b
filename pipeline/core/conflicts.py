"""Recognises the markers that git leaves in a file that it could not merge."""

import mmap
import re
from pathlib import Path, PurePath

from pipeline.core.errors import UserError

_START = re.compile(rb"<<<<<<< .*\n")
_REST = re.compile(rb"\n=======\r?\n"), re.compile(rb"\n>>>>>>> ")
_QUOTES = {".csv": b'"', ".tsv": b'"', ".md": b"```", ".mdx": b"```", ".html": b"pre>"}
"""Between two of these, markers are an answer's own text, as in a FAQ about git."""


def require_no_markers(data: bytes | mmap.mmap, name: object) -> None:
    """Refuses a file's content if it holds a merge conflict."""
    quote = _QUOTES.get(PurePath(str(name)).suffix.lower())
    for start in _START.finditer(data):
        before = data[: start.start()]
        is_text = before[-1:] not in (b"", b"\n") or (quote and before.count(quote) % 2)
        if not is_text and all(marker.search(data, start.end() - 1) for marker in _REST):
            line = before.count(b"\n") + 1
            raise UserError(f"{name} has a merge conflict at line {line}. {_advice(str(name))}")


def require_merged(place: Path) -> None:
    """Refuses a file, or a folder with any file, that holds a merge conflict."""
    for path in sorted(place.rglob("*")) if place.is_dir() else [place]:
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                require_no_markers(data, path)


def _advice(name: str) -> str:
    if re.search(r"(dvc\.lock|metrics\.json)\b", name):
        return "Take either side, as with `git checkout --ours` on it, and run `dvc repro`."
    return "Keep the lines that you want, and delete git's <<<<<<<, ======= and >>>>>>> lines."
