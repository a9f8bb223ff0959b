"""Trains the labeler on sentences with PropBank frames, and scores it."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from models.roles.single_pass import SinglePassTagger
from models.roles.tagger import RoleTagger
from pipeline.compute.buckets import shuffled_batches
from pipeline.compute.device import Compute
from pipeline.compute.optimiser import Optimiser, linear_decay
from pipeline.core.errors import UserError
from pipeline.core.progress import progress, say
from pipeline.features.pretrained.hub import Pretrained
from pipeline.features.roles.bio import f1_scores, span_scores
from pipeline.features.roles.labeler import Labeler
from pipeline.features.roles.passes import lengths_of
from pipeline.stages.srl_train.lessons import Annotated, batch_loss, lessons
from pipeline.stages.srl_train.params import LabelerParams

_SHARE_DRAWN = 0.4  # each epoch, of the passes that teach no roles


def fit(
    train: Sequence[Annotated],
    dev: Sequence[Annotated],
    pretrained: Pretrained,
    params: LabelerParams,
    compute: Compute,
) -> tuple[Labeler, list[float]]:
    """Trains a labeler, and gives that of the epoch with the best dev F1, and every epoch's F1."""
    torch.manual_seed(params.seed)
    random = np.random.default_rng(params.seed)
    roles = sorted({tag[2:] for item in train for tags in item.tags for tag in tags if tag != "O"})
    tags = ["O", *(f"{edge}-{role}" for role in roles for edge in "BI")]
    design = SinglePassTagger if params.single_pass else RoleTagger
    tagger = design(pretrained.encoder(), len(tags), params.hidden, params.dropout)
    labeler = Labeler(tagger, pretrained.tokenizer(), tags, compute)

    always, sometimes = lessons(labeler, train)
    drawn = math.ceil(len(sometimes) * _SHARE_DRAWN)
    steps = params.epochs * math.ceil((len(always) + drawn) / params.batch_size)
    encoder = [weight for weight in tagger.encoder.parameters() if weight.requires_grad]
    head = [weight for name, weight in tagger.named_parameters() if not name.startswith("encoder.")]
    optimiser = Optimiser(
        [{"params": encoder, "lr": params.encoder_rate}, {"params": head, "lr": params.head_rate}],
        linear_decay(round(params.warmup * steps), steps),
        clip=1.0,
        compute=compute,
    )

    history: list[float] = []
    best: dict[str, Tensor] = {}
    for epoch in range(1, params.epochs + 1):
        tagger.train()
        passes = always + [sometimes[i] for i in random.permutation(len(sometimes))[:drawn]]
        batches = shuffled_batches(lengths_of(passes), params.batch_size, random)
        total = torch.zeros((), device=compute.device)
        for rows in progress(batches, f"epoch {epoch}"):
            loss = batch_loss(labeler, [passes[row] for row in rows], train)
            optimiser.step(loss)
            total += loss.detach()
        if not total.isfinite():
            raise UserError("The labeler's loss is no longer finite. Lower srl_train's rates.")
        history.append(role_scores(labeler, dev)["f1"])
        say(f"epoch {epoch}: loss {total / len(batches):.3f}, dev span F1 {history[-1]:.4f}")
        if history[-1] >= max(history):
            best = {name: value.clone() for name, value in tagger.state_dict().items()}
    tagger.load_state_dict(best)
    return labeler, history


def role_scores(labeler: Labeler, corpus: Sequence[Annotated]) -> dict[str, float]:
    """Gives span precision, recall and F1, with the gold predicates given."""
    frames = labeler.tag([item.words for item in corpus], [item.predicates for item in corpus])
    return span_scores(
        pair
        for predicted, item in zip(frames, corpus, strict=True)
        for pair in zip(predicted, item.tags, strict=True)
    )


def predicate_scores(labeler: Labeler, corpus: Sequence[Annotated]) -> dict[str, float]:
    predicted = labeler.find_predicates([item.words for item in corpus])
    right = sum(
        len({*ours} & {*item.predicates}) for ours, item in zip(predicted, corpus, strict=True)
    )
    return f1_scores(right, sum(map(len, predicted)), sum(len(item.predicates) for item in corpus))
