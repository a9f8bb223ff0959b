"""DIIN (Gong et al., 2018): a DenseNet over the tensor of every two words' products.

From "Natural Language Inference over Interaction Space", whose equation numbers these are. Words
and their spellings pass a highway network, self-attention and a fuse gate. Dense blocks read their
products, and a linear head reads the maximum.

Options: `character_size` and `filters` size the convolution that spells. Each of the `blocks` has
`layers` that add `growth` channels. `dropout` acts on the words and before the head.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from models.base import BaseOptions, Batch, Inputs, Matcher, Output, Text
from models.layers.attention import attend
from models.layers.convolution import Convolution
from models.layers.dropout import Dropout
from models.layers.pooling import max_pool

_SCALE_DOWN = 0.3  # η, of the interaction tensor's channels
_TRANSITION = 0.5  # θ


@dataclass(frozen=True)
class Options(BaseOptions):
    character_size: int = 8
    filters: int = 100
    """Over a word's characters."""
    blocks: int = 3
    layers: int = 8
    """In each dense block."""
    growth: int = 20
    dropout: float = 0.2


class DIIN(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        size = inputs.size + options.filters
        self.dropout = Dropout(options.dropout)
        self.characters = nn.Embedding(inputs.characters, options.character_size, padding_idx=0)
        self.spelling = Convolution(options.character_size, options.filters, 5)
        self.highway = nn.ModuleList(nn.Linear(size, 2 * size) for _ in range(2))
        self.attention = nn.Parameter(torch.randn(2, size) * size**-0.5)
        self.fuse_gate = nn.Linear(2 * size, 3 * size)
        channels = int(size * _SCALE_DOWN)
        self.scale_down = nn.Linear(size, channels)
        self.blocks = nn.ModuleList()
        for _ in range(options.blocks):
            self.blocks.append(block := DenseBlock(channels, options.layers, options.growth))
            channels = block.transition.out_channels
        self.head = nn.Linear(channels, inputs.classes)

    def forward(self, batch: Batch) -> Output:
        p, h = self._encode(batch.left), self._encode(batch.right)
        x = self.scale_down(p.unsqueeze(2) * h.unsqueeze(1)).permute(0, 3, 1, 2)  # (8)
        mask = (batch.left.mask.unsqueeze(2) & batch.right.mask.unsqueeze(1)).unsqueeze(1)
        for block in self.blocks:
            x, mask = block(x, mask)
        features = max_pool(x.flatten(2).mT, mask.flatten(1))
        return Output(self.head(self.dropout(features)) + self.prior(batch))

    def _encode(self, text: Text) -> Tensor:
        assert text.characters is not None
        spelt = text.characters.flatten(0, 1)
        spelling = max_pool(self.spelling(self.characters(spelt), spelt > 0), spelt > 0).relu()
        spelling = torch.unflatten(spelling, 0, text.mask.shape)
        x = self.dropout(torch.cat([self.embed(text), spelling], -1))
        for layer in self.highway:
            changed, gate = layer(x).chunk(2, -1)
            x = torch.lerp(x, changed.relu(), (gate - 1).sigmoid())
        # (1) to (3): w · [a; b; a ∘ b], less the term in a alone, which the softmax cancels.
        of_key, of_product = self.attention.to(x.dtype)
        attended = attend((x * of_product + of_key) @ x.mT, x, text.mask)
        z, r, f = self.fuse_gate(torch.cat([x, attended], -1)).chunk(3, -1)  # (4) to (7)
        fused: Tensor = r.sigmoid() * x + f.sigmoid() * z.tanh()
        return fused


class DenseBlock(nn.Module):
    """With the transition that follows it, which halves the channels and both lengths."""

    def __init__(self, channels: int, layers: int, growth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(channels + n * growth, growth, 3, padding=1) for n in range(layers)
        )
        channels += layers * growth
        self.transition = nn.Conv2d(channels, int(channels * _TRANSITION), 1)

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, channels, p, h], and its mask [batch, 1, p, h]."""
        x = x * mask
        for layer in self.layers:
            x = torch.cat([x, layer(x).relu() * mask], 1)
        x = max_pool2d(self.transition(x).masked_fill(~mask, -1e4), 2, ceil_mode=True)
        return x, mask[..., ::2, ::2]
