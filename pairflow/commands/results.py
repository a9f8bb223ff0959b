"""Commands that state a project's scores, publish them, and compare them with published ones."""

from pathlib import Path
from typing import Annotated

import typer

from pairflow.commands.output import print_table
from pipeline.core.errors import UserError

app = typer.Typer()


@app.command()
def scores() -> None:
    """Print each run's test and dev scores, and the report's path."""
    from lineage.results import run_scores
    from pairflow.projects.project import project_root
    from pairflow.releases.score_tables import best_on_dev, score_tables, with_baselines
    from pipeline.learning.untrained import untrained_beside

    scored = run_scores(root := project_root())
    beside = {run: untrained_beside(root, run.name) for run in scored}
    for rows in score_tables(with_baselines(scored, beside)):
        print_table(rows)
        print()
    for run, metrics in scored.items():
        if metrics and metrics.get("selection", {}).get("too_small"):
            print(f"{run.name}: {metrics['selection']['notes'][0]}")
        behind = untrained.caveats if (untrained := beside[run]) else []
        for sentence in [*run.caveats(), *behind]:
            print(f"warning: {run.name}: {sentence}")
    for dataset, best in best_on_dev(scored).items():
        print(f"Best on dev for {dataset}: {best}")
    if (report := root / "reports" / "index.html").exists():
        print(f"Report: {report}\nWith its history: pairflow report")
    else:
        print("No report yet. Run `dvc repro`.")


@app.command()
def publish(name: Annotated[str, typer.Argument(help="Usually the preset's.")]) -> None:
    """Add the up-to-date runs' scores to results/NAME.json."""
    from lineage.publishing import publish
    from pairflow.projects.project import project_root

    warn_of_libraries(root := project_root())
    print(f"Wrote {publish(root, name)}.")


@app.command()
def verify(
    name: Annotated[str | None, typer.Argument(help="Such as a preset's; else all.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="For every score, as a fraction.")
    ] = None,
) -> None:
    """Compare the test scores with the published ones. Exits 1 if one is too far off."""
    from lineage.verify import verify
    from pairflow.projects.project import project_root

    warn_of_libraries(root := project_root())
    comparisons, passed_over = verify(root, name, tolerance)
    rows = [["run", "results", "score", "here", "published", "tolerance", ""]]
    for item in comparisons:
        figures = (f"{value:.4f}" for value in (item.ours, item.published, item.tolerance))
        rows.append([item.run, item.results, item.score, *figures, "ok" if item.holds else "OFF"])
    if comparisons:
        print_table(rows)
    for run, reason in passed_over.items():
        print(f"{run} is not compared: {reason}.")
    if not comparisons:
        raise UserError("Nothing to compare. Run a preset that has reference results, unedited.")
    raise typer.Exit(0 if all(item.holds for item in comparisons) else 1)


def warn_of_libraries(root: Path) -> None:
    """Says where the installed libraries are not those that the recorded stages ran with."""
    from lineage.checks.receipts import changed_libraries
    from lineage.snapshot import Snapshot

    for finding in changed_libraries(snapshot := Snapshot(root), snapshot.records):
        typer.echo(f"warning: {finding}", err=True)
