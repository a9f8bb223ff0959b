"""Commands that run the graph through Prefect."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pairflow.commands.output import print_table
from pipeline.core.errors import UserError

app = typer.Typer()

Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Stages at once; else one a core.")
]
OnWorkers = Annotated[bool, typer.Option("--workers", help="Hand stages to Prefect's workers.")]


class Queue(StrEnum):
    cpu = "cpu"
    gpu = "gpu"


@app.command()
def run(
    stages: Annotated[list[str] | None, typer.Argument(metavar="[STAGE]...")] = None,
    jobs: Jobs = None,
    workers: OnWorkers = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would run, and why.")
    ] = False,
) -> None:
    """Run the stale stages side by side, as a Prefect flow."""
    from flows.processes import alone
    from lineage.sources import require_all_pulled
    from lineage.status import Status, dvc_repo
    from pipeline.check import check
    from pipeline.core.params import read_yaml

    root = _enter_project()
    check(read_yaml(root / "params.yaml"), root, models=False)
    require_all_pulled(root)
    with nullcontext() if dry_run else alone(root), dvc_repo(root) as repo:
        planned = Status(repo, stages or []).to_run()
    if not planned:
        print("Everything is up to date.")
    elif dry_run:
        for name, reasons in planned.items():
            print(f"{name}: {'; '.join(reasons)}")
    else:
        if workers:
            _require_shared_server()

        def flow() -> Any:
            from flows.reproduce import reproduce

            return reproduce(stages, jobs, workers, return_state=True)

        _report(root, flow)


@app.command()
def tune(
    run: str,
    minutes: Annotated[float, typer.Option(min=0.01, help="The time budget.")] = 30,
    trials: Annotated[int | None, typer.Option(min=2, help="Stop after so many.")] = None,
    jobs: Jobs = None,
) -> None:
    """Search a run's settings on dev, and write the best into params.yaml."""
    from flows.server import prefect_server
    from pairflow.projects.tuning import require_tunable, write_settings

    entry = require_tunable(root := _enter_project(), run)
    with prefect_server(root, meanwhile=["flows.tune"]):
        from flows.search_space import as_keys
        from flows.tune import tune

        found = tune(run, minutes, trials, jobs)
    print_table(
        [["experiment", f"dev {found.params.select_by}"]]
        + [
            [one.experiment, "-" if one.score is None else f"{one.score:.4f}"]
            for one in found.tried
        ]
    )
    for one in found.tried:
        if one.fault:
            typer.echo(f"{one.experiment} did not finish: {one.fault}", err=True)
    if not (best := found.best.changes):
        print("No other settings did better, so params.yaml stays as it is.")
        return
    write_settings(root, run, entry, as_keys(entry, best))
    print(f"runs.{run} now has {', '.join(f'{key}: {value}' for key, value in best.items())}.")
    print("Next: dvc repro, which takes that model from the cache and scores it on test.")


@app.command()
def rebuild(dataset: str) -> None:
    """Rebuild a dataset past the caches, and say what changed."""
    root = _enter_project()
    from flows.rebuild import maker_of, rebuild

    maker_of(root, dataset)
    _report(root, lambda: rebuild(dataset, return_state=True))


@app.command()
def serve(
    cron: Annotated[str | None, typer.Option(help="Else all options are as last time.")] = None,
    audit_cron: Annotated[str | None, typer.Option(help="When to audit.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of the schedules; else UTC.")] = None,
    jobs: Jobs = None,
    workers: OnWorkers = False,
    push: Annotated[bool, typer.Option("--push", help="Push results to the DVC remote.")] = False,
    margin: Annotated[
        float | None, typer.Option(min=0, max=1, help="The most a score may fall; else 0.02.")
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Else 4200.")] = None,
    promote: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="Promote it whenever it is better.")
    ] = None,
    gain: Annotated[
        float | None, typer.Option(min=0, max=1, help="What a promotion must gain; else anything.")
    ] = None,
    git_remote: Annotated[
        str | None, typer.Option(metavar="NAME", help="Push the branch and the tags there.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL|BLOCK",
            envvar="PAIRFLOW_NOTIFY",
            help="A webhook, an Apprise address such as mailto://…, or a Prefect block.",
        ),
    ] = None,
) -> None:
    """Serve the reproduce, rebuild and audit flows, on a schedule."""
    given = {
        name: value for name, value in locals().items() if value is not None and value is not False
    }
    root = _enter_project()
    from flows.serve import Plan, saved_plan, serve

    serve(root, Plan(**given) if cron is not None else saved_plan(root).model_copy(update=given))


@app.command()
def deploy() -> None:
    """Make the work pool `pairflow`, and register prefect.yaml's deployments."""
    from lineage.tools import call

    root = _enter_project()
    _require_shared_server()
    prefect = (sys.executable, "-m", "prefect", "--no-prompt")
    call(root, *prefect, "work-pool", "create", "pairflow", "--type", "process", "--overwrite")
    call(root, *prefect, "deploy", "--all")
    print("Deployed. On each machine, run: pairflow worker GIT_URL --queue cpu")


@app.command()
def worker(
    repository: Annotated[str, typer.Argument(metavar="GIT_URL")],
    queue: Annotated[list[Queue] | None, typer.Option(help="Else both.")] = None,
) -> None:
    """Start a Prefect worker that takes one stage at a time. It needs no project."""
    _require_shared_server()
    os.environ["PAIRFLOW_REPOSITORY"] = repository
    queues = [part for name in queue or Queue for part in ("--work-queue", name.value)]
    start = ["worker", "start", "--pool", "pairflow", "--type", "process", "--limit", "1"]
    os.execv(sys.executable, [sys.executable, "-m", "prefect", *start, *queues])


def _enter_project() -> Path:
    from flows.server import configure
    from pairflow.projects.project import project_root

    os.chdir(root := project_root())
    configure(root)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return root


def _require_shared_server() -> None:
    from flows.server import configured_url, require_answer

    if not (url := configured_url()):
        raise UserError("Workers need a Prefect server that they all reach. Set PREFECT_API_URL.")
    require_answer(url)


def _report(root: Path, flow: Callable[[], Any]) -> None:
    from flows.server import prefect_server

    with prefect_server(root, meanwhile=["flows.reproduce"]):
        state = flow()
    if not state.is_completed():
        raise UserError(state.message or state.name)
    print(state.message)
