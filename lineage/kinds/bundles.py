"""A recorded run's parts, ready to predict with: those that were scored, and no others."""

import hashlib
import json
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError

from lineage.kinds.run import Outcome
from lineage.recorded import Recorded
from pipeline.core.errors import UserError
from pipeline.core.params import NONE
from pipeline.core.progress import say
from pipeline.learning.matcher.origins import feature_path
from pipeline.learning.matcher.registry import architecture
from pipeline.serving.predictor import Bundle, open_predictor

_ROWS_REPLAYED = 1000


def bundle_of(recorded: Recorded, run: str, tested: Callable[[], list[Outcome]]) -> Bundle:
    """Finds the parts by the receipts, so that later edits of params.yaml do not reach them."""
    path = f"runs/{run}/model"
    if not recorded.hash_of(path) and not (recorded.root / path).exists():
        raise UserError(f"{run} is not trained yet. Run `dvc repro train@{run}`, or `dvc pull`.")
    trained = recorded.receipt(f"train@{run}")
    params = trained["settings"][f"runs.{run}"]
    if recorded.hash_of(path) not in (None, trained["outputs"][path]):
        raise UserError(
            f"dvc.lock records another {path} than training wrote, as after `dvc commit` of an "
            f"edit. Run `dvc repro --force --single-item train@{run}`, then `dvc repro`."
        )
    bundle = Bundle.model_validate(
        {
            "model": recorded.path(path, trained["outputs"][path]),
            "roles": _feature(recorded, trained, params, "srl"),
            "wordnet": _feature(recorded, trained, params, "wordnet"),
            "scoring_precision": params["scoring_precision"],
        }
    )
    if recorded.is_scored(run) and (changed := recorded.changed_code(recorded.scoring_stage(run))):
        _require_recorded_answers(recorded, run, bundle, changed, tested)
    return bundle


def _feature(recorded: Recorded, trained: Any, params: Any, slot: str) -> dict[str, Any] | None:
    """The settings that made the feature, with the labeler and tagger of that time."""
    needs = architecture(params["model"], params["options"], params["model"]).options.needs
    path = feature_path(slot, params["dataset"])
    if slot not in needs or path not in trained["inputs"]:
        return None
    made = recorded.receipt_behind(f"{slot}@{params['dataset']}", path, trained["inputs"][path])
    settings: dict[str, Any] = made["settings"][f"{slot}.{params['dataset']}"]
    for pretrained in made.get("pretrained", []):
        if pretrained["name"] == settings.get("name"):
            settings["revision"] = pretrained["revision"]
    parts = {key: settings[key] for key in ("labeler", "path") if settings.get(key, NONE) != NONE}
    return settings | {key: str(recorded.path(p, made["inputs"][p])) for key, p in parts.items()}


def _require_recorded_answers(
    recorded: Recorded,
    run: str,
    bundle: Bundle,
    changed: list[str],
    tested: Callable[[], list[Outcome]],
) -> None:
    """Edited code is welcome if it answers the test rows as before. That is checked once."""
    code = [recorded.code_hash(folder) for folder in ("models", "pipeline")]
    key = json.dumps([code, recorded.record(run).outs, torch.__version__])
    passed = recorded.root / ".pairflow" / "replayed" / hashlib.sha256(key.encode()).hexdigest()
    if passed.exists():
        return
    say(f"The code has changed since {run} was scored. Checking that it gives the same answers…")
    rows = sorted(tested(), key=lambda row: len(row.key[0]) + len(row.key[1]))
    test = [rows[n] for n in np.unique(np.linspace(0, len(rows) - 1, _ROWS_REPLAYED).astype(int))]
    try:
        with open_predictor(bundle) as predictor, warnings.catch_warnings(action="ignore"):
            gaps = np.abs(predictor([r.key[:2] for r in test]) - [r.chances[0] for r in test]).max(
                1
            )
        # Half precision rounds by the batch and the hardware, and so may a labeler choose its tags.
        off = int((~(gaps <= (0.002 if bundle.scoring_precision == "fp32" else 0.05))).sum())
        allowed = 0.15 * len(gaps) if bundle.roles else 0
        fault = f"{off} of {len(gaps)} test rows differ" if off > allowed else None
    except (RuntimeError, ValueError, SafetensorError):
        fault = "its weights do not fit"
    if fault:
        raise UserError(
            f"Today's code does not give {run}'s recorded answers: {fault}. Undo the change in "
            f"{', '.join(changed[:4])}{', …' if changed[4:] else ''}, or train anew: `dvc repro`."
        )
    passed.parent.mkdir(parents=True, exist_ok=True)
    passed.touch()
