"""A trained run's folder: its config, its vocabulary, and each seed's weights."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from models.base import Inputs, Matcher
from pipeline.core.formats import checked, read_json, require, stamped, write_json
from pipeline.matcher.examples import Limits
from pipeline.matcher.registry import architecture
from pipeline.matcher.vocabulary import Vocabulary


@dataclass(frozen=True)
class SavedRun:
    model: str
    options: dict[str, Any]
    """With every default filled in, so that a later change of default leaves the model as it is."""
    classes: list[str]
    seeds: list[int]
    limits: Limits
    vocabulary: Vocabulary
    segmentation: dict[str, Any]
    """The settings and dictionary that made the words."""

    def inputs(self, vectors: Tensor) -> Inputs:
        tags = len(self.vocabulary.role_tags)
        return Inputs(vectors, len(self.classes), tags, self.limits.predicates)

    def save(self, folder: Path) -> None:
        config = asdict(self)
        write_json(folder / "vocabulary.json", stamped("vocabulary", config.pop("vocabulary")))
        write_json(folder / "config.json", stamped("model", config))

    @classmethod
    def load(cls, folder: Path) -> "SavedRun":
        config = _content(folder / "config.json", "model")
        vocabulary = Vocabulary(**_content(folder / "vocabulary.json", "vocabulary"))
        return cls(limits=Limits(**config.pop("limits")), vocabulary=vocabulary, **config)

    def load_model(self, folder: Path, seed: int, device: torch.device) -> Matcher:
        weights = load_file(require(_weights(folder, seed)))
        built = architecture(self.model, self.options, str(folder))
        model = built.build(self.inputs(weights["embedding.weight"]))
        model.load_state_dict(weights)
        return model.to(device).eval()


def save_weights(model: Matcher, folder: Path, seed: int) -> None:
    # Cloned because cuDNN keeps an LSTM's weights in one shared buffer.
    weights = {name: value.cpu().clone() for name, value in model.state_dict().items()}
    save_file(weights, _weights(folder, seed))


def _weights(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}.safetensors"


def _content(path: Path, kind: str) -> dict[str, Any]:
    content = checked(read_json(path), kind, path)
    return {key: value for key, value in content.items() if key not in ("format", "version")}
