"""The settings that `tune` tries for a run. Each range lies around the run's present value."""

import math
from typing import Any

from optuna import Trial

from pipeline.learning.matcher.params import RunParams

Settings = dict[str, Any]
"""Each setting's value, by its dotted path within the run."""

_RATE_FACTOR = 4
_DROPOUTS = (0.0, 0.1, 0.2, 0.3, 0.4)
_TEACHING = {"teacher_weight": (0.3, 0.5, 0.7, 0.9, 1.0), "teacher_temperature": (1.0, 2.0, 4.0)}


def present_settings(run: RunParams) -> Settings:
    from pipeline.learning.matcher.registry import architecture

    names = ["encoder_rate" if run.encoder else "learning_rate", "batch_size", "epochs"]
    settings = {name: getattr(run, name) for name in [*names, *(_TEACHING if run.teacher else ())]}
    options = vars(architecture(run.model, run.options, run.model).options)
    return settings | ({"options.dropout": options["dropout"]} if "dropout" in options else {})


def suggest(trial: Trial, present: Settings) -> Settings:
    chosen = {}
    for name, now in present.items():
        if name.endswith("_rate"):
            rate = trial.suggest_float(name, now / _RATE_FACTOR, now * _RATE_FACTOR, log=True)
            chosen[name] = now if rate == now else float(f"{rate:.2g}")
            continue
        others = {
            "batch_size": (math.ceil(now / 2), 2 * now),
            "epochs": (math.ceil(now * 1.5),),
            "options.dropout": _DROPOUTS,
            **_TEACHING,
        }
        chosen[name] = trial.suggest_categorical(name, sorted({now, *others[name]}))
    return chosen


def changes(settings: Settings, present: Settings) -> Settings:
    return {name: value for name, value in settings.items() if value != present[name]}


def as_keys(entry: Any, settings: Settings) -> dict[str, Any]:
    """The keys to replace in the run's entry of params.yaml."""
    keys = {name: value for name, value in settings.items() if "." not in name}
    options = {name.partition(".")[2]: value for name, value in settings.items() if "." in name}
    return keys | ({"options": {**entry.get("options", {}), **options}} if options else {})
