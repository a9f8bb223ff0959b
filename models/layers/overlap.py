"""Exact-match and IDF features, for each word and for the pair."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

WORD_FEATURES = 3
PAIR_FEATURES = 16


class Match(NamedTuple):
    """Each is [batch, words], and zero at padding."""

    found: Tensor  # 1 where the other text has the word too
    rarity: Tensor  # IDF, as a share of the highest; 0 for punctuation
    first: Tensor  # 1 where a word that is not punctuation first occurs in its text


def word_features(match: Match) -> Tensor:
    return torch.stack([match.found, match.rarity, match.found * match.rarity], -1)


def pair_features(left: Match, right: Match) -> Tensor:
    return torch.stack([*_side(left), *_side(right)], -1)


def _side(match: Match) -> list[Tensor]:
    """Each is scaled to about one."""
    weights = match.rarity * match.first
    shared, missed = weights * match.found, weights * (1 - match.found)
    count, terms = (match.first * match.found).sum(1), match.first.sum(1)
    return [
        count / 3,
        count / terms.clamp(min=1),
        shared.sum(1),
        shared.sum(1) / weights.sum(1).clamp(min=1e-3),
        shared.amax(1) * 2,
        missed.amax(1) * 2,
        missed.sum(1).log1p(),
        terms.log1p() / 2,
    ]


class OverlapHead(nn.Module):
    """Logits from the pair's features alone."""

    def __init__(self, classes: int, hidden: int = 128) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(PAIR_FEATURES, hidden),
            nn.GELU(),
            nn.Linear(hidden, hidden),
            nn.GELU(),
            nn.Linear(hidden, classes),
        )

    def forward(self, left: Match, right: Match) -> Tensor:
        logits: Tensor = self.layers(3 * (pair_features(left, right) - 0.75))
        return logits
