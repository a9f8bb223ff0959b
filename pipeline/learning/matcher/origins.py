"""Where the features that a run reads come from. `params` is always all of params.yaml."""

from typing import Any

from pipeline.core.errors import UserError
from pipeline.learning.matcher.params import RunParams

FEATURES = ("vectors", "srl", "wordnet", "graph")
"""What a model may read beside the texts. Each has a section in params.yaml."""


def feature_path(feature: str, name: str) -> str:
    """Names what the stage writes for the entry `name` of the section `feature`."""
    return f"data/{feature}/{name}" + (".parquet" if feature in ("srl", "wordnet") else "")


def source_of(params: dict[str, Any], dataset: str) -> str:
    """Names the dataset that a three-class set derives from; any other is its own source."""
    return str((params.get("three_class") or {}).get(dataset, {}).get("dataset", dataset))


def fitting_vectors(params: dict[str, Any], dataset: str) -> list[str]:
    """Lists the vectors of a dataset and of its source. Others would lack most of its words."""
    datasets, entries = (dataset, source_of(params, dataset)), params.get("vectors") or {}
    return [name for name, entry in entries.items() if entry.get("dataset") in datasets]


def default_vectors(params: dict[str, Any], dataset: str) -> str | None:
    """Chooses the vectors that are named after the dataset or its source, or else its only ones."""
    fitting = fitting_vectors(params, dataset)
    usual = (dataset, source_of(params, dataset), *(fitting if len(fitting) == 1 else ()))
    return next((name for name in usual if name in fitting), None)


def features_of(
    params: dict[str, Any], run: RunParams, needs: set[str], where: str
) -> dict[str, str]:
    """Gives the path of each feature that a run's model `needs`."""
    paths = {
        feature: feature_path(feature, run.dataset) for feature in FEATURES if feature in needs
    }
    if "vectors" in paths:
        paths["vectors"] = feature_path("vectors", _vectors_of(params, run, where))
    return paths


def _vectors_of(params: dict[str, Any], run: RunParams, where: str) -> str:
    name = run.vectors or default_vectors(params, run.dataset)
    if name and name in fitting_vectors(params, run.dataset):
        return name
    if choices := ", ".join(fitting_vectors(params, run.dataset)):
        raise UserError(f"params.yaml: {where}.vectors must name {run.dataset}'s: {choices}.")
    raise UserError(
        f"params.yaml: {where} reads word vectors, and `vectors` has none of {run.dataset}. "
        "Check that name, and run `pairflow check --fix`."
    )
