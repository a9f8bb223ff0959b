"""Everything that a run's training starts from. It needs neither DVC nor Prefect."""

import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from models.base import Graph, Matcher
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.tables import read_about
from pipeline.features.tokens.words import tokens_path
from pipeline.features.vectors.reserve import RESERVE
from pipeline.features.vectors.store import Vectors
from pipeline.features.wordnet.entities import Entities
from pipeline.learning.matcher.dataset import Dataset, load_dataset
from pipeline.learning.matcher.examples import Examples, Limits
from pipeline.learning.matcher.origins import features_of
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.registry import checked_architecture
from pipeline.learning.matcher.store import ENCODER, SavedRun, save_graph
from pipeline.learning.matcher.vocabulary import build_vocabulary
from pipeline.learning.training.lessons import Lessons, with_lessons


@dataclass(frozen=True)
class Setup:
    dataset: Dataset
    examples: Examples
    build: Callable[[], Matcher]
    facts: dict[str, Any]
    """For the receipt."""
    lessons: Lessons | None = None


def read_features(params: RunParams, where: str) -> dict[str, str]:
    """Gives the paths of a run's features, in the project that is the working folder."""
    needs = checked_architecture(params, where).options.needs
    return features_of(read_yaml(Path("params.yaml")), params, needs, where)


def set_up(params: RunParams, where: str, folder: Path, device: torch.device) -> Setup:
    """Writes all of the model's `folder` but the weights."""
    architecture = checked_architecture(params, where)
    vectors = Vectors([], np.zeros((0, 0), np.float32))
    if "vectors" in (features := read_features(params, where)):
        vectors = Vectors.load(Path(features["vectors"]))
    dataset = load_dataset(params.dataset, features, vectors.characters)
    _require_something_to_learn(dataset, params)
    if vectors.characters and features.keys() & {"srl", "wordnet"}:
        raise UserError(f"params.yaml: {where}: roles and WordNet need vectors of whole words.")
    vocabulary, table = build_vocabulary(vectors, dataset, params)
    saved = SavedRun(
        model=params.model,
        options=asdict(architecture.options),
        classes=dataset.about["classes"],
        seeds=params.seeds,
        limits=Limits(params.max_left, params.max_right, params.max_predicates),
        vocabulary=vocabulary,
        segmentation=read_about(tokens_path(params.dataset), "tokens"),
        characters=vectors.characters,
        match_features=params.match_features,
        task=dataset.about["task"],
    )
    saved.save(folder)
    if "graph" in features:
        entities = Entities.load(Path(features["graph"]))
        save_graph(_graph(entities, vocabulary.words), folder, entities.names)
    if vectors.words and (reserve := Path(features["vectors"], RESERVE)).exists():
        shutil.copytree(
            reserve, folder / RESERVE, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
    facts: dict[str, Any] = {"options": saved.options}
    encoder: Callable[[], nn.Module] | None = None
    if params.encoder:
        from pipeline.features.pretrained.hub import locate
        from pipeline.learning.matcher.encoder import save_shell, trainable_encoder

        pretrained = locate(params.encoder)
        save_shell(pretrained, folder / ENCODER)
        encoder = partial(trainable_encoder, pretrained, device)
        facts["pretrained"] = [pretrained.describe()]

    def build() -> Matcher:
        return architecture.build(saved.inputs(table, folder, encoder() if encoder else None))

    lessons = None
    if params.teacher or params.class_weights:
        dataset, lessons = with_lessons(dataset, params, device)
    if params.teacher and lessons:
        facts |= {"teacher": params.teacher, "mined_rows": lessons.mined}
    examples = saved.examples(dataset, folder, device)
    facts["truncated_rows"] = examples.truncated
    facts["unknown_words"] = len(table) - 1 - len(vectors.words) if vectors.words else 0
    return Setup(dataset, examples, build, facts, lessons)


def _graph(entities: Entities, words: list[str]) -> Graph:
    row = {word: index for index, word in enumerate(entities.words, 1)}
    candidates = np.insert(entities.candidates, 0, 0, axis=0)[[row.get(word, 0) for word in words]]
    return Graph(*map(torch.tensor, (candidates, entities.vectors, entities.neighbours)))


def _require_something_to_learn(dataset: Dataset, params: RunParams) -> None:
    if len(set(dataset.column("label")[dataset.rows("train")])) < 2:
        raise UserError(
            f"{params.dataset}'s training rows have only one label. For right answers alone, "
            "derive a set under `three_class` and train on that."
        )
    if params.swap_sides and dataset.about["task"] == "qa":
        raise UserError("`swap_sides` would exchange questions and answers. Remove it.")
