"""A semantic role tagger that encodes a sentence once, however many predicates it has."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from models.layers.dropout import Dropout
from models.layers.pretrained import use_cheap_dropout
from models.layers.recurrent import BiLSTM
from models.roles.tagger import Sentences

_REACH = 16  # words further than this from the predicate share one distance embedding
_LAYERS = 2


class SinglePassTagger(nn.Module):
    """The encoder never learns which predicate is meant. The head does, and only it is repeated.

    For a predicate, each word is the sum of its own view, the predicate's view, the product of two
    more such views, and an embedding of their distance. Narrow BiLSTMs read those sums.
    """

    def __init__(self, encoder: PreTrainedModel, tags: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.get_input_embeddings().requires_grad_(False)
        use_cheap_dropout(encoder)
        self.hidden = hidden
        width, size = encoder.config.hidden_size, 2 * hidden
        self.layer_weights = nn.Parameter(torch.zeros(encoder.config.num_hidden_layers))
        self.dropout = Dropout(dropout)
        self.views = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * size))
        self.distance = nn.Embedding(2 * _REACH + 1, size)
        nn.init.normal_(self.distance.weight, std=0.3)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(_LAYERS))
        self.context = nn.ModuleList(BiLSTM(size, hidden) for _ in range(_LAYERS))
        self.roles = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, tags))
        self.is_predicate = nn.Linear(width, 1)

    def encode(self, batch: Sentences) -> Tensor:
        """[batch, words, width]: each word's first piece, as a weighted mean of the layers."""
        layers = self.encoder(
            input_ids=batch.pieces, attention_mask=batch.piece_mask, output_hidden_states=True
        ).hidden_states[1:]
        weights = self.layer_weights.softmax(0).view(-1, 1, 1, 1)
        states = (torch.stack(layers) * weights).sum(0)
        index = batch.first_piece.unsqueeze(-1).expand(-1, -1, states.shape[-1])
        words: Tensor = self.dropout(states.gather(1, index))
        return words

    def predicate_logits(self, words: Tensor) -> Tensor:
        logits: Tensor = self.is_predicate(words).squeeze(-1)
        return logits.float()

    def role_logits(self, views: Tensor, mask: Tensor, rows: Tensor, predicates: Tensor) -> Tensor:
        """[frames, words, tags], from the words' `views`. A frame is a row and a position."""
        as_word, as_predicate = views.chunk(2, -1)
        word, word_factor = as_word.index_select(0, rows).chunk(2, -1)
        predicate, factor = as_predicate[rows, predicates].unsqueeze(1).chunk(2, -1)
        apart = torch.arange(views.shape[1], device=views.device) - predicates.unsqueeze(1)
        states = word + predicate + word_factor * factor
        states = states + self.distance(apart.clamp(-_REACH, _REACH) + _REACH)
        for norm, context in zip(self.norms, self.context, strict=True):
            states = states + self.dropout(context(norm(states).to(views.dtype), mask[rows]))
        logits: Tensor = self.roles(states)
        return logits.float()
