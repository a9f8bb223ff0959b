"""BiMPM (Wang et al., 2017): each text matched against the other from many perspectives.

From "Bilateral Multi-Perspective Matching for Natural Language Sentences", whose equation numbers
these are. A BiLSTM reads the words and their spellings. Four strategies match its states against
the other text, a second BiLSTM aggregates the matches, and an MLP reads its ends.

Options: `hidden` is the size of each direction, and `perspectives` the number for each strategy.
`character_size` and `character_hidden` size the LSTM that spells. `dropout` acts between layers.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output, Text
from models.layers.dropout import Dropout
from models.layers.recurrent import BiLSTM, states_of

_TINY = 1e-6


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 100
    perspectives: int = 20
    character_size: int = 20
    character_hidden: int = 50
    dropout: float = 0.1


class BiMPM(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        hidden = options.hidden
        self.dropout = Dropout(options.dropout)
        self.characters = nn.Embedding(inputs.characters, options.character_size, padding_idx=0)
        self.spelling = nn.LSTM(options.character_size, options.character_hidden, batch_first=True)
        self.context = BiLSTM(inputs.size + options.character_hidden, hidden)
        # By direction, then by strategy.
        self.perspectives = nn.Parameter(torch.rand(2, 4, options.perspectives, hidden))
        self.aggregation = BiLSTM(8 * options.perspectives, hidden)
        self.head = nn.Sequential(
            self.dropout,
            nn.Linear(4 * hidden, 2 * hidden),
            nn.Tanh(),
            self.dropout,
            nn.Linear(2 * hidden, inputs.classes),
        )

    def forward(self, batch: Batch) -> Output:
        p, p_mask = self._context(batch.left), batch.left.mask
        q, q_mask = self._context(batch.right), batch.right.mask
        ends = [*self._aggregate(p, p_mask, q, q_mask), *self._aggregate(q, q_mask, p, p_mask)]
        return Output(self.head(torch.cat(ends, -1)) + self.prior(batch))

    def _context(self, text: Text) -> Tensor:
        assert text.characters is not None
        words, spelt = self.embed(text), text.characters.flatten(0, 1)
        states = states_of(self.spelling, self.characters(spelt).to(words.dtype))
        spelling = torch.unflatten(_last(states, spelt > 0), 0, text.mask.shape)
        context: Tensor = self.context(self.dropout(torch.cat([words, spelling], -1)), text.mask)
        return context

    def _aggregate(
        self, p: Tensor, p_mask: Tensor, q: Tensor, q_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        (p_ahead, p_behind), (q_ahead, q_behind) = p.chunk(2, -1), q.chunk(2, -1)
        matched = [
            *_match(p_ahead, q_ahead, _last(q_ahead, q_mask), q_mask, self.perspectives[0]),
            *_match(p_behind, q_behind, q_behind[:, 0], q_mask, self.perspectives[1]),
        ]
        ahead, behind = self.aggregation(self.dropout(torch.cat(matched, -1)), p_mask).chunk(2, -1)
        return _last(ahead, p_mask), behind[:, 0]


def _match(p: Tensor, q: Tensor, q_end: Tensor, q_mask: Tensor, weights: Tensor) -> list[Tensor]:
    """The four strategies, each [batch, words of p, perspectives]."""
    full, pooled, attentive, max_attentive = weights.square().to(p.dtype)
    absent = ~q_mask.unsqueeze(1)
    alpha = _unit(p) @ _unit(q).mT  # (7)
    nearest = alpha.masked_fill(absent, -2).argmax(-1, keepdim=True).expand_as(p)
    products = ((p.unsqueeze(2) * pooled).flatten(1, 2) @ q.mT).unflatten(1, (p.shape[1], -1))
    scaled = products * _inverse_norms(q, pooled).mT.unsqueeze(1)  # [batch, p, perspectives, q]
    highest = scaled.masked_fill(absent.unsqueeze(1), -1e4).max(-1).values
    return [
        _cosines(p, q_end.unsqueeze(1), full),  # (5)
        highest * _inverse_norms(p, pooled) * q_mask[:, :1, None],  # (6)
        _cosines(p, alpha @ q, attentive),  # (8), (9)
        _cosines(p, q.gather(1, nearest), max_attentive),
    ]


def _cosines(a: Tensor, b: Tensor, squares: Tensor) -> Tensor:
    """(4), cos(W ∘ a, W ∘ b) for each row of W, as products with W²."""
    return (a * b) @ squares.T * _inverse_norms(a, squares) * _inverse_norms(b, squares)


def _inverse_norms(x: Tensor, squares: Tensor) -> Tensor:
    return (x.square() @ squares.T + _TINY).rsqrt()


def _unit(x: Tensor) -> Tensor:
    return x * (x.square().sum(-1, keepdim=True) + _TINY).rsqrt().to(x.dtype)


def _last(states: Tensor, mask: Tensor) -> Tensor:
    """Each row's last real state, or zeros."""
    rows = torch.arange(len(states), device=states.device)
    return states[rows, mask.sum(1) - 1] * mask[:, :1]
