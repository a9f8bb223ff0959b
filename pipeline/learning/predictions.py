"""A run's stored answers: their scores, and the form that the statistics take."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline.core.tables import read_table
from pipeline.learning.bootstrap import Scored
from pipeline.learning.scores import score
from pipeline.learning.seeds import mean_scores

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Stored:
    rows: np.ndarray
    """Their places in the dataset."""
    scored: Scored
    baseline: Scored | None
    """The word-overlap baseline's answers to the same rows, where they were stored."""


def read_predictions(path: Path, split: str = "test") -> Stored:
    return split_of(read_table(path, "predictions"), split)


def metrics_of(predictions: "pa.Table") -> dict[str, Any]:
    """Computes the content of metrics.json: the mean over the seeds, and each seed's scores."""
    import pyarrow.compute as pc

    by_seed: dict[str, dict[str, Any]] = {}
    for seed in predictions["seed"].unique().to_pylist():
        for split in ("dev", "test"):
            table = predictions.filter((pc.field("seed") == seed) & (pc.field("split") == split))
            rows = split_of(table, split).scored
            scores = score(rows.labels, rows.probabilities[0], rows.groups)
            if not table["stage"].null_count:
                scores["first_stage_share"] = float((table["stage"].to_numpy() == 1).mean())
            by_seed.setdefault(str(seed), {})[split] = scores
    means: dict[str, Any] = mean_scores(list(by_seed.values()))
    return means | ({"seeds": by_seed} if len(by_seed) > 1 else {})


def split_of(predictions: "pa.Table", split: str) -> Stored:
    import pyarrow.compute as pc

    table = predictions.filter(pc.field("split") == split)
    seeds = len(table["seed"].unique())
    first = table.slice(0, len(table) // seeds)

    def by_seed(column: "pa.ChunkedArray", count: int) -> np.ndarray:
        flat: np.ndarray = column.combine_chunks().flatten().to_numpy()
        return flat.reshape(count, len(first), -1)

    def filled(name: str) -> bool:
        """An earlier release wrote neither `cluster` nor `baseline`."""
        return name in first.column_names and not first[name].null_count

    groups, clusters = (first[n].to_numpy() if filled(n) else None for n in ("group", "cluster"))
    probabilities = by_seed(table["probabilities"], seeds)
    scored = Scored(first["label"].to_numpy(), groups, probabilities, clusters)
    baseline = None
    if filled("baseline"):
        baseline = replace(scored, probabilities=by_seed(first["baseline"], 1))
    return Stored(first["row"].to_numpy(), scored, baseline)
