"""Commands that set a project up and show its state."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pairflow.commands.output import print_table
from pipeline.core.errors import UserError

app = typer.Typer()

AtHand = Annotated[
    bool,
    typer.Option("--at-hand", help="Leave out what needs a corpus that is not on this machine."),
]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[
        str, typer.Option(help="sample, laptop, tables, distilled or paper.")
    ] = "sample",
    at_hand: AtHand = False,
) -> None:
    """Make a new project, with a first commit."""
    from pairflow.projects.project import create

    create(folder, preset, at_hand)
    if preset != "sample" and not at_hand:
        _name_downloads(folder)
    print(f"Made a project with the {preset} preset. Next:")
    print(f"  cd {shlex.quote(str(folder))} && dvc repro")


@app.command()
def use(
    preset: str,
    force: Annotated[
        bool, typer.Option("--force", help="Save an edited params.yaml aside.")
    ] = False,
    at_hand: AtHand = False,
) -> None:
    """Switch params.yaml to a preset."""
    from pairflow.projects.project import project_root, use_preset
    from pairflow.projects.wiring.lock import editing

    with editing(root := project_root()):
        if backup := use_preset(root, preset, force, at_hand):
            print(f"Your edits are kept: `pairflow use {backup.stem}` brings them back.")
        prune()
    if not at_hand:
        _name_downloads(root)
    print(f"params.yaml is now the {preset} preset. Run `dvc repro`.")


def _name_downloads(root: Path) -> None:
    from pairflow.projects.at_hand import folders_of, lacking_sources
    from pipeline.core.params import read_yaml

    lacking = lacking_sources(read_yaml(root / "params.yaml"))
    if folders := folders_of(path for paths in lacking.values() for path in paths):
        print(f"It will download {folders}. `--at-hand` leaves out what needs them.")


@app.command()
def prune() -> None:
    """Remove the files of runs that params.yaml no longer has."""
    from lineage import leftovers
    from pairflow.projects.project import project_root

    removed, kept = leftovers.prune(project_root())
    if removed:
        print(f"Removed {len(removed)} outputs of former stages. DVC's cache still holds them.")
    for path in kept:
        print(f"Left {path}, which DVC could not bring back. Move it, or delete it yourself.")


@app.command()
def check(
    fix: Annotated[
        bool, typer.Option("--fix", help="Write wiring.yaml, and each stage's code dependencies.")
    ] = False,
) -> None:
    """Validate all of params.yaml."""
    from pairflow.projects.project import project_root
    from pairflow.projects.wiring.draft import Draft
    from pipeline.check import check
    from pipeline.core.params import read_yaml

    root = project_root()
    if fix:
        changes, graph = Draft(root).fix()
        print(*(f"{line}.\n" for line in changes), sep="", end="")
    else:
        graph = check(read_yaml(root / "params.yaml"), root)
        if due := "; ".join(Draft(root).complete(models=False)):
            typer.echo(f"warning: `pairflow check --fix` has work to do ({due}).", err=True)
    print(f"params.yaml is valid: {len(graph)} stages.")


@app.command()
def add_run(
    dataset: str,
    model: Annotated[str, typer.Argument(metavar="MODEL_NAME", help="A file of models/.")],
    encoder: Annotated[
        str | None, typer.Option(help="A hub model, for bi_encoder or cross_encoder.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(metavar="RUN", help="Learn from it, as DATASET-MODEL_NAME-taught.")
    ] = None,
) -> None:
    """Add the run DATASET-MODEL_NAME, and the features that it reads."""
    from pairflow.projects.project import project_root
    from pairflow.projects.runs import add_run
    from pairflow.projects.wiring.lock import editing

    with editing(root := project_root()):
        print(f"Added the run {add_run(root, dataset, model, encoder, teacher)}. Next: dvc repro")


@app.command()
def remove(name: str) -> None:
    """Remove a run, or a dataset with its runs. Source files stay."""
    from pairflow.projects.project import project_root
    from pairflow.projects.runs import remove
    from pairflow.projects.wiring.lock import editing

    with editing(root := project_root()):
        print(f"Removed {', '.join(remove(root, name))} from params.yaml.")
        prune()
    if (root / "sources" / name).exists():
        print(f"Its source files stay in sources/{name}, since they may be the only copy.")


@app.command()
def scores() -> None:
    """Print each run's test and dev scores, and the report's path."""
    from lineage.results import run_scores
    from pairflow.projects.project import project_root
    from pairflow.releases.score_tables import best_on_dev, score_tables, with_baselines
    from pipeline.learning.caveats import stored_caveats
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
        for sentence in [*(stored_caveats(root, run.scoring) or ()), *behind]:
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
    from lineage.results import publish
    from pairflow.projects.project import project_root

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
    from pairflow.projects.project import project_root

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
