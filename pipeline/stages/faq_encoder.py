"""A FAQ's untrained encoder, as ONNX. A pinned hub model is converted once for all projects."""

import hashlib
import re
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.core.declarations import is_address
from pipeline.core.hashing import Hasher
from pipeline.core.job import Job
from pipeline.core.machine import processor, user_cache
from pipeline.features.faq.params import FaqEncoderParams

_CONVERTERS = ("onnx", "sentence-transformers", "tokenizers", "torch", "transformers")
_KEPT = 6


def run(job: Job) -> None:
    params = job.params(FaqEncoderParams, f"faqs.{job.key}.encoder")
    folder, libraries = Path("data/faq", job.key, "untrained"), {n: version(n) for n in _CONVERTERS}
    job.count_rows(0, 0)
    job.note(libraries=libraries)
    hash_of, shelf = Hasher(), None
    if params.name and re.fullmatch("[0-9a-f]{40}", params.revision or ""):
        code = [hash_of(path) for path in job.declaration.deps if not is_address(path)]
        key = hashlib.sha256(repr([params, code, libraries, processor()]).encode()).hexdigest()
        if _take(shelf := user_cache() / "encoders" / key[:32], folder):
            job.note(pretrained=[{"name": params.name, "revision": params.revision}], reused=True)
            return
    from pipeline.features.faq.conversion import SentenceEncoder
    from pipeline.features.pretrained.hub import locate

    SentenceEncoder(pretrained := locate(params), params).write(folder)
    job.note(pretrained=[pretrained.describe()], reused=False)
    if shelf:
        with suppress(OSError):  # the cache is full or read-only, or another project was first
            _keep(folder, shelf)


def _take(shelf: Path, folder: Path) -> bool:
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


def _keep(folder: Path, shelf: Path) -> None:
    shelf.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=shelf.parent, prefix=".") as scratch:
        draft = Path(scratch, "shelf")
        shutil.copytree(folder, draft / str(Hasher()(str(folder))))
        draft.rename(shelf)
    for old in sorted(shelf.parent.glob("[!.]*"), key=lambda path: path.stat().st_mtime)[:-_KEPT]:
        shutil.rmtree(old)
