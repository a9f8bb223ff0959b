"""Writes the check's inference model, a DeBERTa-v3, in a form that takes half the library's time.

It computes what the library computes, for one short pair in lower case. The relative positions are
projected once and cut to the pair's length, the last layer works out the first token alone, and
word pieces with a capital are left out. Weights and word vectors are then rounded to 8 bits.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from pipeline.core.errors import UserError
from pipeline.core.formats import write_json
from pipeline.features.faq.encoder import MODEL, PREFIXES, TOKENIZER, Side
from pipeline.features.pretrained.hub import Pretrained
from pipeline.features.runtime import quantise
from pipeline.features.tracing import write_onnx

MAX_TOKENS = 64
_LABELS = ("contradiction", "entailment", "neutral")
_PROBES = [("is it open?", "is it shut?"), ("where do i pay the 2nd bill, in €?", "what is owed?")]


class _Layer(nn.Module):
    def __init__(self, layer: Any, positions: Tensor, is_last: bool) -> None:
        super().__init__()
        attention = layer.attention.self
        self.layer, self.is_last, self.heads = layer, is_last, attention.num_attention_heads
        self.scale = (3 * attention.attention_head_size) ** -0.5
        # [heads, head size, distances]
        self.position_keys = (
            self._by_head(attention.key_proj(positions)).transpose(1, 2).contiguous()
        )
        self.position_queries = (
            self._by_head(attention.query_proj(positions)).transpose(1, 2).contiguous()
        )

    def _by_head(self, states: Tensor) -> Tensor:
        return states.reshape(-1, self.heads, states.shape[-1] // self.heads).transpose(0, 1)

    def forward(self, states: Tensor, reach: slice, distances: Tensor) -> Tensor:
        """`distances` is [heads, tokens, tokens], and counts from the start of `reach`."""
        attention, rows = self.layer.attention.self, slice(1 if self.is_last else None)
        queries = self._by_head(attention.query_proj(states[rows]))
        keys = self._by_head(attention.key_proj(states))
        to_position = (queries @ self.position_keys[..., reach]).gather(2, distances[:, rows])
        to_content = (keys @ self.position_queries[..., reach]).gather(
            2, distances.transpose(1, 2)[..., rows]
        )
        shares = (
            (queries @ keys.transpose(1, 2) + to_position + to_content.transpose(1, 2)) * self.scale
        ).softmax(-1)
        context = (shares @ self._by_head(attention.value_proj(states))).transpose(0, 1)
        states = self.layer.attention.output(context.flatten(1), states[rows])
        output: Tensor = self.layer.output(self.layer.intermediate(states), states)
        return output


class Inference(nn.Module):
    """Takes a pair's token ids to the logarithms of contradiction, entailment and neutrality, and
    to the first token's last state, which those are read from."""

    def __init__(self, pretrained: Pretrained) -> None:
        from transformers import AutoModelForSequenceClassification

        super().__init__()
        model = pretrained.load(AutoModelForSequenceClassification, dtype=torch.float32).eval()
        model.requires_grad_(False)
        original = pretrained.tokenizer().backend_tokenizer
        self.tokenizer, kept = _in_lower_case(original)
        embeddings, encoder = model.deberta.embeddings, model.deberta.encoder
        self.vectors, self.steps = embeddings.word_embeddings.weight[kept], torch.ones(len(kept), 1)
        self.norm, self.pooler, self.head = embeddings.LayerNorm, model.pooler, model.classifier
        self.heads: int = model.config.num_attention_heads
        self.order = [model.config.label2id[label] for label in _LABELS]
        middle = model.config.position_buckets  # distances below half of this have a bucket each
        positions = encoder.get_rel_embedding()[middle - MAX_TOKENS : middle + MAX_TOKENS]
        self.layers = nn.ModuleList(
            _Layer(layer, positions, layer is encoder.layer[-1]) for layer in encoder.layer
        )
        for pair, ids in zip(_PROBES, self._probes(), strict=True):
            theirs = model(torch.tensor([original.encode(*pair).ids])).logits.log_softmax(-1)
            if not torch.allclose(self(ids)[0], theirs[:, self.order], atol=1e-3):
                raise UserError(
                    f"pairflow cannot give the scores that transformers gives for "
                    f"{pretrained.location}. Set `select.check` to false in params.yaml."
                )

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        tokens = ids.shape[1]
        states = self.norm(self.vectors[ids[0]].float() * self.steps[ids[0]])
        places = torch.arange(tokens)
        distances = (places[:, None] - places + tokens).expand(self.heads, -1, -1)
        for layer in self.layers:
            states = layer(states, slice(MAX_TOKENS - tokens, MAX_TOKENS + tokens), distances)
        logits: Tensor = self.head(self.pooler(states[None]))
        return logits.log_softmax(-1)[:, self.order], states

    def write(self, folder: Path) -> None:
        self.steps = self.vectors.abs().amax(1, keepdim=True).clamp(min=1e-9) / 127
        self.vectors = (self.vectors / self.steps).round().to(torch.int8)
        folder.mkdir(parents=True, exist_ok=True)
        self.tokenizer.save(str(folder / TOKENIZER), pretty=False)
        write_json(folder / PREFIXES, dict.fromkeys(get_args(Side), ""))
        with TemporaryDirectory() as scratch:
            short, long = ([ids] for ids in self._probes())
            write_onnx(self, exact := Path(scratch, MODEL), ["ids"], short, long)
            quantise(exact, folder / MODEL)

    def _probes(self) -> list[Tensor]:
        return [torch.tensor([self.tokenizer.encode(*pair).ids]) for pair in _PROBES]


def _in_lower_case(original: Any) -> tuple[Any, list[int]]:
    """Gives the tokenizer without the pieces that no folded text has, and the ids of the others."""
    content = json.loads(original.to_str())
    pieces = content["model"]["vocab"]
    first_word = content["model"]["unk_id"] + 1  # the special tokens come first, and keep their ids
    kept = [n for n, (piece, _) in enumerate(pieces) if n < first_word or piece == piece.lower()]
    content["model"]["vocab"] = [pieces[n] for n in kept]
    content["added_tokens"] = []  # so "[sep]" in a question stays text
    tokenizer = Tokenizer.from_str(json.dumps(content))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer, kept
