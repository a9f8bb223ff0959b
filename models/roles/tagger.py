"""A BERT semantic role tagger (Shi and Lin, 2019) that also finds its predicates."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from models.layers.dropout import Dropout
from models.layers.pretrained import use_cheap_dropout
from models.layers.recurrent import BiLSTM

UNMARKED = -1
"""Stands for the predicate's position in a pass that looks for predicates."""

_REACH = 8  # words further than this from the predicate share one distance embedding


@dataclass(frozen=True)
class Sentences:
    pieces: Tensor  # [batch, pieces] word-piece ids, special tokens included
    piece_mask: Tensor
    word_of_piece: Tensor  # [batch, pieces]; -1 for special tokens and padding
    first_piece: Tensor  # [batch, words]
    word_mask: Tensor
    predicate: Tensor  # [batch] a word's position, or UNMARKED

    def to(self, device: torch.device) -> "Sentences":
        return Sentences(**{name: value.to(device) for name, value in vars(self).items()})


class RoleTagger(nn.Module):
    """One pass a predicate.

    The predicate is marked by adding, to each input embedding, an embedding of the word's distance
    from it. Unlike token types, which DistilBERT and RoBERTa lack, that suits any encoder.
    """

    def __init__(self, encoder: PreTrainedModel, tags: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.hidden = hidden
        table = encoder.get_input_embeddings().requires_grad_(False).weight
        assert isinstance(table, Tensor)
        width = encoder.config.hidden_size
        self.distance = nn.Embedding(2 * _REACH + 2, table.shape[1], padding_idx=2 * _REACH + 1)
        with torch.no_grad():
            self.distance.weight.zero_()[_REACH].normal_(std=float(table.std()))
        self.dropout = Dropout(dropout)
        self.predicate_view = nn.Linear(width, width)
        self.context = BiLSTM(width, hidden)
        self.roles = nn.Linear(width + 2 * hidden, tags)
        self.is_predicate = nn.Linear(width, 1)
        use_cheap_dropout(encoder)

    def encode(self, batch: Sentences) -> Tensor:
        """[batch, words, width]: each word's first piece."""
        predicate = batch.predicate.unsqueeze(1)
        distance = (batch.word_of_piece - predicate).clamp(-_REACH, _REACH) + _REACH
        unmarked = (batch.word_of_piece < 0) | (predicate == UNMARKED)
        marks = self.distance(distance.masked_fill(unmarked, 2 * _REACH + 1))
        embedded = self.encoder.get_input_embeddings()(batch.pieces) + marks
        states = self.encoder(inputs_embeds=embedded, attention_mask=batch.piece_mask)[0]
        index = batch.first_piece.unsqueeze(-1).expand(-1, -1, states.shape[-1])
        words: Tensor = self.dropout(states.gather(1, index))
        return words

    def predicate_logits(self, words: Tensor) -> Tensor:
        logits: Tensor = self.is_predicate(words).squeeze(-1)
        return logits.float()

    def role_logits(self, words: Tensor, batch: Sentences) -> Tensor:
        """[batch, words, tags]"""
        rows = torch.arange(len(words), device=words.device)
        view = self.predicate_view(words[rows, batch.predicate]).unsqueeze(1)
        context = self.context((words + view).to(view.dtype), batch.word_mask)
        logits: Tensor = self.roles(torch.cat([words, self.dropout(context)], -1))
        return logits.float()
