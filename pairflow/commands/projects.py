"""Commands that set a project up and show its state."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pairflow.commands.output import print_table

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[str, typer.Option(help="sample, laptop or paper.")] = "sample",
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
    """Write the up-to-date runs' scores to results/NAME.json."""
    from lineage.results import publish
    from pairflow.project import project_root

    print(f"Wrote {publish(project_root(), name)}.")
