"""Commands that set a project up and show its state."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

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

    root = project_root()
    if fix:
        changes, graph = Draft(root).fix()
        print(*(f"{line}.\n" for line in changes), sep="", end="")
    else:
        graph = check(root)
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
