"""One vector for a text, made without a look at the other text."""

from torch import Tensor, nn

from models.layers.dropout import Dropout
from models.layers.pooling import max_pool


class PooledEncoder(nn.Module):
    def __init__(self, encoder: nn.Module, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.encoder = encoder

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[batch, words, size] → [batch, the encoder's size]"""
        return max_pool(self.encoder(self.dropout(x), mask), mask)
