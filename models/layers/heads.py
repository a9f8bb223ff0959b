"""From two texts' vectors, [batch, size] each, to logits."""

import torch
from torch import Tensor, nn

from models.layers.dropout import Dropout

_SHARPNESS = 10  # DSSM's γ: without it, a cosine's range is too narrow for a softmax


def cosine(a: Tensor, b: Tensor) -> Tensor:
    return nn.functional.cosine_similarity(a.float(), b.float(), dim=-1, eps=1e-4)


class CosineHead(nn.Module):
    """Classes from cosines, for the models whose papers only rank.

    It starts with the classes in order along the mean cosine, the last one for the most alike.
    """

    def __init__(self, classes: int, cosines: int = 1) -> None:
        super().__init__()
        slopes = torch.linspace(-0.5, 0.5, classes)
        self.weight = nn.Parameter(slopes.repeat(cosines, 1) / cosines)
        self.bias = nn.Parameter(-slopes / 2 - slopes**2 / 4)

    def forward(self, *cosines: Tensor) -> Tensor:
        weighted = torch.stack(cosines, -1).unsqueeze(-1) * self.weight  # stays in fp32
        return _SHARPNESS * (weighted.sum(1) + self.bias)


class ComparingHead(nn.Module):
    """An MLP over [a; b; |a − b|; a ∘ b]."""

    def __init__(self, size: int, hidden: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            Dropout(dropout), nn.Linear(4 * size, hidden), nn.ReLU(), nn.Linear(hidden, classes)
        )

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        logits: Tensor = self.layers(torch.cat([a, b, (a - b).abs(), a * b], -1))
        return logits
