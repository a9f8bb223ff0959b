"""The untrained encoder as a baseline for pairs: its stored answers."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from pipeline.core.formats import read_json
from pipeline.core.tables import read_about, read_table
from pipeline.learning.bootstrap import Scored
from pipeline.learning.caveats import no_gain
from pipeline.learning.predictions import read_predictions

TITLE = "untrained encoder"


class Untrained(NamedTuple):
    scores: dict[str, Any]
    """By split."""
    test: Scored
    caveats: list[str]
    """Says so if the run is not clearly ahead of it."""


def untrained_path(dataset: str) -> str:
    return f"data/cards/{dataset}_untrained.parquet"


def untrained_beside(root: Path, run: str) -> Untrained | None:
    """Gives the baseline on a run's own rows; None if that version of the dataset has none."""
    receipt, answers = (
        root / f"receipts/evaluate@{run}.json",
        root / f"runs/{run}/predictions.parquet",
    )
    if not (receipt.exists() and answers.exists()):
        return None
    dataset = read_about(answers, "predictions")["dataset"]
    if not (path := root / untrained_path(dataset)).exists():
        return None
    about = read_about(path, "untrained")
    if about["pairs"] != read_json(receipt)["inputs"][f"data/pairs/{dataset}.parquet"]:
        return None
    ours = read_predictions(answers).scored
    rows = read_table(path, "untrained").filter(pc.field("split") == "test")
    theirs = np.array(rows["probabilities"].to_pylist())
    test = replace(ours, probabilities=theirs[None])
    return Untrained(about["scores"], test, no_gain(ours, theirs, f"the {TITLE}"))
