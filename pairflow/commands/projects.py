"""Commands that set a project up and show its state."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pairflow.commands.output import print_table
from pipeline.core.errors import UserError

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[str, typer.Option(help="sample, laptop, tables or paper.")] = "sample",
) -> None:
    """Make a new project, with a first commit."""
    from pairflow.project import create

    create(folder, preset)
    print(f"Made a project with the {preset} preset. Next:")
    print(f"  cd {shlex.quote(str(folder))} && dvc repro")


@app.command()
def use(
    preset: str,
    force: Annotated[
        bool, typer.Option("--force", help="Save an edited params.yaml aside.")
    ] = False,
) -> None:
    """Switch params.yaml to a preset."""
    from pairflow.project import project_root, use_preset

    if backup := use_preset(project_root(), preset, force):
        print(f"Your edits are kept: `pairflow use {backup.stem}` brings them back.")
    prune()
    print(f"params.yaml is now the {preset} preset. Run `dvc repro`.")


@app.command()
def prune() -> None:
    """Remove the files of runs that params.yaml no longer has."""
    from lineage import leftovers
    from pairflow.project import project_root

    removed, kept = leftovers.prune(project_root())
    if removed:
        print(f"Removed {len(removed)} outputs of former stages. DVC's cache still holds them.")
    for path in kept:
        print(f"Left {path}, which DVC could not bring back. Move it, or delete it yourself.")


@app.command()
def check() -> None:
    """Validate all of params.yaml."""
    from pairflow.project import project_root
    from pipeline.check import check
    from pipeline.core.params import read_yaml

    root = project_root()
    print(f"params.yaml is valid: {len(check(read_yaml(root / 'params.yaml'), root))} stages.")


@app.command()
def scores() -> None:
    """Print each run's test scores, and the report's path."""
    from lineage.results import HEADLINE, run_scores
    from pairflow.project import project_root

    root = project_root()
    rows = [["run", *HEADLINE]]
    for run, metrics in run_scores(root).items():
        test = metrics["test"] if metrics else {}
        rows.append([run, *(f"{test[name]:.4f}" if name in test else "-" for name in HEADLINE)])
    print_table(rows)
    report = root / "reports" / "index.html"
    print(f"\nReport: {report}" if report.exists() else "\nNo report yet. Run `dvc repro`.")


@app.command()
def publish(name: Annotated[str, typer.Argument(help="Usually the preset's.")]) -> None:
    """Add the up-to-date runs' scores to results/NAME.json."""
    from lineage.results import publish
    from pairflow.project import project_root

    print(f"Wrote {publish(project_root(), name)}.")


@app.command()
def verify(
    name: Annotated[str | None, typer.Argument(help="A file of results/; else all.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="For every score, as a fraction.")
    ] = None,
) -> None:
    """Compare the test scores with the published ones. Exits 1 if one is too far off."""
    from lineage.verify import verify
    from pairflow.project import project_root

    comparisons, passed_over = verify(project_root(), name, tolerance)
    rows = [["run", "results", "score", "here", "published", "tolerance", ""]]
    for item in comparisons:
        figures = (f"{value:.4f}" for value in (item.ours, item.published, item.tolerance))
        rows.append([item.run, item.results, item.score, *figures, "ok" if item.holds else "OFF"])
    if comparisons:
        print_table(rows)
    for run, reason in passed_over.items():
        print(f"{run} is not compared: {reason}.")
    if not comparisons:
        raise UserError("Nothing to compare. Run a preset that results/ has a file for, unedited.")
    raise typer.Exit(0 if all(item.holds for item in comparisons) else 1)
