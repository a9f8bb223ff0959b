"""Answers new questions from a FAQ model's folder. It loads torch only if a pair model reranks."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.features.faq.check.model import open_checker
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.encoder import Floats, Network
from pipeline.features.faq.filters import Chosen, Filters, Where
from pipeline.features.faq.index import Index
from pipeline.features.faq.queries import QueryMaker, segmenter_of
from pipeline.features.faq.ranking import DEPTH, Reranker
from pipeline.features.faq.shortlist import shortlist
from pipeline.features.faq.signals import SignalReader, Signals, fitted_names
from pipeline.features.runtime import on_all_cores
from pipeline.readers.corpus import Fields
from pipeline.readers.fields import public_fields
from pipeline.readers.spelling import folded, wording
from pipeline.serving.faq.reranker import PairScorer, open_reranker
from pipeline.serving.faq.store import (
    UNANSWERABLE,
    WORDS,
    read_config,
    read_entries,
    read_heads,
    read_index,
    read_known_questions,
    read_whole_entries,
)

IndexPlace = Literal["local", "server"]
_CHARACTERS_READ = 10_000


class Matches(NamedTuple):
    answers: list[int]
    """The first DEPTH, best first."""
    scores: list[float]
    """The first is the confidence. The others are less, as their odds are."""
    known: bool
    """Whether the FAQ holds this very question."""
    truncated: bool
    vector: Floats | None = None
    signals: Signals | None = None
    """What the confidence was made of. A question that is known to fit or not to fit has none."""

    @property
    def confidence(self) -> float:
        return self.scores[0] if self.scores else 0


class Asker:
    """Threads may share one, and do not wait for each other."""

    def __init__(
        self, folder: Path, calibration: Calibration, scorer: PairScorer | None, index: IndexPlace
    ) -> None:
        config = read_config(folder)
        self.ranker, self.calibration, self._scorer = config.ranker, calibration, scorer
        if unknown := {*config.ranker.weights, *calibration.weights} - {*fitted_names()}:
            raise UserError(
                f"This FAQ has weights for {', '.join(sorted(unknown))}, which this pairflow "
                "cannot work out. Upgrade pairflow."
            )
        self.answers = read_entries(folder)
        self._expiry = np.array(self.answers["expires"], "datetime64[D]")
        questions = read_known_questions(folder)
        known = list(zip(questions["text"], questions["answers"], strict=True))
        self._known = {key(text): right for key in (wording, folded) for text, right in known}
        self._unanswerable = {*map(wording, read_json(folder / UNANSWERABLE))}
        self._signals = SignalReader(known)
        self._encoder, segmenter = Network(folder / "encoder"), segmenter_of(config.segmentation)
        self._query = QueryMaker(self._encoder, segmenter, read_json(folder / WORDS))
        self._heads = read_heads(folder) if self.ranker.uses_heads else None
        self._entries = read_whole_entries(folder) if self.ranker.uses_entries else None
        checker = open_checker(folder)
        self._check = checker.of(self._signals.wordings) if checker else None
        self.index: Index
        self.index_name: str | None = None
        if index == "server":
            from pipeline.serving.faq.server import ServerIndex

            self.index = remote = ServerIndex(folder)
            self.index_name = remote.name
        else:
            self.index = read_index(folder)

    def __call__(
        self,
        questions: Sequence[str],
        top: int = 3,
        where: Where | None = None,
        private: bool = False,
    ) -> list[dict[str, Any]]:
        """A reply depends on its own question alone. It has `private` fields only on request."""
        return list(self.replies(questions, top, where, private))

    def replies(
        self, questions: Sequence[str], top: int, where: Where | None = None, private: bool = False
    ) -> Iterator[dict[str, Any]]:
        if not 1 <= top <= DEPTH:
            raise UserError(f"`top` must be from 1 to {DEPTH}, not {top}.")
        find = partial(self.find, among=self._served(where))
        for question, matches in zip(questions, on_all_cores(find, questions), strict=True):
            yield {
                "question": question,
                "confident": self.is_confident(matches),
                "confidence": round(matches.confidence, 6),
                "answers": [
                    {"answer": self._cell("text", answer), "score": round(score, 6)}
                    | {place: self._cell(place, answer) for place in ("file", "line", "id")}
                    | {"fields": self._fields(answer, private)}
                    for answer, score in zip(matches.answers[:top], matches.scores, strict=False)
                ],
                "truncated": matches.truncated,
            }

    def is_confident(self, matches: Matches) -> bool:
        return bool(matches.answers) and matches.confidence >= self.calibration.threshold

    def find(self, question: str, among: Chosen | None = None) -> Matches:
        if among and not among.entries.any():
            return Matches([], [], False, False)
        stored = self._known.get(folded(question)) or self._known.get(wording(question), [])
        stored = [answer for answer in stored if among.entries[answer]] if among else stored
        text = question[:_CHARACTERS_READ].encode(errors="replace").decode()
        query = self._query(text, self.index)
        listed = shortlist(self.index, self._heads, query, among, self._entries)
        check = None if stored else self._check
        ranking = self.ranker.rank(listed, query.text, Reranker(self._rerank), check)
        # A text without one word has a vector all the same, which means nothing.
        hopeless = not query.terms or wording(text) in self._unanswerable
        signals = self._signals(ranking)
        confidence = 0 if hopeless else self.calibration(signals)
        scores = confidence * np.exp(ranking.scores[:DEPTH] - ranking.scores[0])
        ranked = dict(zip(ranking.answers[:DEPTH].tolist(), scores.tolist(), strict=True))
        if stored:
            others = {answer: score for answer, score in ranked.items() if answer not in stored}
            ranked = dict.fromkeys(stored, 1.0) | others
        return Matches(
            list(ranked)[:DEPTH],
            list(ranked.values())[:DEPTH],
            bool(stored),
            not stored and (len(question) > len(text) or self._encoder.cuts(text)),
            query.vector,
            None if stored or hopeless else signals,
        )

    def _served(self, where: Where | None) -> Chosen | None:
        """Chooses the entries that fit `where`, and have not expired by today. None means all."""
        among = self._filters.choose(where) if where else None
        expired = self._expiry < np.datetime64(date.today())
        if not expired.any():
            return among
        return Chosen(among.entries & ~expired, among.tags) if among else Chosen(~expired, [])

    def _fields(self, answer: int, private: bool) -> Fields:
        fields: Fields = json.loads(self._cell("fields", answer))
        return fields if private else public_fields(fields, self._cell("public", answer))

    @cached_property
    def _filters(self) -> Filters:
        return Filters(self.answers["fields"])

    def _rerank(self, question: str, answers: Sequence[int]) -> Floats:
        assert self._scorer
        return self._scorer(question, [self._cell("text", answer) for answer in answers])

    def _cell(self, column: str, answer: int) -> Any:
        return self.answers[column][answer]


@contextmanager
def open_asker(
    folder: Path, calibration: Calibration, index: IndexPlace = "local"
) -> Iterator[Asker]:
    with open_reranker(folder, read_config(folder).parts) as scorer:
        yield Asker(folder, calibration, scorer, index)
