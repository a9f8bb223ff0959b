"""Finds a run's model in models/, and holds the run's params against it."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import models
from models.base import BaseOptions, Inputs, Matcher
from pipeline.core.errors import UserError
from pipeline.core.params import validate
from pipeline.learning.matcher.params import RunParams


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
    """Finds a run's model, and refuses the run's settings that do not go with it."""
    chosen = architecture(run.model, run.options, where)
    needs, fault = chosen.options.needs, None
    if ("encoder" in needs) != (run.encoder is not None):
        fault = "reads no `encoder`" if run.encoder else "needs `encoder: {name: A_HUB_MODEL}`"
    elif run.vectors and "vectors" not in needs:
        fault = "reads no `vectors`"
    elif run.swap_sides and "wordnet" in needs:
        fault = "reads WordNet, whose similarity is one-sided, so it cannot have `swap_sides`"
    if fault:
        raise UserError(f"params.yaml: {where}: {run.model} {fault}.")
    return chosen
