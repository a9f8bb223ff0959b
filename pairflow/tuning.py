"""Writes the settings that `tune` found into params.yaml."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from pairflow.wiring.draft import Draft
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml


def require_tunable(root: Path, run: str) -> dict[str, Any]:
    """Returns its entry."""
    params = read_yaml(root / "params.yaml")
    if run in (params.get("faqs") or ()):
        raise UserError(f"{run} is a FAQ, whose `faq_select` stage already chooses on dev.")
    if run not in params["runs"]:
        raise UserError(f"'{run}' is no run; those are {', '.join(params['runs'])}.")
    entry: dict[str, Any] = params["runs"][run]
    return entry


def write_settings(root: Path, run: str, tuned_from: dict[str, Any], keys: dict[str, Any]) -> None:
    draft = Draft(root)
    if read_yaml(root / "params.yaml")["runs"].get(run) != tuned_from:
        raise UserError(f"runs.{run} was edited meanwhile, so these were not written: {keys}")
    runs = draft.params["runs"]
    if runs[run].anchor.value:  # other runs take their keys from this one, and must keep them
        runs[run] = deepcopy(tuned_from)
    for key, value in keys.items():
        runs[run][key] = value
    draft.fix(models=False)
