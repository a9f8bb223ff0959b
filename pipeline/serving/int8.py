"""A cross-encoder's pretrained encoder with 8-bit weights, in ONNX Runtime.

Each pair goes through it alone, so its score does not depend on the pairs beside it.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPooling

from models.base import Matcher
from models.cross_encoder import CrossEncoder
from pipeline.core.errors import UserError
from pipeline.features.runtime import on_all_cores, open_session, quantise
from pipeline.features.tracing import write_onnx


class _OnePair(nn.Module):
    """Gives what the head reads. One pair has no padding, and so needs no mask."""

    def __init__(self, model: CrossEncoder) -> None:
        super().__init__()
        self.encoder, self.pooled = model.encoder, model.pooled

    def forward(self, ids: Tensor, types: Tensor | None = None) -> Tensor:
        typing = {} if types is None else {"token_type_ids": types}
        encoded = self.encoder(input_ids=ids, **typing)
        pair: Tensor = encoded.pooler_output if self.pooled else encoded[0].mean(1)
        return pair


class _Quantised(nn.Module):
    def __init__(self, file: Path) -> None:
        super().__init__()
        self._session = open_session(file)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None
    ) -> Any:
        given = {"ids": input_ids, "types": token_type_ids}
        arrays = {name: values.numpy() for name, values in given.items() if values is not None}
        lengths = attention_mask.sum(1).tolist()

        def encode(row: int) -> Any:
            feed = {name: values[row : row + 1, : lengths[row]] for name, values in arrays.items()}
            return self._session.run(None, feed)[0]

        pairs = np.concatenate(list(on_all_cores(encode, range(len(lengths)))))
        return BaseModelOutputWithPooling(pooler_output=torch.from_numpy(pairs))


def write_int8(model: Matcher, file: Path) -> None:
    model = _cross_encoder(model)
    model.encoder.set_attn_implementation("eager")  # it gives the smaller graph
    module, names = _OnePair(model), ["ids", "types"][: 1 + model.typed]

    def inputs(length: int) -> tuple[Tensor, ...]:
        steps = torch.arange(length).unsqueeze(0)
        return (steps + 5, 2 * steps // length)[: len(names)]

    with TemporaryDirectory() as scratch:
        write_onnx(module, exact := Path(scratch, "exact.onnx"), names, inputs(6), inputs(11))
        quantise(exact, file)


def use_int8(model: Matcher, file: Path) -> None:
    model = _cross_encoder(model)
    model.encoder, model.pooled = _Quantised(file), True


def _cross_encoder(model: Matcher) -> CrossEncoder:
    if not isinstance(model, CrossEncoder):
        raise UserError("int8 goes with a run of the model cross_encoder.")
    return model
