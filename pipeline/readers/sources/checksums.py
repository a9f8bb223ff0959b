"""These kinds of checksum pin a public file."""

import hashlib
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest

# The parts of EWT's two repositories that are read; `tar:` checksums cover these alone.
_TAR_PARTS = ("data/google/ewt/", "docs/evaluation/ewt.", "not-to-release/sources/")
_TAR_ENDINGS = (".gold_skel", ".txt", ".conllu")


def checksum(path: Path, like: str) -> str:
    """Computes a file's checksum, of the same kind as `like`."""
    kind = like.partition(":")[0]
    if kind == "git":  # the blob id, for files that are known only from a repository's listing
        digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size + path.read_bytes()).hexdigest()
    elif kind == "tar":  # GitHub's archives are not byte-stable, but the files in them are
        listing = sorted((name, hashlib.sha256(data).hexdigest()) for name, data in tar_files(path))
        digest = hashlib.sha256("".join(f"{a} {b}\n" for a, b in listing).encode()).hexdigest()
    else:
        digest = file_digest(path, kind)
    return f"{kind}:{digest}"


def tar_files(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yields the files that EWT needs, named from below the archive's top folder."""
    try:
        with tarfile.open(path, "r:*") as archive:
            for member in archive:
                name = member.name.partition("/")[2]
                wanted = name.startswith(_TAR_PARTS) and name.endswith(_TAR_ENDINGS)
                if wanted and member.isfile() and (file := archive.extractfile(member)):
                    yield name, file.read()
    except (tarfile.TarError, EOFError, zlib.error):
        raise UserError(f"{path} is not a whole tar archive. Delete it, or replace it.") from None
