"""Fine-tunes an encoder, so that texts of one answer lie nearer each other than to any other."""

from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pipeline.compute.device import Compute
from pipeline.compute.optimiser import Optimiser, linear_decay
from pipeline.core.progress import progress
from pipeline.features.faq.conversion import SentenceEncoder
from pipeline.features.faq.encoder import plain
from pipeline.features.faq.params import TuneParams
from pipeline.learning.faq.batches import TrainingTexts

_PADDED_TOGETHER = 16


def tune(
    encoder: SentenceEncoder, training: TrainingTexts, params: TuneParams, compute: Compute
) -> list[float]:
    """Returns each epoch's mean loss. Dropout stays off, and the words' own vectors as they are."""
    random = np.random.default_rng(params.seed)
    ids = []
    for number, text in enumerate(training.texts):
        side = encoder.sides["document" if training.is_answer(number) else "query"]
        ids.append(torch.tensor(side.tokenizer.encode(side.prefix + plain(text)).ids or [0]))
    epochs = [training.batches(params.batch_size, random) for _ in range(params.epochs)]
    for module in encoder.to(compute.device).modules():
        if isinstance(module, torch.nn.Embedding):
            module.requires_grad_(False)
    weights = [weight for weight in encoder.parameters() if weight.requires_grad]
    steps = sum(map(len, epochs))
    groups = [{"params": weights, "lr": params.learning_rate}]
    optimiser = Optimiser(groups, linear_decay(steps // 10, steps), 1, compute)
    means = []
    for number, batches in enumerate(epochs, 1):
        losses = []
        for batch in progress(batches, f"epoch {number} of {params.epochs}"):
            together, compared = (
                torch.from_numpy(mask).to(compute.device) for mask in training.relations(batch)
            )
            with compute.autocast():
                apart = [not encoder.has_one_graph and training.is_answer(text) for text in batch]
                vectors = _encode(encoder, [ids[text] for text in batch], apart, compute)
            loss = contrast(params.scale * vectors @ vectors.T, together, compared)
            optimiser.step(loss)
            losses.append(loss.item())
        means.append(float(np.mean(losses)))
    return means


def contrast(scores: Tensor, together: Tensor, compared: Tensor) -> Tensor:
    """For each text, the share of the softmax that goes to any text that belongs with it."""
    every, near = (scores.masked_fill(~mask, -1e4).logsumexp(1) for mask in (compared, together))
    anchors = together.any(1)
    return ((every - near) * anchors).sum() / anchors.sum().clamp(min=1)


def _encode(
    encoder: SentenceEncoder, ids: list[Tensor], apart: list[bool], compute: Compute
) -> Tensor:
    """A batch mixes short questions and long answers, so on a CPU it is padded in parts.

    `apart` marks the texts that go through the documents' own graph.
    """
    order = np.lexsort(([len(pieces) for pieces in ids], apart))
    size = _PADDED_TOGETHER if compute.device.type == "cpu" else len(ids)
    parts = []
    for is_document, numbers in groupby(order, apart.__getitem__):
        side = encoder.sides["document" if is_document else "query"]
        group = [ids[n] for n in numbers]
        for chosen in (group[start : start + size] for start in range(0, len(group), size)):
            padded = pad_sequence(chosen, batch_first=True)
            mask = pad_sequence([torch.ones_like(pieces) for pieces in chosen], batch_first=True)
            parts.append(side(padded.to(compute.device), mask.to(compute.device))[0])
    return torch.cat(parts)[torch.from_numpy(np.argsort(order))]
