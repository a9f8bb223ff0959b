"""Takes a snapshot of a feed as a file, which the commands then read as they read any."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, unquote, urlsplit

from pairflow.datasets.feeds.addresses import (
    is_address,
    resolved,
    storable,
    without_secrets,
)
from pipeline.core.dvc_adapter import download
from pipeline.core.errors import PassingError, UserError
from pipeline.core.progress import say
from pipeline.readers.feeds import FILE_SCHEMES
from pipeline.readers.ids import digest
from pipeline.readers.store.folder import stored_name


def is_of_a_feed(origin: str | None) -> bool:
    """Says whether a row's origin, which begins with its file's name, is a snapshot."""
    return bool(re.match(r"feed-[0-9a-f]{6}\b", origin or ""))


@contextmanager
def as_file(root: Path, given: str, query: str | None = None) -> Iterator[Path]:
    """Gives a file as it is, and an address as a snapshot that lasts for the block."""
    if not is_address(given):
        if query:
            raise UserError("--query goes with a database's address, such as sqlite:///FILE.")
        yield Path(given)
        return
    shown = storable(given)
    address, name = resolved(root, given), f"feed-{digest(repr([shown, query]))[:6]}"
    (root / ".pairflow").mkdir(exist_ok=True)
    with TemporaryDirectory(dir=root / ".pairflow") as scratch:
        say(f"Reading {shown}…")
        try:
            file = _snapshot(address, query, Path(scratch, name))
        except UserError as error:
            raise type(error)(f"{shown}: {without_secrets(str(error), address)}") from None
        yield file


def _snapshot(address: str, query: str | None, stem: Path) -> Path:
    if address.partition("://")[0] not in FILE_SCHEMES:
        if not query:
            raise UserError("A database needs --query. A file's address is http, https or s3.")
        from pairflow.datasets.feeds.database import write_rows

        write_rows(address, query, file := stem.with_suffix(".parquet"))
        return file
    if query:
        raise UserError("--query goes with a database, and this is a file's address.")
    parts = urlsplit(address)
    options = dict(parse_qsl(parts.query))
    form = options.get("format") or options.get("output")  # as in a spreadsheet's link
    named = Path(f"{stem.name}.{form}" if form and form.isalnum() else unquote(parts.path) or "-")
    file = stem.with_name(stored_name(stem.name, Path(named.name)))
    try:
        download(address, file)
    except Exception as error:  # each file system has errors of its own
        raise PassingError(f"It cannot be read ({type(error).__name__}: {error}).") from None
    if file.is_file() and not file.stat().st_size:
        raise UserError("The file is empty, so nothing was changed.")
    return file
