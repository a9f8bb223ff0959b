"""Writes the settings that `tune` found into params.yaml."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from lineage.kinds.find import find_run, require_kind
from lineage.kinds.pairs import PairRun
from lineage.recorded import Recorded
from pairflow.projects.wiring.draft import Draft
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml


def require_tunable(root: Path, run: str) -> dict[str, Any]:
    """Returns the run's entry in params.yaml."""
    refusal = "{} is a FAQ, whose `faq_select` stage already chooses on dev."
    tuned = require_kind(find_run(run, Recorded(root)), PairRun, refusal)
    return dict(tuned.recorded.snapshot.params[tuned.SECTION][run])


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
