"""Gives the probability that a question is a near miss of an entry: like it, and not the same."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.core.formats import checked, read_json, stamped, write_json
from pipeline.features.faq.check.words import Comparer
from pipeline.features.faq.encoder import TOKENIZER, Network
from pipeline.features.faq.ranking import Check

INFERENCE_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_WEIGHTS = "weights.json"
_COMMON, _RARE = 8, 13  # surprisals: "want" has 7.4, "order" 8.2, "box" 9.3 and "aspirin" 13.2
_MANY_WORDINGS = 10
_SHORT = 10  # words; a longer wording has details that a question must share
_MILD = 0.2
_CHARACTERS_READ = 1000


class Inspector:
    """Finds the evidence for a near miss. Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self._network = Network(folder)
        self._surprisals = [-score for _, score in read_json(folder / TOKENIZER)["model"]["vocab"]]
        self._compare, self._infer = Comparer(self._rarity), lru_cache(2**14)(self._network)

    def __call__(self, question: str, wordings: Sequence[str]) -> dict[str, float]:
        """Gives none where the entry has many wordings, and those hold all of the question's words.

        Evidence against one wording counts as far as the others agree with that one. So an entry
        that is asked with many cities takes another city as no contradiction.
        """
        words = self._compare(question := question[:_CHARACTERS_READ], wordings)
        if len(wordings) >= _MANY_WORDINGS and not words.added:
            return {}
        agreed = max((share for word, share in words.dropped if word.rarity), default=1.0)
        contradiction, entailment, _ = np.exp(self._infer(words.wording, question)).tolist()
        unentailed = (1 - entailment) * agreed / len(wordings) ** 0.5
        opposed = (
            s for new in words.added for old, s in words.dropped if new.antonyms & old.meanings
        )
        return {
            # A loose paraphrase is often called a contradiction too. A near miss keeps the words.
            "contradiction": contradiction * agreed * words.likeness**2,
            "no_entailment": unentailed * words.rare_likeness,
            "no_entailment_of_details": unentailed * min(max(words.length / _SHORT - 1, 0), 1),
            "antonym": max(opposed, default=0),
        }

    def _rarity(self, word: str) -> float:
        """Reads it off the tokenizer, which is a unigram language model, without any clitic."""
        pieces = self._network.pieces(word.replace("’", "'").partition("'")[0]).ids[1:-1]
        surprisal = sum(self._surprisals[piece] for piece in pieces)
        return min(max((surprisal - _COMMON) / (_RARE - _COMMON), 0), 1)


def doubt(logit: Any) -> Any:
    """Gives the logistic function, less the mild doubt that nearly any paraphrase raises."""
    return np.maximum(np.exp(-np.logaddexp(0, -logit)) - _MILD, 0) / (1 - _MILD)


def near_miss(evidence: Mapping[str, float], weights: Mapping[str, float]) -> float:
    logit = weights["bias"] + sum(weights[name] * value for name, value in evidence.items())
    return float(doubt(logit)) if evidence else 0.0


class Checker:
    """A model's near-miss check: the inference model, and the weight of each kind of evidence."""

    def __init__(self, folder: Path) -> None:
        self._inspect, path = Inspector(folder), folder / _WEIGHTS
        self._weights = checked(read_json(path), "faq_check", path)["weights"]

    def of(self, wordings: Mapping[int, list[str]]) -> Check:
        """Gives the check of a FAQ's entries. One that has no wording passes."""

        def check(question: str, answer: int) -> float:
            if not (known := wordings.get(answer)):
                return 0.0
            return near_miss(self._inspect(question, known), self._weights)

        return check


def write_weights(folder: Path, weights: Mapping[str, float]) -> None:
    write_json(folder / _WEIGHTS, stamped("faq_check", {"weights": weights}))


def open_checker(model: Path) -> Checker | None:
    """Opens a FAQ model's check, if it has one."""
    return Checker(model / "check") if (model / "check").exists() else None
