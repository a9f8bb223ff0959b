"""A dataset's rows as arrays of numbers, in which two spellings of one text are the same."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline.core.tables import SPLITS, read_about, read_table
from pipeline.readers.corpus import place_in
from pipeline.readers.spelling import wording

_NAMED = 5


class Rows:
    def __init__(self, path: Path) -> None:
        self.about, self.table = read_about(path, "pairs"), read_table(path, "pairs")
        self.classes: list[str] = self.about["classes"]
        self.labels: np.ndarray = self.table["label"].to_numpy()
        splits = self.table["split"].combine_chunks().dictionary_encode()
        numbers = np.array([*map(SPLITS.index, splits.dictionary.to_pylist())])
        self.splits: np.ndarray = numbers[splits.indices.to_numpy()]
        """Each row's index in `SPLITS`."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_faq(self) -> bool:
        return "entries" in self.about

    @cached_property
    def right_only(self) -> bool:
        """Says whether it lists right answers alone, to which retrieval adds the wrong ones."""
        is_qa = self.about["task"] == "qa" and len(self.classes) == 2
        return is_qa and bool(self.labels[self.splits == 0].all())

    def label_counts(self, split: str | None = None) -> np.ndarray:
        labels = self.labels[self.splits == SPLITS.index(split)] if split else self.labels
        return np.bincount(labels, minlength=len(self.classes))

    @cached_property
    def _texts(self) -> tuple[np.ndarray, np.ndarray]:
        """Gives each text's number and its length, both as [side, row]."""
        sides = [*self.table["left"].chunks, *self.table["right"].chunks]
        encoded = pa.chunked_array(sides).combine_chunks().dictionary_encode()
        texts, numbers = encoded.dictionary.to_pylist(), {"": 0}
        named = np.array([numbers.setdefault(wording(text), len(numbers)) for text in texts])
        indices = encoded.indices.to_numpy().reshape(2, -1)
        return named[indices], np.array([*map(len, texts)])[indices]

    @property
    def lengths(self) -> np.ndarray:
        """The characters of each row's longer text."""
        return np.asarray(self._texts[1].max(0))

    @property
    def has_empty_text(self) -> np.ndarray:
        return np.asarray((self._texts[0] == 0).any(0))

    @property
    def questions(self) -> np.ndarray:
        """[side, row]. Answers are left out, as one may well fit questions of several splits."""
        return self._texts[0][: 1 if self.about["task"] == "qa" else 2]

    @cached_property
    def pairs(self) -> np.ndarray:
        """Numbers each pair of texts. Where order does not matter, its mirror image is the same."""
        texts = self._texts[0]
        if self.about["task"] == "pairs" and not self.about.get("directed"):
            texts = np.sort(texts, 0)
        return np.unique(texts[0] * (texts.max() + 1) + texts[1], return_inverse=True)[1]

    def places(self, chosen: np.ndarray) -> list[str]:
        """Names the first of the chosen rows, as the user's files have them."""
        indices = np.flatnonzero(chosen)
        lines: dict[str, dict[int, None]] = defaultdict(dict)
        for row in self.table.take(indices[:_NAMED]).to_pylist():
            source = "question" if "question_file" in row else "source"
            file, line = place_in(row.get("origin"), row[f"{source}_file"], row[f"{source}_line"])
            lines[file][line] = None
        places = [
            f"{file}, line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
            for file, numbers in lines.items()
        ]
        more = [f"and {len(indices) - _NAMED:,} more"] if len(indices) > _NAMED else []
        return [*places, *more]
