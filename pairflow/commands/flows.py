"""Commands that rebuild a dataset, serve the flows and start workers."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pairflow.commands.output import RowsFile
from pairflow.commands.prefect_setup import (
    Jobs,
    OnWorkers,
    enter_project,
    report_flow,
    require_shared_server,
)

app = typer.Typer()


class Queue(StrEnum):
    cpu = "cpu"
    gpu = "gpu"


@app.command()
def rebuild(dataset: str, rows: RowsFile = None) -> None:
    """Rebuild a dataset past the caches, and say what changed."""
    target, root = rows and rows.absolute(), enter_project()
    if target is None:
        _rebuild(root, dataset)
        return
    from flows.rebuilding import changes_since, keep_version
    from lineage.recorded import Recorded
    from pairflow.datasets.export import export_changes, require_new

    require_new(target)
    old = keep_version(Recorded(root).snapshot, dataset)
    _rebuild(root, dataset)
    now = Recorded(root)
    export_changes(now, {dataset: changes_since(old, now.snapshot, dataset)}, target)


def _rebuild(root: Path, dataset: str) -> None:
    from flows.dispatch import ThisMachine
    from flows.processes import alone
    from flows.server import has_server

    if has_server(root):
        from flows.rebuild import rebuild
        from flows.rebuilding import maker_of
        from lineage.snapshot import Snapshot

        maker_of(Snapshot(root), dataset)
        report_flow(root, lambda: rebuild(dataset, return_state=True))
        return
    with alone(root), ThisMachine(root, None) as machine:  # DVC starts while the rest is imported
        from flows.rebuilding import rebuild_dataset
        from flows.threads import Threads
        from lineage.sources import require_all_pulled
        from pipeline.check import check

        check(root, models=False)
        require_all_pulled(root)
        print(rebuild_dataset(machine, dataset, Threads()))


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
        str | None, typer.Option(metavar="NAME", help="Build its commits, and push results there.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="To build; else the one checked out.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL|BLOCK",
            envvar="PAIRFLOW_NOTIFY",
            help="A webhook, an Apprise address such as mailto://…, or a Prefect block.",
        ),
    ] = None,
    notify_after: Annotated[
        float | None,
        typer.Option(
            min=0.003,
            max=100_000,
            metavar="HOURS",
            help="Tell them when no night has succeeded for so long; else after one is missed.",
        ),
    ] = None,
) -> None:
    """Serve the reproduce, rebuild and audit flows, on a schedule."""
    given = {
        name: value for name, value in locals().items() if value is not None and value is not False
    }
    root = enter_project()
    from flows.serve import Plan, saved_plan, serve

    serve(root, Plan(**given) if cron is not None else saved_plan(root).model_copy(update=given))


@app.command()
def deploy() -> None:
    """Make the work pool `pairflow`, and register prefect.yaml's deployments."""
    root = enter_project()
    require_shared_server()
    from flows.pool import deploy

    deploy(root)
    print("Deployed. On each machine, run: pairflow worker GIT_URL --queue cpu")


@app.command()
def worker(
    repository: Annotated[str, typer.Argument(metavar="GIT_URL")],
    queue: Annotated[list[Queue] | None, typer.Option(help="Else both.")] = None,
) -> None:
    """Start a Prefect worker that takes one stage at a time. It needs no project."""
    require_shared_server()
    os.environ["PAIRFLOW_REPOSITORY"] = repository
    queues = [part for name in queue or Queue for part in ("--work-queue", name.value)]
    start = ["worker", "start", "--pool", "pairflow", "--type", "process", "--limit", "1"]
    os.execv(sys.executable, [sys.executable, "-m", "prefect", *start, *queues])
