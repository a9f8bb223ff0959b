"""An encoder in ONNX Runtime, with no torch.

Each text goes through it alone. On a CPU that is as quick as padded batches, and a vector then
does not depend on its neighbours, not even in int8.
"""

import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, normalizers

from pipeline.core.formats import read_json, require
from pipeline.features.faq.texts import readable
from pipeline.features.runtime import open_session, quantise, weights_of

Floats = NDArray[np.float32]
Side = Literal["query", "document"]
"""Answers are documents. Every question is a query, the known ones too."""

MODEL, TOKENIZER, PREFIXES = "model.onnx", "tokenizer.json", "prefixes.json"
_CHARACTERS_A_TOKEN = 32  # no more than so many can lie within the window, in real text
_TOKENS_KEPT = 32
_FOLDING: Any = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])


class Tokens(NamedTuple):
    """A text's first word pieces, each with the encoder's vector of it."""

    ids: NDArray[np.int64]
    states: Floats  # [pieces, size]


def plain(text: str) -> str:
    """Gives a text as an encoder reads it, so that case and width change no answer."""
    return str(_FOLDING.normalize_str(readable(text)))


def place_of(folder: Path, side: Side) -> Path:
    """Documents have a tokenizer and a graph of their own only where those differ."""
    return folder / side if (folder / side).is_dir() else folder


class Reader:
    """A folder's tokenizer, with what goes before each text. Threads may share one."""

    def __init__(self, folder: Path, side: Side = "query") -> None:
        self.place = place_of(folder, side)
        self._tokenizer: Any = Tokenizer.from_file(str(require(self.place / TOKENIZER)))
        window: Any = self._tokenizer.truncation
        self._window = window["max_length"]
        self._most = self._window * _CHARACTERS_A_TOKEN
        settings = read_json(folder / PREFIXES)
        self.prefix: str = settings[side]
        self._plain = readable if settings.get("as_typed") else plain

    def pieces(self, text: str, *second: str) -> Any:
        first, *rest = (self._plain(each[: self._most]) for each in (text, *second))
        return self._tokenizer.encode(self.prefix + first, *rest)

    def cuts(self, text: str) -> bool:
        """Says whether a text is longer than what is read of it."""
        if text.isascii() and len(self.prefix.encode()) + len(text) < self._window - 8:
            return False  # quick, as no piece is shorter than a byte
        return len(text) > self._most or bool(self.pieces(text).overflowing)

    def later_parts(self, text: str) -> list[str]:
        """Cuts the rest of a long text into windows, each overlapping the last by a quarter."""
        if not self.cuts(text):
            return []
        spans = self._uncut.encode(text, add_special_tokens=False).offsets
        taken = len(self._uncut.encode(self.prefix, add_special_tokens=False).ids)
        size = max(self._window - 4 - taken, 4)
        starts = range(step := size - size // 4, len(spans) - size + step, step)
        ends = (min(start + size, len(spans)) for start in starts)
        return [text[spans[end - size][0] : spans[end - 1][1]] for end in ends if end > size]

    @cached_property
    def _uncut(self) -> Any:
        tokenizer: Any = Tokenizer.from_file(str(self.place / TOKENIZER))
        tokenizer.no_truncation()
        declared = [tokenizer.normalizer] if tokenizer.normalizer else []
        tokenizer.normalizer = normalizers.Sequence([*_FOLDING, *declared])
        return tokenizer


class Network(Reader):
    """A folder's tokenizer and graph. Threads may share one."""

    def __init__(self, folder: Path, side: Side = "query", threads: int = 1) -> None:
        super().__init__(folder, side)
        self._session = open_session(self.place / MODEL, threads)
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, *texts: str) -> Floats:
        """Gives one text's unit vector. A cross-encoder gives two texts' score, last."""
        return self.outputs(*texts)[0]

    def outputs(self, *texts: str) -> list[Floats]:
        """Gives the same, and then the hidden states, if the graph has those."""
        return self._run(self.pieces(*texts))

    def read(self, texts: Iterable[str]) -> list[tuple[Floats, Tokens | None]]:
        """Gives each text's vector, and its tokens if the graph has their states."""
        return [self._read(pieces) for pieces in [*map(self.pieces, texts)]]

    def _read(self, pieces: Any) -> tuple[Floats, Tokens | None]:
        vector, *states = self._run(pieces)
        ids = np.array(pieces.ids[:_TOKENS_KEPT] or [0])
        return vector, Tokens(ids, states[0][:_TOKENS_KEPT]) if states else None

    def _run(self, pieces: Any) -> list[Floats]:
        # Without special tokens, a text may have no piece at all, which no graph takes.
        feed = {name: np.array([getattr(pieces, name) or [0]], np.int64) for name in self._inputs}
        return [output[0] for output in self._session.run(None, feed)]


def copy_network(source: Path, target: Path, int8: bool) -> None:
    """Copies what it takes to read questions."""
    target.mkdir(parents=True, exist_ok=True)
    weights_of(target / MODEL).unlink(missing_ok=True)
    graph = [] if int8 else [source / MODEL, weights_of(source / MODEL)]
    for file in filter(Path.exists, [source / TOKENIZER, source / PREFIXES, *graph]):
        shutil.copyfile(file, target / file.name)
    if int8:
        quantise(source / MODEL, target / MODEL)
