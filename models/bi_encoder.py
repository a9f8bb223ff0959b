"""A pretrained encoder that reads each text alone: Sentence-BERT (Reimers and Gurevych, 2019).

The logits are a line through the cosine of the two mean vectors, so that training starts from the
untrained encoder's ranking, plus a linear head on their product and distance that starts at zero.
The run's `encoder` names the model, whose input embeddings stay frozen.

Options: `frozen_layers` leaves the lowest layers untrained. `scale` is the line's first slope.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output, Text
from models.layers.pooling import mean_pool
from models.layers.pretrained import freeze_lowest, use_cheap_dropout

_USUAL_CUT = 0.7


@dataclass(frozen=True)
class Options(BaseOptions):
    frozen_layers: int | None = None
    scale: float = 15

    @property
    def needs(self) -> set[str]:
        return {"encoder", "apart"}


class BiEncoder(Matcher):
    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        encoder: Any = inputs.encoder
        self.encoder, self.scale = encoder, options.scale
        use_cheap_dropout(encoder)
        freeze_lowest(encoder, options.frozen_layers)
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        self.slopes = nn.Parameter(torch.linspace(-0.5, 0.5, inputs.classes))
        self.cuts = nn.Parameter(torch.zeros(inputs.classes))
        self.head = nn.Linear(2 * encoder.config.hidden_size, inputs.classes, bias=False)
        nn.init.zeros_(self.head.weight)

    def forward(self, batch: Batch) -> Output:
        u, v = self._vector(batch.left), self._vector(batch.right)  # [batch, size]
        line = self.slopes * ((u * v).sum(1, keepdim=True) - _USUAL_CUT) + self.cuts
        rest = self.head(torch.cat([u * v, (u - v).abs()], 1))
        return Output(self.scale * line + rest + self.prior(batch))

    def _vector(self, text: Text) -> Tensor:
        assert text.pieces is not None
        ids, _, mask = text.pieces
        states = self.encoder(input_ids=ids, attention_mask=mask)[0]
        return nn.functional.normalize(mean_pool(states, mask).float())
