"""Streams a GloVe, word2vec or fastText file, keeping only the words that a dataset has."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pipeline.core.errors import UserError
from pipeline.core.progress import progress, say
from pipeline.features.vectors.fasttext import MAGIC, fasttext_vectors
from pipeline.features.vectors.store import Vectors
from pipeline.readers.sources.archives import members, opened

Found = Iterator[tuple[bytes, NDArray[np.float32]]]
_FEW = 0.25  # of the dataset's distinct words
_NOT_IN_TEXT = re.compile(rb"[\0-\x08\x0e-\x1a]")
_NUMBERS = re.compile(rb"([ \t]+[-+]?[0-9.]+(e[-+]?[0-9]+)?)+\s*$", re.I)


def read_vector_file(
    path: Path, words: Sequence[str], binary: bool = False, also_first: int = 0
) -> Vectors:
    """Words are matched as they are spelt. If one is listed twice, the first entry counts.

    The file's `also_first` words, which are its commonest, come after those of `words`.
    """
    wanted, known = {word.encode() for word in words}, None
    by_word: dict[str, NDArray[np.float32]] = {}
    if (inside := members(path)) is not None and len(inside) != 1:
        raise UserError(f"{path} holds {len(inside)} files. Unpack the one that you want.")
    with opened(path, inside[0] if inside else None) as file:
        start = file.read(2**16)
        file.seek(0)
        if start.startswith(MAGIC):
            entries, known = fasttext_vectors(file, path.name, words, also_first)
        else:
            _require_form(path.name, start, binary)
            entries = (_binary if binary else _text)(file, path.name, wanted, also_first)
        for word, vector in entries:
            with suppress(UnicodeDecodeError):  # word2vec cuts a long word in mid-character
                by_word.setdefault(word.decode(), vector)
    if not (kept := [word for word in words if word in by_word]):
        raise UserError(f"{path} has none of the dataset's words. Check its language and format.")
    if (known := len(kept) if known is None else known) < _FEW * len(words):
        say(
            f"warning: {path.name} has only {known:,} of the dataset's {len(words):,} words. Check "
            "its language, and that its words are cut and cased as the dataset's are."
        )
    kept = list(dict.fromkeys([*kept, *by_word]))
    return Vectors(kept, np.stack([by_word[word] for word in kept]))


def _require_form(name: str, start: bytes, binary: bool) -> None:
    """Stops if a text file is declared binary or the reverse, which would be read as noise."""
    first, _, rest = start.removeprefix(codecs.BOM_UTF8).partition(b"\n")
    header = _header(first)
    entry = (rest.lstrip().partition(b"\n")[0] if header else first)[: 2**14]
    numbers = _NUMBERS.search(entry.rpartition(b" ")[0] if len(entry) == 2**14 else entry)
    is_text = bool(numbers and len(numbers[0].split()) >= min(header[1] if header else 1, 100))
    if binary and is_text:
        raise UserError(f"{name} is text, not word2vec's binary format. Unset `binary`.")
    if header and not (binary or is_text) and _is_raw(rest):
        raise UserError(f"{name} is in word2vec's binary format. Set `binary: true`.")
    if not header and (binary or (not is_text and _NOT_IN_TEXT.search(first + rest[:100]))):
        raise UserError(
            f"{name} is not UTF-8 text, word2vec's binary format or fastText's .bin. Save it as "
            "one of those; gensim does so with `save_word2vec_format`."
        )


def _is_raw(data: bytes) -> bool:
    return bool(_NOT_IN_TEXT.search(data)) or "\ufffd" in data.decode(errors="replace")[:-1]


def _header(line: bytes) -> tuple[int, int] | None:
    fields = line.split()
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        return int(fields[0]), int(fields[1])
    return None


def _text(file: IO[bytes], name: str, wanted: set[bytes], also_first: int) -> Found:
    lines: Iterator[tuple[int, bytes]] = (
        (number, line) for number, line in enumerate(file, 1) if not line.isspace()
    )
    number, first = next(lines, (1, b""))
    first = first.removeprefix(codecs.BOM_UTF8)
    if header := _header(first):
        size = header[1]
    else:
        size = len(first.split()) - 1
        lines = chain([(number, first)], lines)

    def fault(number: int) -> UserError:
        return UserError(
            f"{name}, line {number}: expected a word and {size if size > 0 else 'its'} numbers, "
            "in UTF-8 and separated by spaces or tabs."
        )

    count = 0
    for number, line in progress(lines, f"reading {name}"):
        count += 1
        line = line.rstrip().replace(b"\t", b" ")
        if size < 1 or line.count(b" ") < size:
            raise fault(number)
        if count > also_first and line[: line.index(b" ")] not in wanted:
            continue
        word, *numbers = line.rsplit(b" ", size)  # some of GloVe's words contain spaces
        if count <= also_first or word in wanted:
            try:
                vector = np.array(numbers, dtype=np.float32)
            except ValueError:
                raise fault(number) from None
            if not np.isfinite(vector).all():
                raise fault(number)
            yield word, vector
    if header and count != header[0]:
        raise UserError(f"{name} announces {header[0]:,} vectors and holds {count:,}. Replace it.")


def _binary(file: IO[bytes], name: str, wanted: set[bytes], also_first: int) -> Found:
    count, size = map(int, file.readline().removeprefix(codecs.BOM_UTF8).split())
    for index in progress(range(count), f"reading {name}"):
        word = bytearray()
        while (byte := file.read(1)) not in (b" ", b""):
            word += byte
        data = file.read(4 * size)
        if len(data) < 4 * size:
            raise UserError(f"{name} announces {count:,} vectors and holds {index:,}. Replace it.")
        if (key := bytes(word.lstrip(b"\n"))) in wanted or index < also_first:
            yield key, np.frombuffer(data, "<f4")
