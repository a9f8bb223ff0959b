"""The paper's rule: right answers get 2, the best other hits 1, and the last hits 0."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from pipeline.core.tables import SPLITS
from pipeline.features.retrieval.params import ThreeClassParams, Window
from pipeline.features.retrieval.search import MOST_QUERY_TERMS, Engine, Passage, passage
from pipeline.readers.corpus import BY_RETRIEVAL

CLASSES = BY_RETRIEVAL
UNRELATED, RELATED, ADEQUATE = range(3)

Row = dict[str, Any]
Search = tuple[list[list[Row]], list[Row]]
"""The rows of each question to ask, and the answers to index for them."""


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
        self.right_answers: dict[tuple[str, str], dict[str, Passage]] = defaultdict(dict)
        for pair in pairs:
            if pair["label"] == 1:
                right = self.right_answers[self._question_key(pair)]
                right[self.keys[pair["right"]]] = self.passages[pair["right"]]

    def build(self, unpaired: Sequence[Row], engine: Engine) -> Iterator[Row]:
        for questions, answers in self._searches(unpaired):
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

    def _question_key(self, pair: Row) -> tuple[str, str]:
        """Names a question. In a stable set, no row bears on the same text in another split."""
        return pair["split"] if self.params.stable else "", self.keys[pair["left"]]

    def _searches(self, unpaired: Sequence[Row]) -> Iterator[Search]:
        apart = self.params.stable or self.params.per_split
        for splits in [(split,) for split in SPLITS] if apart else [SPLITS]:
            pairs = [pair for pair in self.pairs if pair["split"] in splits]
            if self.params.stable and "train" not in splits:
                yield from self._held_out_searches(pairs)
                continue
            answers = self._distinct([*pairs, *(unpaired if "train" in splits else [])])
            if self.params.stable:
                answers = self._without_held_out(answers)
            yield self._questions(pairs), answers

    def _without_held_out(self, answers: list[Row]) -> list[Row]:
        right = (pair for pair in self.pairs if pair["split"] != "train" and pair["label"] == 1)
        held_out = {self.keys[pair["right"]] for pair in right}
        kept = [answer for answer in answers if self.keys[answer["right"]] not in held_out]
        self.counts["right answers of dev or test kept from train"] += len(answers) - len(kept)
        return kept

    def _held_out_searches(self, pairs: Sequence[Row]) -> list[Search]:
        """Gives each file's questions an index that no later file changes.

        An appended batch uses the last index, until the split has twice as many answers.
        """
        pairs_in, questions_in = defaultdict(list), defaultdict(list)
        for pair in pairs:
            pairs_in[pair["source_file"]].append(pair)
        for rows in self._questions(pairs):
            questions_in[rows[0]["source_file"]].append(rows)
        searches: list[Search] = []
        answers: list[Row] = []
        for file, batch in pairs_in.items():
            answers = self._distinct([*answers, *batch])
            if not searches or len(answers) >= 2 * len(searches[-1][1]):
                searches.append(([], answers))
            searches[-1][0].extend(questions_in[file])
        return searches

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
        right = self.right_answers[self._question_key(question)]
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
        related = self._ranks_in(self.params.related, ranked, right, taken)
        unrelated = self._ranks_in(self.params.unrelated, ranked, right, taken)
        missing, filled = self.params.unrelated.count - len(unrelated), []
        if self.params.fill_unrelated and len(ranked) < self.params.depth:
            taken.update(keys)
            start = zlib.crc32(self.keys[question["left"]].encode())
            drawn = (answers[(start + step) % len(answers)] for step in range(len(answers)))
            unseen = (answer for answer in drawn if self.keys[answer["right"]] not in taken)
            filled = [*islice((a for a in unseen if not self._nearly_right(a, right)), missing)]
            self.counts.update(["unrelated answers filled in"] * len(filled))
        if self.params.stable and (missing := missing - len(filled)):
            # A small index ends before the window of label 0, which then takes the last hits.
            wrong = [
                rank
                for rank, answer in enumerate(ranked, 1)
                if keys[rank - 1] not in right and rank not in unrelated
                if not self._nearly_right(answer, right)
            ]
            unrelated = wrong[len(wrong) - min(missing, len(wrong) // 2) :] + unrelated
            related = [rank for rank in related if rank not in unrelated]
        for label, ranks in ((RELATED, related), (UNRELATED, unrelated)):
            yield from (derived(ranked[rank - 1], label, rank) for rank in ranks)
        yield from (derived(answer, UNRELATED, None) for answer in filled)

    def _ranks_in(
        self, window: Window, ranked: list[Row], right: Mapping[str, Passage], taken: set[str]
    ) -> list[int]:
        """Chooses a window's wrong answers, and adds those that it has looked at to `taken`."""
        ranks: list[int] = []
        for rank, answer in enumerate(ranked[window.first - 1 : window.last], window.first):
            if len(ranks) == window.count:
                break
            if (key := self.keys[answer["right"]]) in taken:
                continue
            taken.add(key)
            if self._nearly_right(answer, right):
                self.counts["near-duplicates passed over"] += 1
            else:
                ranks.append(rank)
        return ranks

    def _nearly_right(self, answer: Row, right: Mapping[str, Passage]) -> bool:
        if (least := self.params.near_duplicate) is None:
            return False
        terms = set(self.passages[answer["right"]].terms)
        others = (set(other.terms) for other in right.values())
        return any(len(terms & other) / max(1, len(terms | other)) >= least for other in others)
