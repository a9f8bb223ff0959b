"""Targets that are more than a class a row: a teacher's probabilities, or weighted labels."""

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
from pipeline.learning.matcher.params import RunParams, lessons_path


class Lesson(NamedTuple):
    """Each tensor is [rows, classes], and is scaled by its share of the loss."""

    labelled: Tensor
    taught: Tensor | None = None
    temperature: float = 1

    def loss(self, model: Matcher, output: Output) -> Tensor:
        """As in Hinton et al. (2015), through the model's own loss."""
        loss, heat = model.loss(output, self.labelled), self.temperature
        if self.taught is None:
            return loss
        stages = [logits / heat for logits in output.stage_logits]
        softened = replace(output, logits=output.logits / heat, stage_logits=stages)
        return loss + heat**2 * model.loss(softened, self.taught)


@dataclass(frozen=True)
class Lessons:
    whole: Lesson
    """For every row of the dataset; zeros outside train."""
    mined: int = 0

    def of(self, rows: Rows | Tensor) -> Lesson:
        labelled, taught, temperature = self.whole
        index = torch.as_tensor(rows).to(labelled.device, non_blocking=True)
        return Lesson(labelled[index], None if taught is None else taught[index], temperature)


def with_lessons(
    dataset: Dataset, params: RunParams, device: torch.device
) -> tuple[Dataset, Lessons]:
    """With a teacher, the dataset gains the mined pairs, which have its scores and no label."""
    classes = dataset.about["classes"]
    weights = torch.tensor(params.class_weights or [1.0] * len(classes))
    if len(weights) != len(classes):
        raise UserError(f"`class_weights` needs one weight for each of {', '.join(classes)}.")
    own = dataset.rows("train")
    labels = weights.diag()[torch.tensor(dataset.column("label")[own])]
    if params.teacher is None:
        labelled = torch.zeros(len(dataset.pairs), len(classes))
        labelled[own] = labels
        return dataset, Lessons(Lesson(labelled.to(device)))

    scored = read_table(path := Path(lessons_path(params.teacher)), "pairs")
    mined = scored.filter(pc.field("mined"))
    dataset = extended(dataset, mined, params.dataset)
    rows, sides = dataset.rows("train"), ["left", "right", "label"]
    if not dataset.pairs.select(sides).take(rows).equals(scored.select(sides)):
        raise UserError(f"{path} is of another version of {params.dataset}. Run `dvc repro`.")
    heat, chances = params.teacher_temperature, np.stack(scored["probabilities"].to_numpy())
    labelled, taught = torch.zeros(2, len(dataset.pairs), len(classes))
    labelled[own] = labels * (1 - params.teacher_weight)
    # The root, so that both terms shift the student's odds by the same weights.
    taught[rows] = (torch.tensor(chances).log() / heat).softmax(-1) * weights ** (1 / heat)
    taught[own] *= params.teacher_weight
    return dataset, Lessons(Lesson(labelled.to(device), taught.to(device), heat), len(mined))
