"""What a student learns from: its teacher's probabilities, and the labels where there are any."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import torch
from torch import Tensor

from models.base import Matcher, Output
from pipeline.compute.buckets import Rows
from pipeline.core.errors import UserError
from pipeline.core.tables import read_table
from pipeline.learning.distillation.extended import extended
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.params import RunParams


class Lesson(NamedTuple):
    """One batch's targets. Each is [rows, classes], and is scaled by its share of the loss."""

    taught: Tensor
    labelled: Tensor
    temperature: float

    def loss(self, model: Matcher, output: Output) -> Tensor:
        """As in Hinton et al. (2015), through the model's own loss."""
        heat = self.temperature
        stages = [logits / heat for logits in output.stage_logits]
        softened = replace(output, logits=output.logits / heat, stage_logits=stages)
        return heat**2 * model.loss(softened, self.taught) + model.loss(output, self.labelled)


@dataclass(frozen=True)
class Lessons:
    whole: Lesson
    """For every row of the dataset; zeros outside train."""
    mined: int

    def of(self, rows: Rows) -> Lesson:
        index = torch.from_numpy(rows).to(self.whole.taught.device, non_blocking=True)
        return Lesson(self.whole.taught[index], self.whole.labelled[index], self.whole.temperature)


def with_lessons(
    dataset: Dataset, params: RunParams, device: torch.device
) -> tuple[Dataset, Lessons]:
    """The dataset gains the mined pairs, which have the teacher's scores and no label."""
    assert params.needs.lessons is not None
    scored = read_table(Path(params.needs.lessons), "pairs")
    mined = scored.filter(pc.field("mined"))
    dataset = extended(dataset, mined, params.needs)
    rows, sides = dataset.rows("train"), ["left", "right", "label"]
    if not dataset.pairs.select(sides).take(rows).equals(scored.select(sides)):
        raise UserError(
            f"{params.needs.lessons} is of another version of {params.dataset}. Run `dvc repro`."
        )
    chances = torch.tensor(np.stack(scored["probabilities"].to_numpy()))
    share = torch.where(torch.tensor(scored["mined"].to_numpy()), 1, params.teacher_weight)[:, None]
    labels = torch.eye(chances.shape[1])[torch.tensor(scored["label"].to_numpy())]
    taught, labelled = torch.zeros(2, len(dataset.pairs), chances.shape[1])
    taught[rows] = (chances.log() / params.teacher_temperature).softmax(-1) * share
    labelled[rows] = labels * (1 - share)
    whole = Lesson(taught.to(device), labelled.to(device), params.teacher_temperature)
    return dataset, Lessons(whole, len(mined))
