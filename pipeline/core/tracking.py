"""Tells the trackers that the environment names about a stage. No fault of theirs fails it."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any, Literal

from pipeline.core.progress import say

Event = Literal["START", "COMPLETE", "FAIL"]
TRACKERS = {"OPENLINEAGE_URL": "openlineage", "MLFLOW_TRACKING_URI": "mlflow"}
"""For each variable, the module in pipeline/trackers and the extra that installs its client."""


class Trackers:
    """The trackers of one execution of a stage. One that has failed is not tried again."""

    def __init__(self) -> None:
        self._names = [name for variable, name in TRACKERS.items() if os.environ.get(variable)]

    def report(self, event: Event, receipt: Mapping[str, Any]) -> None:
        for name in list(self._names):
            try:
                # They change no output, and so are imported by name, and are no stage's dependency.
                import_module(f"pipeline.trackers.{name}").report(event, receipt)
            except Exception as error:
                self._names.remove(name)
                cause = type(error).__name__  # its text may hold an address with a password
                if isinstance(error, ModuleNotFoundError):
                    cause = f"run `pip install 'pairflow[{name}]'`"
                say(f"warning: {receipt['stage']} was not reported to {name} ({cause}).")
