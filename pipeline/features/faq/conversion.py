"""Pretrained models, loaded as sentence-transformers defines them and written as ONNX."""

import re
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from pipeline.core.errors import UserError
from pipeline.core.formats import write_json
from pipeline.features.faq.encoder import MODEL, PREFIXES, TOKENIZER, Floats, Network, Side, plain
from pipeline.features.faq.params import FaqEncoderParams
from pipeline.features.pretrained.hub import Pretrained
from pipeline.features.tracing import write_onnx

_PROBE = ("Is this the same?", "A longer text than the one that the graph was traced with. " * 3)
_SAMPLES = ("Hi", "How do I pay the 2nd café's bill, in €?", "如何退款？", _PROBE[1] * 20)
_PLAIN = {"dtype": torch.float32, "attn_implementation": "eager"}  # it gives the smaller graph
_PROMPT_NAMES = {"query": ["query"], "document": ["document", "passage", "corpus"]}
_MATCH = re.compile(r"entail(s|ment)?|relevant|positive|paraphrase|duplicate|match|true|yes")


class SentenceEncoder(nn.Module):
    """With the model's own pooling and prompts; or with the mean, for a plain language model."""

    def __init__(self, pretrained: Pretrained, params: FaqEncoderParams) -> None:
        from sentence_transformers import SentenceTransformer

        super().__init__()
        self.name = pretrained.location
        options = {"device": "cpu", "model_kwargs": _PLAIN}
        self.model = pretrained.load(
            SimpleNamespace(from_pretrained=SentenceTransformer), **options
        )
        self.given = {"query": params.query_prefix, "document": params.document_prefix}
        self.sides: dict[Side, _Side] = {
            side: _Side(pretrained, self.model, side, self.given[side], params.max_tokens)
            for side in get_args(Side)
        }
        self.has_one_graph = self.sides["query"].route == self.sides["document"].route
        self.eval()

    def write(self, folder: Path) -> None:
        _write(self.sides["query"], folder, ["ids"], texts=1)
        if not self.has_one_graph:
            _write(self.sides["document"], folder / "document", ["ids"], texts=1)
        write_json(folder / PREFIXES, {name: side.prefix for name, side in self.sides.items()})
        for side in self.sides:
            self._check(folder, side)

    def encode(self, texts: list[str], side: Side, device: torch.device | str = "cpu") -> Floats:
        """Gives unit vectors by the library's own way."""
        options = {"prompt": self.given[side], "device": str(device), "show_progress_bar": False}
        encode = getattr(self.model, f"encode_{side}")
        vectors: Floats = encode(texts, normalize_embeddings=True, **options)
        return vectors

    def _check(self, folder: Path, side: Side) -> None:
        theirs = np.concatenate([self.encode([plain(text)], side) for text in _SAMPLES])
        ours = np.stack([*map(Network(folder, side), _SAMPLES)])
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=1e-3):
            raise UserError(
                f"pairflow cannot give the vectors that sentence-transformers' encode_{side} gives "
                f"for {self.name}. Choose another encoder."
            )


class _Side(nn.Module):
    """Takes the token ids of queries, or of documents, to unit vectors."""

    def __init__(
        self, pretrained: Pretrained, model: Any, side: Side, prefix: str | None, max_tokens: int
    ) -> None:
        super().__init__()
        self.steps, self.size = nn.ModuleList(), model.truncate_dim
        for module in model:
            is_router = hasattr(module, "sub_modules")
            self.steps += module.sub_modules[module._resolve_route(side)] if is_router else [module]
        names = [name for name in _PROMPT_NAMES[side] if name in model.prompts]
        declared = model.prompts.get([*names, model.default_prompt_name][0]) or ""
        self.prefix = declared if prefix is None else prefix
        first: Any = self.steps[0]
        self.is_static = isinstance(getattr(first, "embedding", None), nn.EmbeddingBag)
        if self.is_static:
            first.tokenizer.enable_truncation(max_tokens)
            self._original, self._limit = first.tokenizer, max_tokens
        elif hasattr(first, "auto_model"):
            first.max_seq_length = self._limit = min(max_tokens, _positions(first.auto_model))
            self._original = pretrained.checked(first.tokenizer).backend_tokenizer
        else:
            raise UserError(f"{pretrained.location} begins with no transformer or static vectors.")
        self.unpooled = 0
        if self.prefix and not all(getattr(step, "include_prompt", True) for step in self.steps):
            self.unpooled = model.preprocess([""], self.prefix, task=side)["prompt_length"]
        self.route = [*map(id, self.steps)], self.unpooled

    @cached_property
    def tokenizer(self) -> Any:
        """It is a copy, which takes seconds for a multilingual model."""
        tokenizer = _copy(self._original, self._limit)
        if self.is_static:
            tokenizer.post_processor = None
        return tokenizer

    def length(self, text: str) -> int:
        """Counts the tokens that the library reads of a text."""
        return min(self._limit, sum(self._original.encode(self.prefix + text).attention_mask))

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> tuple[Tensor, ...]:
        """Gives the vectors, and then a transformer's states of the tokens."""
        first, *rest = list[Any](self.steps)
        features: dict[str, Any]
        if self.is_static:
            weights = (torch.ones_like(ids) if mask is None else mask)[..., None]
            vectors = nn.functional.embedding(ids, first.embedding.weight)
            features = {"sentence_embedding": (vectors * weights).sum(1) / weights.sum(1)}
        else:
            features = first({"input_ids": ids} | _masked(first.auto_model, ids, mask))
        features |= {"prompt_length": self.unpooled} if self.unpooled else {}
        for step in rest:
            features = step(features)
        vectors = nn.functional.normalize(features["sentence_embedding"][:, : self.size].float())
        return (vectors,) if self.is_static else (vectors, features["token_embeddings"])


