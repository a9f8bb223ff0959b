"""A trained run's folder: its config, its vocabulary, and each seed's weights."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from models.base import Graph, Inputs, Matcher
from pipeline.compute.weights import save_tensors
from pipeline.core.formats import checked, read_json, require, stamped, write_json
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.examples import Examples, Limits
from pipeline.learning.matcher.registry import architecture
from pipeline.learning.matcher.vocabulary import Vocabulary

ENCODER = "encoder"
"""The subfolder with a pretrained encoder's config and tokenizer."""
_GRAPH = "graph.safetensors"
_ENTITIES = "entities.json"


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
    characters: bool = False
    """Whether Chinese words were then cut into characters."""
    match_features: bool = False
    task: str | None = None
    """`pairs` or `qa`; None in the first release's models."""

    @property
    def needs(self) -> set[str]:
        return architecture(self.model, self.options, self.model).options.needs

    def inputs(self, vectors: Tensor, folder: Path, encoder: nn.Module | None = None) -> Inputs:
        return Inputs(
            vectors,
            classes=len(self.classes),
            role_tags=len(self.vocabulary.role_tags),
            predicates=self.limits.predicates,
            characters=len(self.vocabulary.characters) + 1,
            match_features=self.match_features,
            graph=Graph(**load_file(folder / _GRAPH)) if (folder / _GRAPH).exists() else None,
            encoder=encoder,
        )

    def examples(self, dataset: Dataset, folder: Path, device: torch.device) -> Examples:
        return self.examples_by(dataset, tokenizer_in(folder), device)

    def examples_by(self, dataset: Dataset, tokenizer: Any, device: torch.device) -> Examples:
        apart = "apart" in self.needs
        return Examples(dataset, self.vocabulary, self.limits, device, tokenizer, apart)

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
        encoder = None
        if (folder / ENCODER).exists():
            from pipeline.learning.matcher.encoder import blank_encoder

            encoder = blank_encoder(folder / ENCODER)
        model = built.build(self.inputs(weights["embedding.weight"], folder, encoder))
        model.load_state_dict(weights)
        return model.to(device).eval()


def tokenizer_in(folder: Path) -> Any:
    """None for a model with no pretrained encoder."""
    if not (folder / ENCODER).exists():
        return None
    from pipeline.learning.matcher.encoder import saved_tokenizer

    return saved_tokenizer(folder / ENCODER)


def save_weights(model: Matcher, folder: Path, seed: int) -> None:
    save_tensors(model.state_dict(), _weights(folder, seed))


def save_graph(graph: Graph, folder: Path, names: Sequence[str] = ()) -> None:
    save_file(graph._asdict(), folder / _GRAPH)
    write_json(folder / _ENTITIES, stamped("entities", {"names": list(names)}))


def read_entity_names(folder: Path) -> list[str]:
    path = folder / _ENTITIES
    return list(_content(path, "entities")["names"]) if path.exists() else []


def _weights(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}.safetensors"


def _content(path: Path, kind: str) -> dict[str, Any]:
    content = checked(read_json(path), kind, path)
    return {key: value for key, value in content.items() if key not in ("format", "version")}
