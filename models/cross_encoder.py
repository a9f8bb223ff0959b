"""A pretrained encoder that reads both texts as one sequence, as BERT does (Devlin et al., 2019).

A linear head reads the encoder's pooler, or the mean of its states if it has none or is cut. The
run's `encoder` names the model, whose input embeddings stay frozen.

Options: `layers` keeps only the lowest layers, and `frozen_layers` leaves the lowest untrained.
`dropout` acts before the head.
"""

from dataclasses import dataclass
from typing import Any

from torch import nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.dropout import Dropout
from models.layers.pooling import mean_pool
from models.layers.pretrained import freeze_lowest, stack, use_cheap_dropout


@dataclass(frozen=True)
class Options(BaseOptions):
    layers: int | None = None
    """Keeps only so many of the encoder's layers, from the bottom."""
    frozen_layers: int | None = None
    """So many, from the bottom, are not trained. Each saves two thirds of its cost."""
    dropout: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers and (self.frozen_layers or 0) > self.layers:
            raise ValueError("`frozen_layers` cannot be more than `layers`")

    @property
    def needs(self) -> set[str]:
        return {"encoder"}


class CrossEncoder(Matcher):
    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        encoder: Any = inputs.encoder
        self.encoder = encoder
        self.typed = getattr(encoder.config, "type_vocab_size", 0) > 1
        use_cheap_dropout(encoder)
        if options.layers:
            del stack(encoder)[options.layers :]
        freeze_lowest(encoder, options.frozen_layers)
        # The pooler was trained on the top layer's output.
        self.pooled = getattr(encoder, "pooler", None) is not None and not options.layers
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = encoder.pooler.requires_grad_(True) if self.pooled else None
        self.head = nn.Sequential(
            Dropout(options.dropout), nn.Linear(encoder.config.hidden_size, inputs.classes)
        )

    def forward(self, batch: Batch) -> Output:
        assert batch.pieces is not None
        ids, types, mask = batch.pieces
        typing = {"token_type_ids": types} if self.typed else {}
        encoded = self.encoder(input_ids=ids, attention_mask=mask, **typing)
        pair = encoded.pooler_output if self.pooled else mean_pool(encoded[0], mask)
        return Output(self.head(pair) + self.prior(batch))
