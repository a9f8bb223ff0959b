"""This gets a source's files from the user's folder, from PAIRFLOW_DATA, or by download."""

import hashlib
import os
import shutil
import sys
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pipeline.core.errors import PassingError, UserError
from pipeline.core.hashing import file_digest
from pipeline.core.machine import user_cache
from pipeline.core.params import NONE
from pipeline.core.progress import say
from pipeline.readers.sources.checksums import checksum
from pipeline.readers.sources.params import Download, SourceParams


@dataclass(frozen=True)
class Origin:
    folder: str
    """This is the source's subfolder of PAIRFLOW_DATA."""
    terms: str
    urls: Mapping[str, str]
    """This gives each file's address. One that ends in .zip may stand for a file inside it."""
    may_be_passed_on: bool = True
    """Whether others may get a copy at all, under the same terms."""


class Files:
    """This hands out a source's files by name, and remembers them for the receipt."""

    def __init__(self, origin: Origin, params: SourceParams) -> None:
        self.origin = origin
        self.params = params
        self.used: dict[str, dict[str, Any]] = {}

    def __contains__(self, name: str) -> bool:
        if self.params.path != NONE:
            return Path(self.params.path, name).exists()
        return name in self.params.files

    def __getitem__(self, name: str) -> Path:
        is_local = self.params.path != NONE
        if name not in self:
            raise UserError(
                f"{self.params.path} has no {name}, which its reader needs."
                if is_local
                else f"params.yaml: add {name} and its checksum to {self.origin.folder}'s `files`."
            )
        if is_local:
            return Path(self.params.path, name)
        url = self._url(name)
        path = obtain(name, self.params.files[name], url, self.origin.folder, self.origin.terms)
        self.used[name] = source_record(name, path, self.params.files[name], url, self.origin.terms)
        return path

    def lacking(self) -> list[str]:
        """Lists the public files that would have to be downloaded, as paths in PAIRFLOW_DATA."""
        folder, names = self.origin.folder, self.params.files
        return [f"{folder}/{n}" for n in names if not is_at_hand(n, self._url(n), folder)]

    def _url(self, name: str) -> str | None:
        return self.params.urls.get(name) or self.origin.urls.get(name)

    def reconcile(self, counts: Mapping[str, int]) -> None:
        for split, expected in self.params.rows.items():
            if counts.get(split, 0) != expected:
                raise UserError(
                    f"{self.origin.folder} has {counts.get(split, 0):,} {split} rows, but `rows` "
                    f"in params.yaml expects {expected:,}."
                )


def obtain(name: str, expected: str, url: str | None, folder: str, terms: str) -> Path:
    """Gets and checks a file: from PAIRFLOW_DATA/`folder` if it is there, else from `url`."""
    data = os.environ.get("PAIRFLOW_DATA")
    local = Path(data or "$PAIRFLOW_DATA", folder)
    if data and (local / name).is_file():
        return _verified(local / name, expected, "Replace it with the official file.")
    advice = f"Put {name} in {local}{'' if data else ', and set PAIRFLOW_DATA'}."
    if url is None:
        raise UserError(f"{name} has no public address. {advice}")
    store = _store(url)
    if not (store / name).exists():
        if remote := _archive_name(name, url):
            at_hand = bool(data) and (local / remote).is_file()
            archive = local / remote if at_hand else _download(url, store / remote, terms, advice)
            try:
                _unzip(archive, store / name)
            except UserError:
                (store / remote).unlink(missing_ok=True)
                raise
        else:
            _download(url, store / name, terms, advice)
    try:
        return _verified(store / name, expected, f"It came from {public_form(url)}. {advice}")
    except UserError:
        shutil.rmtree(store)  # so that the next run downloads it afresh
        raise


def is_at_hand(name: str, url: str | None, folder: str) -> bool:
    """Says whether `obtain` would find the file without a download."""
    folders = [Path(data, folder)] if (data := os.environ.get("PAIRFLOW_DATA")) else []
    names = [name]
    if url:
        folders.append(_store(url))
        names += filter(None, [_archive_name(name, url)])
    return any((place / file).is_file() for place in folders for file in names)


def _store(url: str) -> Path:
    return user_cache() / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:16]


def _archive_name(name: str, url: str) -> str | None:
    """Names the zip archive at the address, if the file lies inside one."""
    remote = Path(urlsplit(url).path).name
    return remote if remote.endswith(".zip") and not name.endswith(".zip") else None


def download(source: Download) -> tuple[Path, dict[str, Any]]:
    """Gets a source that is one file, with its record for the receipt."""
    path = obtain(source.file, source.checksum, source.url, source.folder, source.terms)
    return path, source_record(source.file, path, source.checksum, source.url, source.terms)


def source_record(
    name: str, path: Path, pinned: str, url: str | None, terms: str
) -> dict[str, Any]:
    """Describes a public file for a receipt."""
    return {
        "file": name,
        "url": url and public_form(url),
        "checksum": pinned,
        "sha256": file_digest(path, "sha256"),
        "terms": terms,
    }


def public_form(url: str) -> str:
    """Drops a URL's password and signed query, which must stay out of receipts and logs."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


def _verified(path: Path, expected: str, advice: str) -> Path:
    if expected != "unpinned" and (actual := checksum(path, expected)) != expected:
        raise UserError(f"{path} has the checksum {actual}, not {expected}. {advice}")
    return path


def _download(url: str, target: Path, terms: str, advice: str) -> Path:
    import pooch
    import requests

    if target.exists():
        return target
    say(f"Downloading {public_form(url)}\nTerms: {terms}")
    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=60)
    try:
        pooch.retrieve(url, None, target.name, target.parent, downloader=downloader)
    except requests.RequestException as error:
        status = error.response.status_code if error.response is not None else None
        lasting = status is not None and status < 500 and status not in (408, 429)
        cause = f"HTTP {status}" if status else type(error).__name__
        kind = UserError if lasting else PassingError
        raise kind(f"Cannot download {public_form(url)} ({cause}). {advice}") from None
    return target


def _unzip(archive: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{os.getpid()}.part")
    try:
        with zipfile.ZipFile(archive) as content:
            members = [name for name in content.namelist() if Path(name).name == target.name]
            if not members:
                raise UserError(f"{archive} holds no {target.name}.")
            with content.open(members[0]) as source, partial.open("wb") as sink:
                shutil.copyfileobj(source, sink)
        partial.replace(target)
    except zipfile.BadZipFile:
        raise UserError(f"{archive} is not a whole zip archive. Download it again.") from None
    finally:
        partial.unlink(missing_ok=True)
