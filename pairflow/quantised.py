"""A run's cross-encoder in int8, scored anew, since rounding changes some answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lineage.heldout import HeldOut, held_out
from lineage.recorded import Recorded
from pipeline.core.progress import say
from pipeline.learning.matcher.store import SavedRun
from pipeline.serving.int8 import write_int8
from pipeline.serving.predictor import Bundle, int8_file, open_predictor
from pipeline.serving.threshold import Flags, Floats


@dataclass(frozen=True)
class Quantised:
    bundle: Bundle
    splits: dict[str, HeldOut]
    """With the answers of the first seed, in int8."""

    def answers(self, split: str) -> tuple[Flags, Floats]:
        """Which rows are of the last class, and the probability of that."""
        rows = self.splits[split]
        return rows.scored.labels == len(rows.classes) - 1, rows.scored.probabilities[0, :, -1]

    def scores(self) -> dict[str, Any]:
        return {split: rows.scores() for split, rows in self.splits.items()}


def quantise(recorded: Recorded, run: str, bundle: Bundle, scratch: Path) -> Quantised:
    saved = SavedRun.load(bundle.model)
    for seed in saved.seeds:
        model = saved.load_model(bundle.model, seed, torch.device("cpu"))
        write_int8(model, int8_file(scratch, seed))
    bundle = bundle.model_copy(update={"int8": scratch, "scoring_precision": "fp32"})
    splits = {}
    with open_predictor(bundle) as predictor:
        for split in ("dev", "test"):
            before = held_out(recorded, run, split)
            splits[split] = before.answered(predictor(before.pairs)[np.newaxis])
            old, new = (
                (rows.scored.probabilities[0].argmax(1) == rows.scored.labels).mean()
                for rows in (before, splits[split])
            )
            say(f"{split} accuracy: {new:.4f} in int8, against the run's {old:.4f}")
    return Quantised(bundle, splits)
