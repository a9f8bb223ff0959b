"""Why a row of a dataset was added, removed or relabelled, as far as its two versions tell."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.core.tables import read_about, read_table
from pipeline.learning.differences import flattened
from pipeline.readers.corpus import place_in

Row = dict[str, Any]


@dataclass(frozen=True)
class Version:
    """A dataset's file, and the params of the stage that wrote it."""

    path: Path
    params: dict[str, Any]

    @cached_property
    def rows(self) -> list[Row]:
        return list(read_table(self.path, "pairs").to_pylist())

    @cached_property
    def questions(self) -> dict[tuple[str, str], list[Row]]:
        """Groups the rows by their split and left text."""
        grouped = defaultdict(list)
        for row in self.rows:
            grouped[row["split"], row["left"]].append(row)
        return dict(grouped)

    @cached_property
    def splits(self) -> dict[str, str]:
        """Gives each left text's split."""
        return {left: split for split, left in self.questions}

    @cached_property
    def answers(self) -> set[str]:
        return {row["right"] for row in self.rows}

    @cached_property
    def right_label(self) -> int:
        return len(read_about(self.path, "pairs")["classes"]) - 1

    @cached_property
    def right_answers(self) -> dict[str, str]:
        """Gives each right answer's split: a held-out one, if it has several."""
        return {
            row["right"]: row["split"]
            for row in sorted(self.rows, key=lambda row: row["split"] != "train")
            if row["label"] == self.right_label
        }


def changed_values(before: Any, after: Any) -> list[str]:
    """Lists the keys whose values differ, each with both values."""
    first, second = dict(flattened(before)), dict(flattened(after))
    return [
        f"{key}: {first.get(key, 'unset')} → {second.get(key, 'unset')}"
        for key in {**first, **second}
        if first.get(key) != second.get(key)
    ]


class Reasons:
    def __init__(self, old: Version | None, new: Version) -> None:
        self.old, self.new = old, new
        changes = changed_values(old.params, new.params) if old and old.params else []
        # Both engines give the same rows.
        self.settings = "; ".join(c for c in changes if not c.startswith("retrieval."))
        self.is_stable = any(isinstance(v, dict) and v.get("stable") for v in new.params.values())

    def of(self, kind: str, row: Row, earlier: Row | None) -> str:
        """Explains one change. `earlier` is a relabelled row as it was."""
        if self.old is None:
            return "there was no earlier version"
        if earlier:
            reason = f"label {earlier['label']} → {row['label']}: {self._now(row)}"
        else:
            reason = self._added(row, self.old) if kind == "added" else self._removed(row, self.old)
        return f"{reason} (with {self.settings})" if self.settings else reason

    def _is_retrieved(self, row: Row) -> bool:
        return "rank" in row and row["label"] != self.new.right_label

    def _now(self, row: Row) -> str:
        """Says what gives a row its label."""
        if not self._is_retrieved(row):
            return f"so says {_place(row)}"
        return f"it now has rank {row['rank']}" if row["rank"] else "it is no longer a hit"

    def _added(self, row: Row, old: Version) -> str:
        if (row["split"], row["left"]) not in old.questions:
            if split := old.splits.get(row["left"]):
                return f"its question was in {split}"
            if "rank" in row:
                return f"a new question, from {_place(row, 'question')}"
        if not self._is_retrieved(row):
            return f"new in {_place(row)}"
        if not row["rank"]:
            return "it was drawn from the answers that share no term with the question"
        if self._is_new_answer(row, old):
            return f"a new answer took rank {row['rank']}"
        cause = "it is now chosen, at" if self.settings else "the ranking shifted, and it took"
        return f"{cause} rank {row['rank']}"

    def _removed(self, row: Row, old: Version) -> str:
        if (present := self.new.questions.get((row["split"], row["left"]))) is None:
            if split := self.new.splits.get(row["left"]):
                return f"its question is now in {split}"
            if "rank" in row:
                return f"its question is gone from {_place(row, 'question')}"
        if not self._is_retrieved(row):
            return f"gone from {_place(row)}"
        right_in = self.new.right_answers.get(row["right"])
        if self.is_stable and right_in not in (None, row["split"]):
            return f"it is a right answer in {right_in}"
        if row["right"] in old.right_answers and row["right"] not in self.new.answers:
            return f"the answer is gone from {_place(row)}"
        if not row["rank"]:
            return "it was drawn from the answers that share no term, and the draw has changed"
        ahead = (r for r in present or () if r["rank"] and r["rank"] <= row["rank"])
        ranks = [other["rank"] for other in ahead if self._is_new_answer(other, old)]
        cause = "is no longer chosen" if self.settings else "the ranking shifted"
        cause = f"a new answer took rank {max(ranks)}" if ranks else cause
        return f"it had rank {row['rank']}, and {cause}"

    def _is_new_answer(self, row: Row, old: Version) -> bool:
        """Only right answers can be told to be new, since a derived set holds all of those."""
        return row["right"] in self.new.right_answers and row["right"] not in old.answers


def _place(row: Row, side: str = "source") -> str:
    file, line = place_in(row.get("origin"), row[f"{side}_file"], row[f"{side}_line"])
    return f"{file} line {line}"
