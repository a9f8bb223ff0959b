"""Asks the held-out questions of all the answers, with the shipped ranker and the baselines."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.core.progress import progress
from pipeline.features.faq.bank import Question
from pipeline.features.faq.check.model import open_checker
from pipeline.features.faq.encoder import Network
from pipeline.features.faq.params import TRAFFIC
from pipeline.features.faq.queries import QueryMaker, segmenter_of, words_of
from pipeline.features.faq.ranking import Numbers, Ranker, Reranker
from pipeline.features.faq.signals import SIGNALS
from pipeline.learning.faq.encoded import EncodedFaq
from pipeline.learning.faq.folds import Fold
from pipeline.learning.faq.ranks import BASELINES, rank_of
from pipeline.readers.spelling import wording
from pipeline.serving.faq.store import read_config

_COLUMNS = (
    dict.fromkeys(["split", "question", "expected", "answer"], pa.string())
    | dict.fromkeys(["source_file", "answer_file", "expected_id", "answer_id"], pa.string())
    | dict.fromkeys(["row", "source_line", "answer_line", "rank"], pa.int64())
    | dict.fromkeys([f"rank_{name}" for name in BASELINES], pa.int64())
    | {"answerable": pa.bool_()}
)


class Examiner:
    def __init__(
        self, faq: EncodedFaq, model: Path, about: dict[str, Any], reranker: Reranker | None
    ) -> None:
        """`about` has the `selection` and the `baselines`, as the table of outcomes stores them."""
        self.faq, self.reranker, self.config = faq, reranker, read_config(model)
        self.encoder, self.shipped_encoder = about["selection"]["encoder"], model / "encoder"
        self.checker = open_checker(model)
        self.baselines = {name: Ranker(**ranker) for name, ranker in about["baselines"].items()}

    def outcomes(self) -> pa.Table:
        """Gives a row for each question of every fold, and for each that is looked up."""
        folds = [fold for fold in self.faq.folds.for_scoring() if fold.asked]
        rows = [row for fold in progress(folds, "folds") for row in self(fold)]
        rows += map(self._looked_up, self.faq.folds.looked_up())
        names = [*self.config.ranker.weights, *(signal.name for signal in SIGNALS)]
        signals = pa.struct(dict.fromkeys(names, pa.float64()))
        schema = pa.schema(_COLUMNS | dict.fromkeys(["signals", "hidden_signals"], signals))
        return pa.Table.from_pylist(rows, schema)

    @cached_property
    def _maker(self) -> QueryMaker:
        segmenter = segmenter_of(self.config.segmentation)
        return QueryMaker(Network(self.shipped_encoder), segmenter, None)

    def __call__(self, fold: Fold) -> Iterator[dict[str, Any]]:
        """Asks one fold's questions. Ours go through the very encoder that is shipped."""
        faq, ranker = self.faq, self.config.ranker
        ours = plain = faq.fit("untrained", fold.known)
        if self.encoder != "untrained" or ranker.uses_heads != bool(plain.heads):
            ours = faq.fit(self.encoder, fold.known, ranker.uses_heads)
        ours, plain = ours.with_parts(self.config.parts), plain.with_parts(False)
        words = words_of([e.text for e in faq.bank.answers] + [q.text for q in ours.questions])
        maker = replace(self._maker, words=words)
        check = self.checker.of(ours.signals.wordings) if self.checker else None
        both = (faq.queries(fold.asked, encoder) for encoder in (self.shipped_encoder, "untrained"))
        for number, query, plain_query in zip(
            progress(fold.asked, f"asking {fold.split}"), *both, strict=True
        ):
            if maker.readings((question := faq.questions[number]).text) != [question.text]:
                [query] = maker([question.text], ours.index)
            listed = ours.shortlist(query)
            ranking = ranker.rank(listed, query.text, self.reranker, check)
            row = self._row(question, fold.split, ranking.answers)
            row["signals"] = ours.signals(ranking)
            if question.answers and len((rest := listed.without(question.answers)).answers):
                hidden = ranker.rank(rest, query.text, self.reranker, check)
                row["hidden_signals"] = ours.signals(hidden)
            listed = plain.shortlist(plain_query)
            yield row | {
                f"rank_{name}": rank_of(baseline.rank(listed).answers, question.answers)
                for name, baseline in self.baselines.items()
            }

    def _looked_up(self, number: int) -> dict[str, Any]:
        """Gives the reply to a question that the FAQ holds, which every baseline finds too."""
        question = self.faq.questions[number]
        stored = self.faq.questions[self.faq.folds.stored[wording(question.text)]]
        split = "test" if question.split == "test" else "dev"
        row = self._row(question, split, np.array(stored.answers))
        return row | {f"rank_{name}": row["rank"] for name in self.baselines}

    def _row(self, question: Question, split: str, ranked: Numbers) -> dict[str, Any]:
        answers, right = self.faq.bank.answers, question.answers
        return {
            "row": question.row,
            "split": TRAFFIC if question.split == TRAFFIC else split,
            "question": question.text,
            "answerable": bool(right),
            "expected": answers[right[0]].text if right else None,
            "answer": answers[ranked[0]].text,
            "expected_id": answers[right[0]].id if right else None,
            "answer_id": answers[ranked[0]].id,
            "rank": rank_of(ranked, right),
            "source_file": question.file,
            "source_line": question.line,
            "answer_file": answers[ranked[0]].file,
            "answer_line": answers[ranked[0]].line,
        }
