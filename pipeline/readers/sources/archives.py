"""This lists the files in a folder or an archive, and opens a file even if it is compressed."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import require_size

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TAR = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
PACKED = (*_TAR, ".zip", *_COMPRESSED)
_NOT_DATA = re.compile(
    r"(^|/)(\.[^./]|~\$|__macosx/|(readme|licen[sc]e|thumbs\.db)[^/]*$)|\.(pdf|py)$", re.I
)
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError)


def unpacked_name(name: str) -> str:
    """Gives `a.csv` for `a.csv.gz`."""
    path = PurePath(name)
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name


def is_data(name: str) -> bool:
    """Says whether a file is neither hidden, nor a system's leftover, nor a read-me."""
    return not _NOT_DATA.search(name)


def members(path: Path) -> list[str] | None:
    """Lists the files of a folder or an archive that may be tables."""
    return None if (names := files_in(path)) is None else tables_among(names)


def tables_among(names: list[str]) -> list[str]:
    """Picks the files that may be tables. Markdown counts only where there is nothing else."""
    data = [name for name in names if is_data(name) and not name.lower().endswith(_PICTURES)]
    return [name for name in data if not name.lower().endswith(".md")] or data


def files_in(path: Path, limited: bool = False) -> list[str] | None:
    """Lists what a folder or an archive holds, or gives None. If `limited`, it checks the size."""
    names, size = [], 0
    with _whole(path):
        if path.is_dir():
            names = [p.relative_to(path).as_posix() for p in path.rglob("*") if p.is_file()]
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                names = [member.filename for member in zipped.filelist if not member.is_dir()]
        elif path.name.lower().endswith(_TAR):
            with tarfile.open(path) as tar:
                for member in tar:  # the next one is found by unpacking this one
                    require_size(path, (size := size + member.size) * limited, "unpacks to")
                    names += [member.name] * member.isfile()
        else:
            return None
    return sorted(names)


def write_archive(
    source: Path, names: Collection[str], replaced: Mapping[str, bytes], target: Path
) -> None:
    """Writes an archive of the same kind with only these members, and some of them `replaced`."""
    if source.suffix.lower() == ".zip":
        with zipfile.ZipFile(source) as old_zip, zipfile.ZipFile(target, "w") as new_zip:
            for name in sorted(names):
                content = replaced.get(name) or old_zip.read(name)
                new_zip.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return
    with tarfile.open(source) as old, tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as new:
        for member in (member for member in old if member.name in names):
            if stream := old.extractfile(member):
                content = replaced.get(member.name) or stream.read()
                entry = tarfile.TarInfo(member.name)
                entry.size = len(content)
                new.addfile(entry, io.BytesIO(content))
    target.write_bytes(compressed(source.name, data.getvalue()))


def compressed(name: str, data: bytes) -> bytes:
    """Compresses data as the ending of a file's name says. The same data gives the same bytes."""
    if (suffix := PurePath(name).suffix.lower()) in (".gz", ".tgz"):
        return gzip.compress(data, 6, mtime=0)
    return (
        bz2.compress(data) if suffix == ".bz2" else lzma.compress(data) if suffix == ".xz" else data
    )


@contextmanager
def opened(path: Path, member: str | None = None, limited: bool = False) -> Iterator[IO[bytes]]:
    """Opens a file or a member of an archive, and unpacks it without writing to the disk."""
    with _whole(path), ExitStack() as stack:
        file: Any
        if member is None or path.is_dir():
            file = (stored := path / (member or "")).open("rb")
            size = stored.stat().st_size
        elif path.suffix.lower() == ".zip":
            zipped = stack.enter_context(zipfile.ZipFile(path))
            try:
                file, size = zipped.open(member), zipped.getinfo(member).file_size
            except KeyError:
                raise UserError(f"{path} holds no {member}.") from None
            except RuntimeError:
                raise UserError(f"{path} has a password or a rare method. Unpack it.") from None
        else:
            tar = stack.enter_context(tarfile.open(path))
            entry = next(entry for entry in tar if entry.name == member and entry.isfile())
            file, size = tar.extractfile(entry), entry.size
        stack.enter_context(file)
        require_size(path, size * limited, "is" if member is None else "unpacks to")
        unpack = _COMPRESSED.get(PurePath(member or path.name).suffix.lower())
        yield stack.enter_context(unpack(file)) if unpack else file


@contextmanager
def reading_members(path: Path) -> Iterator[Callable[[str], IO[bytes]]]:
    """Opens many members in turn. An archive's index is read once, and not for each of them."""
    with _whole(path), ExitStack() as stack, ExitStack() as last:
        is_zip = path.suffix.lower() == ".zip" and path.is_file()
        zipped = stack.enter_context(zipfile.ZipFile(path)) if is_zip else None

        def read(member: str) -> IO[bytes]:
            last.close()
            plain = zipped and not zipped.getinfo(member).flag_bits & 1
            return last.enter_context(
                zipped.open(member) if zipped and plain else opened(path, member)
            )

        yield read


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGED, OSError) as error:
        if getattr(error, "errno", None):  # gzip and bz2 raise an OSError that has no number
            raise
        raise UserError(f"{path} is not a whole archive. Replace it.") from None
