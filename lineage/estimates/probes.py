"""Short timings of this machine: plain Python, a model's step, and an encoder's layer."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import nn

from models.base import Graph, Inputs
from pipeline.compute.device import Compute, choose
from pipeline.features.pretrained.hub import locate
from pipeline.features.pretrained.params import EncoderParams
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.examples import Examples, Limits
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import predict
from pipeline.learning.matcher.registry import architecture
from pipeline.learning.matcher.vocabulary import Vocabulary
from pipeline.learning.training.learner import Learner
from pipeline.learning.training.setup import Setup

_REFERENCE_LOOP_S = 0.011
"""What `slowness` takes on the AMD EPYC core on which the light stages' rates were measured."""
_CPU_WORDS = 1500  # in a timed batch; beyond this, a CPU's time grows in step with the words
_VOCABULARY = 10_000


class Pace(NamedTuple):
    """The seconds that one row, or one text, takes."""

    training: float
    scoring: float


@cache
def slowness() -> float:
    """Gives how many times as long plain Python takes here as on the reference machine."""
    loop = _seconds(lambda: len({str(number): number for number in range(50_000)}))
    return loop / _REFERENCE_LOOP_S


def model_pace(run: RunParams, left: int, right: int, width: int) -> Pace:
    """Times the run's own model, on made-up texts of these lengths and vectors of this width."""
    compute = choose(run.device, run.precision)
    rows = np.arange(_batch(run.batch_size, left + right, compute))
    words = [f"word{number}" for number in range(left + right)]
    texts = {"left": words[:left], "right": words[left:]}
    columns = {side: [side] * len(rows) for side in texts} | {"label": rows % 2}
    frames = {side: [["O"] * len(text)] for side, text in texts.items()}
    similarity = np.ones(len(rows) * left * right, np.float32)
    dataset = Dataset(pa.table(columns), {}, texts, frames, similarity)
    vocabulary = Vocabulary(["", *words], ["O"], 0, "word")
    examples = Examples(
        dataset, vocabulary, Limits(left, right, run.max_predicates), compute.device
    )
    vectors = torch.randn(_VOCABULARY + len(words), width)
    graph = Graph(torch.ones(len(vectors), 5, dtype=torch.int64), *torch.randn(2, 2, 64))
    inputs = Inputs(vectors, 2, 1, run.max_predicates, 5, run.match_features, graph)
    build = partial(architecture(run.model, run.options, run.model).build, inputs)
    learner = Learner(Setup(dataset, examples, build, {}), run, 10**6, compute)
    training = _seconds(lambda: learner.step(rows), compute)
    scoring = _seconds(lambda: predict(learner.kept, examples, rows), compute)
    return Pace(training / len(rows), scoring / len(rows))


def encoder_shape(encoder: EncoderParams) -> tuple[int, int]:
    """Gives an encoder's layers and width. Only its configuration is downloaded."""
    return _shape(encoder.name, encoder.revision, encoder.path)


@cache
def _shape(name: str | None, revision: str | None, path: str) -> tuple[int, int]:
    from transformers import AutoConfig

    config = locate(EncoderParams(name=name, revision=revision, path=path)).load(AutoConfig)
    return config.num_hidden_layers, config.hidden_size


@cache
def layer_pace(width: int, pieces: int, batch_size: int, compute: Compute) -> Pace:
    """Times one Transformer layer of this width, on texts of so many word pieces."""
    batch = _batch(batch_size, 3 * pieces, compute)
    layer = nn.TransformerEncoderLayer(width, 1, 4 * width, batch_first=True).to(compute.device)
    states = torch.randn(batch, pieces, width, device=compute.device, requires_grad=True)

    def forward() -> torch.Tensor:
        with compute.autocast():
            return torch.sum(layer(states))

    training = _seconds(lambda: torch.autograd.backward(forward()), compute)
    layer.eval()
    with torch.no_grad():
        return Pace(training / batch, _seconds(forward, compute) / batch)


def _batch(size: int, words: int, compute: Compute) -> int:
    return min(size, max(2, _CPU_WORDS // words)) if compute.device.type == "cpu" else size


def _seconds(work: Callable[[], object], compute: Compute | None = None) -> float:
    """Gives the least of a few timings. On a GPU, the second call records a CUDA graph."""
    device, timings = compute.device if compute else torch.device("cpu"), list[float]()
    while len(timings) < 2 + (device.type != "cpu") or sum(timings[1:]) < 0.05:
        started = time.perf_counter()
        work()
        torch.get_device_module(device).synchronize()
        timings.append(time.perf_counter() - started)
    return min(timings)
