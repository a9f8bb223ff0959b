"""A recorded run's dev or test rows, with the answers that it was scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lineage.recorded import Recorded
from pipeline.core.tables import read_about, read_table
from pipeline.learning.bootstrap import Scored
from pipeline.learning.predictions import read_predictions
from pipeline.learning.scores import score
from pipeline.learning.seeds import mean_scores


@dataclass(frozen=True)
class HeldOut:
    pairs: list[tuple[str, str]]
    scored: Scored
    classes: list[str]

    @cached_property
    def position(self) -> dict[tuple[str, str], int]:
        return {pair: index for index, pair in enumerate(self.pairs)}

    def only(self, rows: Sequence[int]) -> "HeldOut":
        chosen, old = np.array(rows, dtype=np.int64), self.scored
        groups, clusters = (None if v is None else v[chosen] for v in (old.groups, old.clusters))
        scored = Scored(old.labels[chosen], groups, old.probabilities[:, chosen], clusters)
        return HeldOut([self.pairs[row] for row in rows], scored, self.classes)

    def answered(self, probabilities: np.ndarray) -> "HeldOut":
        """The same rows and labels, with another model's [seeds, rows, classes]."""
        return replace(self, scored=replace(self.scored, probabilities=probabilities))

    def scores(self) -> dict[str, Any]:
        """As metrics.json has them."""
        labels, groups = self.scored.labels, self.scored.groups
        return dict(mean_scores([score(labels, one, groups) for one in self.scored.probabilities]))


def dataset_of(recorded: Recorded, run: str) -> Any:
    """The table of pairs that the run was trained and scored on."""
    deps = recorded.record(run).inputs
    path = next(path for path in deps if path.startswith("data/pairs/"))
    return read_table(recorded.path(path, deps[path]), "pairs", ["split", "left", "right"])


def training_pairs(recorded: Recorded, run: str) -> set[frozenset[str]]:
    """Either way round."""
    columns = dataset_of(recorded, run).to_pydict()
    rows = zip(columns["split"], columns["left"], columns["right"], strict=True)
    return {frozenset(pair) for split, *pair in rows if split == "train"}


def held_out(recorded: Recorded, run: str, split: str) -> HeldOut:
    file = recorded.path(f"runs/{run}/predictions.parquet")
    stored = read_predictions(file, split)
    rows = dataset_of(recorded, run).take(stored.rows).to_pydict()
    pairs = list(zip(rows["left"], rows["right"], strict=True))
    return HeldOut(pairs, stored.scored, read_about(file, "predictions")["classes"])


def on_shared_rows(old: HeldOut, new: HeldOut) -> tuple[HeldOut, HeldOut] | None:
    """Both models' answers to the rows that both have, under the old labels; None if none is.

    Scores on other rows do not compare, and spoilt labels would flatter a model that learnt them.
    """
    shared = old.only([row for row, pair in enumerate(old.pairs) if pair in new.position])
    if not shared.pairs or len(old.classes) != len(new.classes):
        return None
    rows = [new.position[pair] for pair in shared.pairs]
    return shared, shared.answered(new.scored.probabilities[:, rows])
