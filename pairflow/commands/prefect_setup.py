"""The options and the set-up that all commands which start a Prefect flow share."""

import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.core.errors import UserError

Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Stages at once; else one a core.")
]
OnWorkers = Annotated[bool, typer.Option("--workers", help="Hand stages to Prefect's workers.")]


def enter_project() -> Path:
    from flows.server import configure
    from pairflow.projects.project import project_root

    os.chdir(root := project_root())
    configure(root)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return root


def require_shared_server() -> None:
    from flows.server import configured_url, require_answer

    if not (url := configured_url()):
        raise UserError("Workers need a Prefect server that they all reach. Set PREFECT_API_URL.")
    require_answer(url)


def report_flow(root: Path, flow: Callable[[], Any]) -> None:
    from flows.server import prefect_server

    with prefect_server(root):
        state = flow()
    if not state.is_completed():
        raise UserError(state.message or state.name)
    print(state.message)
