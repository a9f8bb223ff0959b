"""Pretrained models, loaded as sentence-transformers defines them and written as ONNX."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from tokenizers import Tokenizer, normalizers
from torch import Tensor, nn

from pipeline.core.errors import UserError
from pipeline.features.faq.encoder import MODEL, TOKENIZER
from pipeline.features.pretrained.hub import Pretrained
from pipeline.features.tracing import write_onnx

_PROBE = ("Is this the same?", "A longer text than the one that the graph was traced with. " * 3)
_PLAIN = {"dtype": torch.float32, "attn_implementation": "eager"}  # it gives the smaller graph


class SentenceEncoder(nn.Module):
    """With the model's own pooling; or with the mean, for a plain language model."""

    def __init__(self, pretrained: Pretrained, max_tokens: int) -> None:
        from sentence_transformers import SentenceTransformer

        super().__init__()
        self.tokenizer = _tokenizer(pretrained, max_tokens)
        options = {"device": "cpu", "model_kwargs": _PLAIN}
        self.model = pretrained.load(
            SimpleNamespace(from_pretrained=SentenceTransformer), **options
        )
        self.eval()

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        features = {"input_ids": ids} | ({} if mask is None else {"attention_mask": mask})
        return nn.functional.normalize(self.model(features)["sentence_embedding"].float(), dim=-1)

    def write(self, folder: Path) -> None:
        _write(self, folder, ["ids"], texts=1)


class CrossEncoder(nn.Module):
    def __init__(self, pretrained: Pretrained, max_tokens: int) -> None:
        from transformers import AutoModelForSequenceClassification

        super().__init__()
        self.tokenizer = _tokenizer(pretrained, max_tokens)
        self.model, loaded = pretrained.load(
            AutoModelForSequenceClassification, output_loading_info=True, **_PLAIN
        )
        if loaded["missing_keys"]:
            raise UserError(f"{pretrained.location} is no cross-encoder: it has no trained head.")
        self.typed = getattr(self.model.config, "type_vocab_size", 1) > 1
        self.eval()

    def forward(self, ids: Tensor, type_ids: Tensor | None = None) -> Tensor:
        types = {} if type_ids is None else {"token_type_ids": type_ids}
        logits: Tensor = self.model(input_ids=ids, **types).logits
        return logits if self.model.config.num_labels == 1 else logits.log_softmax(-1)

    def write(self, folder: Path) -> None:
        _write(self, folder, ["ids", "type_ids"] if self.typed else ["ids"], texts=2)


def _tokenizer(pretrained: Pretrained, max_tokens: int) -> Any:
    own = pretrained.tokenizer()
    tokenizer = Tokenizer.from_str(own.backend_tokenizer.to_str())
    # Case and width must change no answer. In the tokenizer, that holds wherever the model goes.
    own_steps = [tokenizer.normalizer] if tokenizer.normalizer else []
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFKC(), normalizers.Lowercase(), *own_steps]
    )
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(max_tokens, own.model_max_length))
    return tokenizer


def _write(
    module: SentenceEncoder | CrossEncoder, folder: Path, names: list[str], texts: int
) -> None:
    def inputs(text: str) -> tuple[Tensor, ...]:
        pieces = module.tokenizer.encode(*[text] * texts)
        return tuple(torch.tensor([getattr(pieces, name)]) for name in names)

    folder.mkdir(parents=True, exist_ok=True)
    module.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    write_onnx(module, folder / MODEL, names, *map(inputs, _PROBE))