class CrossEncoder(nn.Module):
    def __init__(self, pretrained: Pretrained, max_tokens: int) -> None:
        from transformers import AutoModelForSequenceClassification

        super().__init__()
        tokenizer = pretrained.tokenizer()
        self.model, loaded = pretrained.load(
            AutoModelForSequenceClassification, output_loading_info=True, **_PLAIN
        )
        if loaded["missing_keys"]:
            raise UserError(f"{pretrained.location} is no cross-encoder: it has no trained head.")
        limit = min(max_tokens, tokenizer.model_max_length, _positions(self.model))
        self.tokenizer = _copy(tokenizer.backend_tokenizer, limit)
        self.typed = getattr(self.model.config, "type_vocab_size", 1) > 1
        labels = self.model.config.id2label
        named = [n for n, label in labels.items() if _MATCH.fullmatch(label.lower())]
        if len(named) != 1 and len(labels) > 2:
            raise UserError(
                f"Of {pretrained.location}'s labels ({', '.join(labels.values())}), no single one "
                "says that a pair matches, as `entailment` or `relevant` would. Choose another."
            )
        self.label = named[0] if len(named) == 1 else len(labels) - 1
        self.eval()

    def forward(self, ids: Tensor, type_ids: Tensor | None = None) -> Tensor:
        types = {} if type_ids is None else {"token_type_ids": type_ids}
        logits: Tensor = self.model(input_ids=ids, **types, **_masked(self.model, ids)).logits
        if self.model.config.num_labels == 1:
            return logits
        return logits.log_softmax(-1)[:, self.label : self.label + 1]

    def write(self, folder: Path) -> None:
        _write(self, folder, ["ids", "type_ids"] if self.typed else ["ids"], texts=2)
        write_json(folder / PREFIXES, dict.fromkeys(get_args(Side), ""))


def _masked(model: Any, ids: Tensor, mask: Tensor | None = None) -> dict[str, Tensor]:
    """One text needs no mask, and BERT is quicker without. Decoders cannot be traced so."""
    if mask is None and model.config.model_type == "bert":
        return {}
    return {"attention_mask": torch.ones_like(ids) if mask is None else mask}


def _positions(model: Any) -> int:
    """Gives the most tokens that a model takes. RoBERTa's positions begin past its padding's."""
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    unused = 0 if getattr(table, "padding_idx", None) is None else table.padding_idx + 1  # type: ignore[union-attr]
    stated = getattr(model.config, "max_position_embeddings", -1)
    return int(stated - unused) if stated > 0 else 2**20


def _copy(original: Any, max_tokens: int) -> Any:
    tokenizer = Tokenizer.from_str(original.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer


def _write(module: _Side | CrossEncoder, folder: Path, names: list[str], texts: int) -> None:
    def inputs(text: str) -> tuple[Tensor, ...]:
        pieces = module.tokenizer.encode(*[getattr(module, "prefix", "") + text] * texts)
        return tuple(torch.tensor([getattr(pieces, name)]) for name in names)

    folder.mkdir(parents=True, exist_ok=True)
    module.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    write_onnx(module, folder / MODEL, names, *map(inputs, _PROBE))
