"""Computes a run's scores anew from its predictions, so that metrics.json is not taken on trust."""

from typing import Any

import pyarrow as pa

from pipeline.features.faq.params import TRAFFIC
from pipeline.learning.faq.scoring import beside_baselines
from pipeline.learning.predictions import metrics_of


def rescored(metrics: dict[str, Any], predictions: pa.Table) -> tuple[Any, Any]:
    """Gives the part of `metrics` that follows from the predictions, and what that should be."""
    if "rank" not in predictions.column_names:
        return metrics, metrics_of(predictions)
    rows = [row for row in predictions.to_pylist() if row["expected"] is not None]
    stated, expected = {}, {}
    for split in sorted({"dev", "test"} | {TRAFFIC} & {*metrics, *(r["split"] for r in rows)}):
        asked = [
            r for r in rows if r["split"] == split and (split == TRAFFIC or not r.get("stored"))
        ]
        expected[split] = beside_baselines(asked)
        others = ("declining", "unasked", "rows")
        stated[split] = {k: v for k, v in metrics.get(split, {}).items() if k not in others}
    return stated, expected
