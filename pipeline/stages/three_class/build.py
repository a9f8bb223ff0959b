"""The paper's rule: right answers get 2, the best other hits 1, and the last hits 0."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from pipeline.core.tables import SPLITS
from pipeline.features.retrieval.params import ThreeClassParams
from pipeline.features.retrieval.search import MOST_QUERY_TERMS, Engine, Passage, passage
from pipeline.readers.corpus import BY_RETRIEVAL

CLASSES = BY_RETRIEVAL
UNRELATED, RELATED, ADEQUATE = range(3)

Row = dict[str, Any]


class Builder:
    """Two texts count as one when they have the same words, whatever their case and spacing."""

    def __init__(
        self, pairs: Sequence[Row], words: Mapping[str, list[str]], params: ThreeClassParams
    ) -> None:
        self.pairs = pairs
        self.params = params
        self.passages = {text: passage(text, row) for text, row in words.items()}
        self.keys = {text: " ".join(row).lower() for text, row in words.items()}
        self.counts: Counter[str] = Counter()
        # By the question's text, since the same question can stand under two ids.
        self.right_answers: dict[str, dict[str, Passage]] = defaultdict(dict)
        for pair in pairs:
            if pair["label"] == 1:
                right = self.right_answers[self.keys[pair["left"]]]
                right[self.keys[pair["right"]]] = self.passages[pair["right"]]

    def build(self, unpaired: Sequence[Row], engine: Engine) -> Iterator[Row]:
        for splits in [(split,) for split in SPLITS] if self.params.per_split else [SPLITS]:
            pairs = [pair for pair in self.pairs if pair["split"] in splits]
            answers = self._distinct([*pairs, *(unpaired if "train" in splits else [])])
            questions = self._questions(pairs)
            queries = [self.passages[rows[0]["left"]] for rows in questions]
            hits = engine([self.passages[a["right"]] for a in answers], queries, self.params.depth)
            self.counts["answers indexed"] += len(answers)
            self.counts["questions"] += len(questions)
            self.counts["questions with too few hits"] += int((hits.documents[:, -1] < 0).sum())
            self.counts["questions cut to the most terms"] += sum(
                len(set(query.terms)) > MOST_QUERY_TERMS for query in queries
            )
            for rows, documents, scores in zip(questions, hits.documents, hits.scores, strict=True):
                ranked = [answers[document] for document in documents.tolist() if document >= 0]
                yield from self._label(rows, ranked, scores.tolist(), answers)

    def _distinct(self, rows: Sequence[Row]) -> list[Row]:
        """Gives each answer's first row, in the order that breaks ties."""
        first: dict[str, Row] = {}
        for row in rows:
            first.setdefault(self.keys[row["right"]], row)
        return sorted(first.values(), key=lambda row: (row["right"].lower(), row["right"]))

    def _questions(self, pairs: Sequence[Row]) -> list[list[Row]]:
        groups = defaultdict(list)
        for pair in pairs:
            groups[pair["group"]].append(pair)
        kept = [
            rows
            for rows in groups.values()
            if not self.params.answerable_only or any(row["label"] == 1 for row in rows)
        ]
        self.counts["unanswerable questions left out"] += len(groups) - len(kept)
        return kept

    def _label(
        self, rows: list[Row], ranked: list[Row], scores: list[float], answers: list[Row]
    ) -> Iterator[Row]:
        question = rows[0]
        right = self.right_answers[self.keys[question["left"]]]
        keys = [self.keys[answer["right"]] for answer in ranked]

        def derived(answer: Row, label: int, rank: int | None) -> Row:
            return {
                **{column: question[column] for column in ("split", "left", "group")},
                **{column: answer[column] for column in ("right", "source_file", "source_line")},
                "label": label,
                "rank": rank,
                "score": rank and scores[rank - 1],
                "question_file": question["source_file"],
                "question_line": question["source_line"],
            }

        for row in rows:
            if row["label"] == 1:
                key = self.keys[row["right"]]
                yield derived(row, ADEQUATE, keys.index(key) + 1 if key in keys else None)
        taken = set(right)
        for label, window in ((RELATED, self.params.related), (UNRELATED, self.params.unrelated)):
            wanted = window.count
            for rank in range(window.first, min(window.last, len(ranked)) + 1):
                if not wanted:
                    break
                if keys[rank - 1] in taken:
                    continue
                taken.add(keys[rank - 1])
                if self._nearly_right(ranked[rank - 1], right):
                    self.counts["near-duplicates passed over"] += 1
                    continue
                wanted -= 1
                yield derived(ranked[rank - 1], label, rank)
        if self.params.fill_unrelated and len(ranked) < self.params.depth:
            taken.update(keys)
            start = zlib.crc32(self.keys[question["left"]].encode())
            drawn = (answers[(start + step) % len(answers)] for step in range(len(answers)))
            unseen = (answer for answer in drawn if self.keys[answer["right"]] not in taken)
            far = (answer for answer in unseen if not self._nearly_right(answer, right))
            for answer in islice(far, wanted):
                self.counts["unrelated answers filled in"] += 1
                yield derived(answer, UNRELATED, None)

    def _nearly_right(self, answer: Row, right: Mapping[str, Passage]) -> bool:
        if (least := self.params.near_duplicate) is None:
            return False
        terms = set(self.passages[answer["right"]].terms)
        others = (set(other.terms) for other in right.values())
        return any(len(terms & other) / max(1, len(terms | other)) >= least for other in others)
