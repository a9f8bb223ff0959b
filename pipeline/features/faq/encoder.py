"""An encoder in ONNX Runtime, with no torch.

Each text goes through it alone, on one thread. On a CPU that is as quick as padded batches, and a
vector then depends on neither its neighbours nor the number of cores, not even in int8.
"""

import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pipeline.core.formats import require
from pipeline.features.faq.texts import readable
from pipeline.features.runtime import open_session, quantise

Floats = NDArray[np.float32]

MODEL, TOKENIZER = "model.onnx", "tokenizer.json"
_CHARACTERS_A_TOKEN = 32  # no more than so many can lie within the window, in real text


class Network:
    """A folder's tokenizer and graph. Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._tokenizer: Any = Tokenizer.from_file(str(require(folder / TOKENIZER)))
        window: Any = self._tokenizer.truncation
        self._window = window["max_length"]
        self._most = self._window * _CHARACTERS_A_TOKEN
        self._session = open_session(folder / MODEL)
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, *texts: str) -> Floats:
        """One text's unit vector; or, from a cross-encoder, two texts' logits."""
        pieces = self._tokenizer.encode(*(readable(text[: self._most]) for text in texts))
        feed = {name: np.array([getattr(pieces, name)], np.int64) for name in self._inputs}
        found: Floats = self._session.run(None, feed)[0][0]
        return found

    def cuts(self, text: str) -> bool:
        """Says whether a text is longer than what is read of it."""
        if text.isascii() and len(text) < self._window - 8:  # quick, as no piece is shorter
            return False
        return len(text) > self._most or bool(self._tokenizer.encode(readable(text)).overflowing)

    def later_parts(self, text: str) -> list[str]:
        """Cuts the rest of a long text into windows, each overlapping the last by a quarter."""
        if not self.cuts(text):
            return []
        spans = self._uncut.encode(text, add_special_tokens=False).offsets
        size = self._window - 4
        starts = range(step := size - size // 4, len(spans) - size + step, step)
        ends = (min(start + size, len(spans)) for start in starts)
        return [text[spans[end - size][0] : spans[end - 1][1]] for end in ends if end > size]

    @cached_property
    def _uncut(self) -> Any:
        tokenizer: Any = Tokenizer.from_file(str(self.folder / TOKENIZER))
        tokenizer.no_truncation()
        return tokenizer


def copy_network(source: Path, target: Path, int8: bool) -> None:
    target.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / TOKENIZER, target / TOKENIZER)
    (quantise if int8 else shutil.copyfile)(source / MODEL, target / MODEL)
