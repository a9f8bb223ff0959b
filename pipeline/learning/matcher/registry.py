"""Finds a run's model in models/, and holds the run's params against it."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import models
from models.base import BaseOptions, Inputs, Matcher
from pipeline.core.errors import UserError
from pipeline.core.params import NONE, validate
from pipeline.learning.matcher.params import RunParams, lessons_path


@dataclass(frozen=True)
class Architecture:
    model: Any
    options: BaseOptions

    def build(self, inputs: Inputs) -> Matcher:
        built: Matcher = self.model(self.options, inputs)
        return built


def model_names() -> list[str]:
    found = pkgutil.iter_modules(models.__path__)
    return [module.name for module in found if not module.ispkg and module.name != "base"]


def architecture(model: str, options: dict[str, Any], where: str) -> Architecture:
    name = f"{models.__name__}.{model}"  # the Python API gives the package a prefix
    module = import_module(name) if find_spec(name) else None
    classes = [
        value
        for value in (vars(module) if module else {}).values()
        if isinstance(value, type) and issubclass(value, Matcher)
        if value.__module__ == name and value is not Matcher
    ]
    if module is None or len(classes) != 1 or not hasattr(module, "Options"):
        raise UserError(
            f"params.yaml: {where}.model: '{model}' is not a model. That takes a file "
            f"models/{model}.py with `Options` and one subclass of `Matcher`."
        )
    return Architecture(classes[0], validate(module.Options, options, f"{where}.options"))


def checked_architecture(run: RunParams, where: str) -> Architecture:
    """A slot that is filled needlessly would retrain the run for nothing, so it is an error too."""
    found = architecture(run.model, run.options, where)
    if ("encoder" in found.options.needs) != (run.encoder is not None):
        fix = "reads no `encoder`" if run.encoder else "needs `encoder: {name: A_HUB_MODEL}`"
        raise UserError(f"params.yaml: {where}: {run.model} {fix}.")
    if run.needs.lessons != (run.teacher and lessons_path(run.teacher)):
        raise UserError(
            f"params.yaml: {where}.needs does not follow the run's `teacher`. "
            "`pairflow check --fix` sets it."
        )
    for slot, path in run.needs.model_dump().items():
        if slot == "vectors" and run.encoder:
            wanted = run.encoder.path  # so that DVC tracks an encoder's folder
        elif slot not in found.options.needs:
            wanted = NONE
        elif slot == "graph":
            wanted = f"data/graph/{run.dataset}"
        elif slot in ("srl", "wordnet"):
            wanted = f"data/{slot}/{run.dataset}.parquet"
        else:
            wanted = path if path.startswith(f"data/{slot}/") else f"data/{slot}/NAME"
        if path != wanted:
            raise UserError(
                f"params.yaml: {where}.needs.{slot} must be {wanted}, since {run.model} with these "
                f"options {'does not read' if wanted == NONE else 'reads'} it. "
                "`pairflow check --fix` sets it."
            )
    return found
