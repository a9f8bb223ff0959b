"""Logs each scored run to MLflow: its params, learning curves, scores and commit."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pipeline.core.formats import read_json
from pipeline.core.tracking import Event
from pipeline.learning.curves import read_curves
from pipeline.learning.differences import flattened
from pipeline.learning.workplace import workplace

_SCORES = re.compile(r"runs/(?:([^/]+)/metrics|(labeler))\.json")
_NAME = re.compile(r"[\w./-]{1,100}", re.ASCII)
"""Only numbers and such names are sent. A sentence or an address in the params stays here."""
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # its default would wait for minutes in an outage
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def report(event: Event, receipt: Mapping[str, Any]) -> None:
    for path in receipt["outputs"] if event == "COMPLETE" else ():
        if scores := _SCORES.fullmatch(path):
            _log(scores[1] or scores[2], Path(path), receipt)


def _log(run: str, scores: Path, receipt: Mapping[str, Any]) -> None:
    for variable, value in _SETTINGS.items():
        os.environ.setdefault(variable, value)
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param
    from mlflow.exceptions import MlflowException

    client, place = MlflowClient(), workplace()
    title = os.environ.get("MLFLOW_EXPERIMENT_NAME") or place["project"]
    if client.get_experiment_by_name(title) is None:
        with suppress(MlflowException):  # a stage beside this one may have been first
            client.create_experiment(title)
    experiment = client.get_experiment_by_name(title)
    tags = {
        "mlflow.source.git.commit": place["base_commit"] or "",
        "pairflow.sha256": receipt["sha256"][scores.as_posix()],
    }
    time = round(datetime.fromisoformat(receipt["started"]).timestamp() * 1000)
    run_id = client.create_run(experiment.experiment_id, time, tags, run).info.run_id
    metrics = [Metric(key, value, time, step) for key, value, step in _figures(scores, receipt)]
    params = [Param(key, str(value)) for key, value in _params(run, receipt).items()]
    client.log_batch(run_id, metrics, params)
    client.set_terminated(run_id)


def _params(run: str, scoring: Mapping[str, Any]) -> dict[str, Any]:
    """Gathers the settings of the run's own stages, with their defaults."""
    params = {}
    for receipt in (*map(read_json, sorted(Path("receipts").glob(f"*@{run}.json"))), scoring):
        for key, value in flattened(receipt["params"] | receipt.get("settings", {})):
            parts = value if isinstance(value, list) else [value]
            if all(_NAME.fullmatch(str(part)) for part in (key, *parts)):
                params[key.partition(f".{run}.")[2] or key] = value
    return params


def _figures(scores: Path, receipt: Mapping[str, Any]) -> Iterator[tuple[str, float, int]]:
    """Gives each score, and each point of a curve with its epoch."""
    for key, value in flattened(read_json(scores)):
        if key.startswith(("dev.", "test.", "traffic.")) and isinstance(value, int | float):
            yield key, value, 0
    for folder in sorted(scores.parent.glob("curves/seed-*")):
        for name, points in read_curves(folder).items():
            yield from ((f"{folder.name}/{name}", value, int(epoch)) for epoch, value in points)
    for epoch, value in enumerate(receipt.get("dev_f1_by_epoch", []), 1):
        yield "dev_f1", value, epoch
