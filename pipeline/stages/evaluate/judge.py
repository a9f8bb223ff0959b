"""What a run's scores are judged against: the baseline, the size of the splits, and leaks."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.learning.caveats import caveats, shared_texts, still_improving, too_small
from pipeline.learning.clusters import clusters
from pipeline.learning.curves import read_curves
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.predictions import split_of

SPLITS = ("dev", "test")


class Judge:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.classes = dataset, dataset.about["classes"]
        self.ranks = dataset.about["task"] == "qa"
        self.columns = {split: self._columns(split) for split in SPLITS}
        """For each split, the columns of its predictions that follow from the dataset alone."""

    def caveats(self, predictions: pa.Table, params: RunParams, curves: Path) -> list[str]:
        """Says in sentences where the scores mean less than they seem to."""
        dev, test = (split_of(predictions, split) for split in SPLITS)
        baseline = test.baseline.probabilities[0] if test.baseline else None
        sides, what = (["left"], "questions") if self.ranks else (["left", "right"], "texts")
        train, tested = (
            [text for side in sides for text in self._column(side, split)]
            for split in ("train", "test")
        )
        sign = -1 if params.select_by == "loss" else 1
        by_seed = (read_curves(curves / f"seed-{seed}") for seed in params.seeds)
        by_epoch = [[sign * v for _, v in curve[f"dev_{params.select_by}"]] for curve in by_seed]
        sentences = [
            *self.dataset.about.get("caveats", []),
            *shared_texts(train, tested, f"test {what}"),
            *too_small(dev.scored.units, "The dev split"),
            *caveats(test.scored, self.classes, baseline),
            *still_improving(by_epoch),
        ]
        if seen := " and ".join(split for split in SPLITS if split in params.idf_splits):
            sentences.append(f"Its IDF was counted on {seen} too, and new text gets no such help.")
        return sentences

    def _columns(self, split: str) -> dict[str, Any]:
        rows, labels = self.dataset.rows(split), self._column("label", split)
        groups = units = [None] * len(rows)
        if self.ranks:
            groups = self._column("group", split).tolist()
        else:
            left, right = (self._column(side, split).tolist() for side in ("left", "right"))
            units = clusters(left, right, labels == len(self.classes) - 1).tolist()
        return {
            "row": rows,
            "split": [split] * len(rows),
            "group": pa.array(groups, pa.string()),
            "label": labels,
            "cluster": pa.array(units, pa.int64()),
        }

    def _column(self, name: str, split: str) -> np.ndarray:
        return self.dataset.column(name)[self.dataset.rows(split)]
