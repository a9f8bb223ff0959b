"""The command line."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from pairflow.commands import (
    cleaning,
    data,
    entries,
    faq,
    flows,
    lineage,
    models,
    privacy,
    production,
    projects,
    release,
    results,
    runs,
    services,
    sync,
    texts,
)
from pairflow.launcher import find_project
from pairflow.review.expiry import expire_questions
from pipeline.core.errors import reporting_errors

app = typer.Typer(
    help="A reproducible pipeline for text matching. `dvc repro` runs it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (
    *(projects, results, data, entries, sync, models, faq, production),
    *(runs, flows, cleaning, privacy, lineage, texts, services, release),
):
    app.add_typer(commands.app)


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=release.show_version,
            is_eager=True,
            help="The installed version, and the project's.",
        ),
    ] = False,
) -> None:
    if root := find_project():
        expire_questions(root)


def main() -> None:
    gc.set_threshold(200_000)  # importing DVC and Prefect makes many objects, and no garbage
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' texts may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    with reporting_errors():
        app(prog_name="pairflow")
