"""Where the features that a run reads come from. `params` is always all of params.yaml."""

from typing import Any

from pipeline.core.errors import UserError
from pipeline.learning.matcher.params import RunParams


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


def vectors_of(params: dict[str, Any], run: RunParams, where: str) -> str:
    """Names the entry of `vectors` that a run reads."""
    name = run.vectors or default_vectors(params, run.dataset)
    if name and name in fitting_vectors(params, run.dataset):
        return name
    if choices := ", ".join(fitting_vectors(params, run.dataset)):
        raise UserError(f"params.yaml: {where}.vectors must name {run.dataset}'s: {choices}.")
    raise UserError(
        f"params.yaml: {where} reads word vectors, and `vectors` has none of {run.dataset}. "
        "Check that name, and run `pairflow check --fix`."
    )
