"""fastText's own .bin, whose runs of characters give a vector to a word that it never saw."""

import logging
import shutil
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from tempfile import NamedTemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pipeline.core.errors import UserError
from pipeline.core.progress import say

MAGIC = struct.pack("<i", 793712314)


def fasttext_vectors(
    file: IO[bytes], name: str, words: Sequence[str], also_first: int
) -> tuple[Iterator[tuple[bytes, NDArray[np.float32]]], int]:
    """Gives a fastText model's vectors, and how many of `words` are in its vocabulary."""
    from gensim.models.fasttext import load_facebook_vectors

    say(f"Loading {name}, which is held in memory whole.")
    logging.getLogger("gensim").setLevel(logging.CRITICAL)
    try:
        with _on_disk(file) as path:
            model = load_facebook_vectors(path)
    except (NotImplementedError, AssertionError, ValueError, struct.error):
        raise UserError(
            f"{name} is cut short, or is a supervised or quantised fastText model. Use an "
            "unsupervised model's whole .bin, or its .vec."
        ) from None
    listed = [*model.index_to_key[:also_first], *(word for word in words if word in model)]
    vectors = ((word.encode(), np.array(model[word], np.float32)) for word in listed)
    return vectors, sum(word in model.key_to_index for word in words)


@contextmanager
def _on_disk(file: IO[bytes]) -> Iterator[str]:
    """Gives gensim the path that it needs, unpacking an archive's file for the while."""
    if type(file) is BufferedReader:
        yield file.name
        return
    with NamedTemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        yield copy.name
