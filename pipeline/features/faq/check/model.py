"""Gives the probability that a question is a near miss of an entry: like it, and not the same."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipeline.core.formats import checked, read_json, stamped, write_json
from pipeline.core.params import Params
from pipeline.features.faq.check.words import Comparer
from pipeline.features.faq.confidence import logistic
from pipeline.features.faq.encoder import TOKENIZER, Floats, Network
from pipeline.features.faq.ranking import Check

INFERENCE_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_WEIGHTS, _VERSION = "weights.json", 2
_COMMON, _RARE = 8, 13  # surprisals: "want" has 7.4, "order" 8.2, "box" 9.3 and "aspirin" 13.2
_MANY_WORDINGS = 10
_SHORT = 10  # words; a longer wording has details that a question must share
_MILD = 0.2
_CHARACTERS_READ = 1000


class Inspection(NamedTuple):
    evidence: dict[str, float]
    state: Floats
    """What the probe reads: the inference model's outputs and last state, and last `dense`."""
    resemblance: float
    """How far the probe counts. A question that shares few rare words is no near miss."""


class CheckWeights(Params):
    weights: dict[str, float]
    """The weight of each kind of evidence, and the `bias`."""
    probe: list[float] = []
    """A logistic regression on an inspection's `state`, with its bias last. It gives the evidence
    `other_question`: that the two texts have different answers, though none contradicts."""

    def evidence(self, inspection: Inspection) -> dict[str, float]:
        if not self.probe:
            return inspection.evidence
        differs = logistic(np.dot(self.probe[:-1], inspection.state) + self.probe[-1])
        return inspection.evidence | {"other_question": float(differs) * inspection.resemblance}

    def near_miss(self, evidence: Mapping[str, float]) -> float:
        logit = self.weights["bias"] + sum(self.weights[name] * v for name, v in evidence.items())
        return float(doubt(logit)) if evidence else 0.0

    def write(self, folder: Path) -> None:
        write_json(folder / _WEIGHTS, stamped("faq_check", self.model_dump(), _VERSION))

    @classmethod
    def read(cls, folder: Path) -> "CheckWeights":
        content = checked(read_json(path := folder / _WEIGHTS), "faq_check", path, _VERSION)
        return cls(**{key: content[key] for key in cls.model_fields.keys() & content})


class Inspector:
    """Finds the evidence for a near miss. Threads may share one."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._network = Network(folder, threads=threads)
        self._surprisals = [-score for _, score in read_json(folder / TOKENIZER)["model"]["vocab"]]
        self._compare = Comparer(self._rarity)
        self._infer = lru_cache(2**12)(self._network.outputs)

    def __call__(self, question: str, wordings: Sequence[str], dense: float) -> Inspection | None:
        """Gives none where the entry has many wordings, and those hold all of the question's words.

        Evidence against one wording counts as far as the others agree with that one. So an entry
        that is asked with many cities takes another city as no contradiction.
        """
        words = self._compare(question := question[:_CHARACTERS_READ], wordings)
        if len(wordings) >= _MANY_WORDINGS and not words.added:
            return None
        agreed = max((share for word, share in words.dropped if word.rarity), default=1.0)
        outputs = self._infer(words.wording, question)
        contradiction, entailment, _ = np.exp(outputs[0]).tolist()
        unentailed = (1 - entailment) * agreed / len(wordings) ** 0.5
        opposed = (
            s for new in words.added for old, s in words.dropped if new.antonyms & old.meanings
        )
        evidence = {
            # A loose paraphrase is often called a contradiction too. A near miss keeps the words.
            "contradiction": contradiction * agreed * words.likeness**2,
            "no_entailment": unentailed * words.rare_likeness,
            "no_entailment_of_details": unentailed * min(max(words.length / _SHORT - 1, 0), 1),
            "antonym": max(opposed, default=0),
        }
        state = np.concatenate([*outputs, [dense]], dtype=np.float32)
        return Inspection(evidence, state, words.rare_likeness / len(wordings) ** 0.5)

    def _rarity(self, word: str) -> float:
        """Reads it off the tokenizer, which is a unigram language model, without any clitic."""
        pieces = self._network.pieces(word.replace("’", "'").partition("'")[0]).ids[1:-1]
        surprisal = sum(self._surprisals[piece] for piece in pieces)
        return min(max((surprisal - _COMMON) / (_RARE - _COMMON), 0), 1)


def doubt(logit: Any) -> Any:
    """Gives the logistic function, less the mild doubt that nearly any paraphrase raises."""
    return np.maximum(logistic(logit) - _MILD, 0) / (1 - _MILD)


class Checker:
    """A model's near-miss check: the inference model, and the weight of each kind of evidence."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self._inspect, self._weights = Inspector(folder, threads), CheckWeights.read(folder)

    def of(self, wordings: Mapping[int, list[str]]) -> Check:
        """Gives the check of a FAQ's entries. One that has no wording passes."""

        def check(question: str, answer: int, dense: float) -> float:
            known = wordings.get(answer)
            if not (known and (inspection := self._inspect(question, known, dense))):
                return 0.0
            return self._weights.near_miss(self._weights.evidence(inspection))

        return check


def open_checker(model: Path, threads: int = 1) -> Checker | None:
    """Opens a FAQ model's check, if it has one."""
    return Checker(model / "check", threads) if (model / "check").exists() else None
