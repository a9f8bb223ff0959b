"""Commands that run stages now."""

from contextlib import nullcontext
from typing import Annotated, Any

import typer

from pairflow.commands.output import print_table
from pairflow.commands.prefect_setup import (
    Jobs,
    OnWorkers,
    enter_project,
    report_flow,
    require_shared_server,
)
from pairflow.commands.results import warn_of_libraries

app = typer.Typer()


@app.command()
def run(
    stages: Annotated[list[str] | None, typer.Argument(metavar="[STAGE]...")] = None,
    jobs: Jobs = None,
    workers: OnWorkers = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would run, why, and for how long.")
    ] = False,
) -> None:
    """Run the stale stages side by side; as a Prefect flow if there is a server."""
    from flows.dispatch import ThisMachine, carry_out
    from flows.processes import alone
    from flows.server import has_server
    from flows.threads import Threads
    from lineage.sources import require_all_pulled
    from lineage.status import Status, dvc_repo
    from pipeline.check import check

    root = enter_project()
    check(root, models=False)
    require_all_pulled(root)
    warn_of_libraries(root)
    with nullcontext() if dry_run else alone(root), dvc_repo(root) as repo:
        status = Status(repo, stages or [])
        planned = status.to_run()
        if planned and not (dry_run or workers or has_server(root)):
            with ThisMachine(root, jobs) as machine:
                summary = carry_out(status, machine, Threads())
            summary.require_success()
            print(summary)
            return
    if not planned:
        print("Everything is up to date.")
    elif dry_run:
        from lineage.estimates.plan import describe_plan

        for line in describe_plan(status, planned):
            print(line, flush=True)
    else:
        if workers:
            require_shared_server()

        def flow() -> Any:
            from flows.reproduce import reproduce

            return reproduce(stages, jobs, workers, return_state=True)

        report_flow(root, flow)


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

    entry = require_tunable(root := enter_project(), run)
    with prefect_server(root, meanwhile=["flows.tune"]):
        from flows.search_space import as_keys
        from flows.tune import tune

        tuning = tune(run, minutes, trials, jobs)
    print_table(
        [["experiment", f"dev {tuning.params.select_by}"]]
        + [
            [trial.experiment, "-" if trial.score is None else f"{trial.score:.4f}"]
            for trial in tuning.tried
        ]
    )
    for trial in tuning.tried:
        if trial.fault:
            typer.echo(f"{trial.experiment} did not finish: {trial.fault}", err=True)
    if not (best := tuning.best.changes):
        print("No other settings did better, so params.yaml stays as it is.")
        return
    write_settings(root, run, entry, as_keys(entry, best))
    print(f"runs.{run} now has {', '.join(f'{key}: {value}' for key, value in best.items())}.")
    print("Next: dvc repro, which takes that model from the cache and scores it on test.")
