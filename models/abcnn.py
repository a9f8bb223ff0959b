"""ABCNN-3 (Yin et al., 2016): attention before each convolution, and again in its pooling.

From "ABCNN: Attention-Based Convolutional Neural Network for Modeling Sentence Pairs". Each block
joins the words with features of their match scores, convolves them, and pools with weights from the
new match scores. The head reads the cosine of the two texts at each level.

Options: `blocks`, each with `filters` of `width` words; and `positions`, the number of words that
have attention weights of their own.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.convolution import Convolution, windows
from models.layers.heads import CosineHead, cosine
from models.layers.pooling import mean_pool


@dataclass(frozen=True)
class Options(BaseOptions):
    blocks: int = 2
    filters: int = 50
    width: int = 3
    positions: int = 40
    """That have attention weights of their own. Later words share the last one's."""


class ABCNN(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.blocks = nn.ModuleList(
            Block(options.filters if n else inputs.size, options) for n in range(options.blocks)
        )
        self.head = CosineHead(inputs.classes, options.blocks + 1)

    def forward(self, batch: Batch) -> Output:
        a, a_mask = self.embed(batch.left), batch.left.mask
        b, b_mask = self.embed(batch.right), batch.right.mask
        similarities = [cosine(mean_pool(a, a_mask), mean_pool(b, b_mask))]
        for block in self.blocks:
            a, b, similarity = block(a, a_mask, b, b_mask)
            similarities.append(similarity)
        return Output(self.head(*similarities) + self.prior(batch))


class Block(nn.Module):
    def __init__(self, size: int, options: Options) -> None:
        super().__init__()
        self.width = options.width
        self.to_features = nn.Parameter(torch.randn(options.positions, size) * size**-0.5)
        self.convolution = Convolution(2 * size, options.filters, options.width, wide=True)

    def forward(
        self, a: Tensor, a_mask: Tensor, b: Tensor, b_mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Both texts for the next block, and the cosine of their mean features."""
        match = _match_scores(a, a_mask, b, b_mask)
        a, a_wide = self._convolve(a, a_mask, match)  # ABCNN-1
        b, b_wide = self._convolve(b, b_mask, match.mT)
        similarity = cosine(mean_pool(a, a_wide), mean_pool(b, b_wide))
        match = _match_scores(a, a_wide, b, b_wide)  # ABCNN-2
        return self._pool(a, match), self._pool(b, match.mT), similarity

    def _convolve(self, x: Tensor, mask: Tensor, match: Tensor) -> tuple[Tensor, Tensor]:
        others = torch.arange(match.shape[-1], device=x.device).clamp(max=len(self.to_features) - 1)
        features = self.convolution(torch.cat([x, match @ self.to_features[others]], -1), mask)
        wide_mask = torch.cat([mask[:, :1].expand(-1, self.width - 1), mask], 1)
        return features.tanh(), wide_mask

    def _pool(self, x: Tensor, match: Tensor) -> Tensor:
        first, *others = windows(x * match.sum(-1, keepdim=True).to(x.dtype), self.width)
        return sum(others, first) / self.width


def _match_scores(a: Tensor, a_mask: Tensor, b: Tensor, b_mask: Tensor) -> Tensor:
    """1 / (1 + Euclidean distance). The subtraction needs fp32, and the root a floor."""
    with torch.autocast(a.device.type, enabled=False):
        a, b = a.float(), b.float()
        squared = a.square().sum(-1).unsqueeze(2) + b.square().sum(-1).unsqueeze(1) - 2 * a @ b.mT
    return (a_mask.unsqueeze(2) & b_mask.unsqueeze(1)) / (1 + squared.clamp(min=0.01).sqrt())
