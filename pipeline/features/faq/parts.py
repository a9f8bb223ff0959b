"""The parts of a ranking. Each has a name, under which its weight is stored, and scores answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pipeline.core.params import Params

Floats = NDArray[np.float32]
RawScores = Mapping[str, Floats]
"""What the index and the classifiers say of a shortlist's answers, by the score's name."""
NEVER = 2.0
"""A discount that no cosine makes up for."""


class PartSettings(Params):
    """The settings that the parts read. They are chosen for each FAQ, beside the weights."""

    discount: float = 0
    """Taken off a known question's cosine, since questions are nearer each other than answers."""
    known_terms: bool = True
    """Whether BM25 searches the known questions too."""
    floor: float = 0
    """The cosine of unrelated questions in this FAQ, from which `dense` counts. Some encoders give
    0.1 there and others 0.8."""

    def above_floor(self, cosine: Any) -> Any:
        return (cosine - self.floor) / (1 - self.floor)


class Part(ABC):
    """One score of each shortlisted answer. To add a part, subclass this and list it in PARTS."""

    name: ClassVar[str]
    needs_heads: ClassVar[bool] = False
    needs_entries: ClassVar[bool] = False
    is_tried_on_dev: ClassVar[bool] = True
    """The others cost too much in a large FAQ, and only a small one's prior brings them in."""

    @abstractmethod
    def score(self, raw: RawScores, settings: PartSettings) -> Floats: ...

    def score_unanswerable(self, raw: RawScores, settings: PartSettings) -> Floats | None:
        """Scores the class of unanswerable questions. With None, it ties with the first answer."""
        return None


class Dense(Part):
    """The question's cosine with the answer, or with the nearest of its known questions."""

    name = "dense"

    def score(self, raw: RawScores, settings: PartSettings) -> Floats:
        nearest = np.maximum(raw["answer_cosine"], raw["question_cosine"] - settings.discount)
        scaled: Floats = settings.above_floor(nearest)
        return scaled

    def score_unanswerable(self, raw: RawScores, settings: PartSettings) -> Floats:
        scaled: Floats = settings.above_floor(raw["question_cosine"])
        return scaled


class Bm25(Part):
    """BM25 counts as a share of the best answer's, since it grows with a question's length."""

    name = "bm25"

    def score(self, raw: RawScores, settings: PartSettings) -> Floats:
        bm25 = raw["answer_bm25"]
        if settings.known_terms:
            bm25 = np.maximum(bm25, raw["question_bm25"])
        share: Floats = bm25 / (bm25.max(initial=0) + 1)
        return share


class _Classifier(Part):
    needs_heads = True

    def score(self, raw: RawScores, settings: PartSettings) -> Floats:
        return raw[self.name]

    score_unanswerable = score


class VectorClassifier(_Classifier):
    """A linear classifier over the answers reads the question's vector."""

    name = "head"


class WordClassifier(_Classifier):
    """A linear classifier over the answers reads the question's words and runs of letters."""

    name = "words"


class TokenMatch(_Classifier):
    """Each word piece of the question is matched with the nearest one in the answer's wordings."""

    name = "tokens"
    is_tried_on_dev = False


class EntryVector(Part):
    """The question's cosine with an entry's question and answer, encoded as one text."""

    name = "entry"
    needs_entries, is_tried_on_dev = True, False

    def score(self, raw: RawScores, settings: PartSettings) -> Floats:
        scaled: Floats = settings.above_floor(raw[self.name])
        return scaled


class EntryLetters(Part):
    """The TF-IDF cosine of the question's words and runs of letters with the whole entry's."""

    name = "letters"
    needs_entries, is_tried_on_dev = True, False

    def score(self, raw: RawScores, settings: PartSettings) -> Floats:
        return raw[self.name]


_ALL = Dense, Bm25, VectorClassifier, WordClassifier, TokenMatch, EntryVector, EntryLetters
PARTS: dict[str, Part] = {part.name: part() for part in _ALL}
