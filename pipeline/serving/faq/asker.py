"""Answers new questions from a FAQ model's folder. It loads torch only if a pair model reranks."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property, partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.features.faq.check.model import open_checker
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.encoder import Floats, Network
from pipeline.features.faq.filters import Chosen, Filters, Where
from pipeline.features.faq.index import Index, Query
from pipeline.features.faq.queries import QueryMaker, segmenter_of
from pipeline.features.faq.ranking import DEPTH, Reranker, Shortlist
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
_TOGETHER = 8
"""So many questions take each step in turn, while its weights and its code are in the processor's
cache. That saves a quarter of their time."""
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
        self,
        folder: Path,
        calibration: Calibration,
        scorer: PairScorer | None,
        index: IndexPlace,
        threads: int,
    ) -> None:
        """One question gets up to `threads` cores."""
        config = read_config(folder)
        self.ranker, self.calibration, self._scorer = config.ranker, calibration, scorer
        if unknown := {*config.ranker.weights, *calibration.weights} - {*fitted_names()}:
            raise UserError(
                f"This FAQ has weights for {', '.join(sorted(unknown))}, which this pairflow "
                "cannot work out. Upgrade pairflow."
            )
        self.answers = read_entries(folder)
        self._expiry = np.array(self.answers["expires"], "datetime64[D]")
        self._first_expiry = np.fmin.reduce(self._expiry).item() or date.max
        questions = read_known_questions(folder)
        known = list(zip(questions["text"], questions["answers"], strict=True))
        self._known = {key(text): right for key in (wording, folded) for text, right in known}
        self._unanswerable = {*map(wording, read_json(folder / UNANSWERABLE))}
        self._signals = SignalReader(known)
        self._encoder = Network(folder / "encoder", threads=threads)
        segmenter = segmenter_of(config.segmentation)
        self._query = QueryMaker(self._encoder, segmenter, read_json(folder / WORDS))
        self._heads = read_heads(folder) if self.ranker.uses_heads else None
        self._entries = read_whole_entries(folder) if self.ranker.uses_entries else None
        checker = open_checker(folder, threads)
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
        columns, by_question = self.answers, self.find(questions, self._served(where))
        for question, matches in zip(questions, by_question, strict=True):
            yield {
                "question": question,
                "confident": self.is_confident(matches),
                "confidence": round(matches.confidence, 6),
                "answers": [
                    {"answer": columns["text"][answer], "score": round(score, 6)}
                    | {place: columns[place][answer] for place in ("file", "line", "id")}
                    | {"fields": self._fields(answer, private)}
                    for answer, score in zip(matches.answers[:top], matches.scores, strict=False)
                ],
                "truncated": matches.truncated,
            }

    def is_confident(self, matches: Matches) -> bool:
        return bool(matches.answers) and matches.confidence >= self.calibration.threshold

    def find(self, questions: Sequence[str], among: Chosen | None = None) -> Iterator[Matches]:
        """Gives each question's matches. Many are spread over the cores."""
        if among and not among.entries.any():
            return (Matches([], [], False, False) for _ in questions)
        parts = [questions[at : at + _TOGETHER] for at in range(0, len(questions), _TOGETHER)]
        return chain.from_iterable(on_all_cores(partial(self._find_together, among=among), parts))

    def _find_together(self, questions: Sequence[str], among: Chosen | None) -> list[Matches]:
        texts = [
            question[:_CHARACTERS_READ].encode(errors="replace").decode() for question in questions
        ]
        queries = self._query(texts, self.index)
        lists = [shortlist(self.index, self._heads, q, among, self._entries) for q in queries]
        return [*map(self._matches, questions, texts, queries, lists, repeat(among))]

    def _matches(
        self, question: str, text: str, query: Query, listed: Shortlist, among: Chosen | None
    ) -> Matches:
        """`text` is what is read of the question."""
        stored = self._known.get(folded(question)) or self._known.get(wording(question), [])
        stored = [answer for answer in stored if among.entries[answer]] if among else stored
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
        if (today := date.today()) <= self._first_expiry:
            return among
        expired = self._expiry < np.datetime64(today)
        return Chosen(among.entries & ~expired, among.tags) if among else Chosen(~expired, [])

    def _fields(self, answer: int, private: bool) -> Fields:
        fields: Fields = json.loads(self.answers["fields"][answer])
        return fields if private else public_fields(fields, self.answers["public"][answer])

    @cached_property
    def _filters(self) -> Filters:
        return Filters(self.answers["fields"])

    def _rerank(self, question: str, answers: Sequence[int]) -> Floats:
        assert self._scorer
        return self._scorer(question, [self.answers["text"][answer] for answer in answers])


@contextmanager
def open_asker(
    folder: Path, calibration: Calibration, index: IndexPlace = "local", threads: int = 1
) -> Iterator[Asker]:
    with open_reranker(folder, read_config(folder).parts) as scorer:
        yield Asker(folder, calibration, scorer, index, threads)
