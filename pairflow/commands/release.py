"""Commands about pairflow's own version. They run from the installed package."""

from typing import Annotated

import typer

from pairflow.launcher import find_project, installed_code, version_of
from pipeline.core.errors import UserError

app = typer.Typer()


def show_version(asked: bool) -> None:
    if asked:
        print(f"pairflow {version_of(installed_code())}")
        if root := find_project():
            print(f"project {version_of(root)}")
        raise typer.Exit


@app.command()
def upgrade(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change.")] = False,
    markers: Annotated[
        bool,
        typer.Option("--markers", help="Leave what conflicts in its files, to settle by hand."),
    ] = False,
) -> None:
    """Merge the installed release into the project, as one commit."""
    from lineage.published import Published
    from pairflow.datasets.migration import migrate, sets_to_stabilise
    from pairflow.projects.project import project_root
    from pairflow.projects.template import CHANGELOG, template_files
    from pairflow.projects.upgrade.merge import apply, plan, touched_stages
    from pipeline.core.declarations import read_graph

    planned, code = plan(root := project_root()), installed_code()
    if not planned.changed and not planned.conflicts:
        print("The project is up to date.")
        return
    print(f"From {version_of(root)} to {version_of(code)}:", end=" ")
    print(f"{len(planned.changed)} files change.")
    for path in planned.kept:
        print(f"{path} stays as you have it, so it lacks this release's changes.")
    for name, obstacle in sets_to_stabilise(root).items():
        print(
            f"{name} gets `stable: false`, so its splits go on sharing answers. {obstacle}"
            if obstacle
            else f"{name} gets `stable: true`: each split takes its wrong answers from its own "
            "rows. Its rows change once, so earlier scores on it do not compare with later ones."
        )
    stages = touched_stages(root, planned.changed)
    print(f"What is new, and any step that you must take: {template_files(code)[CHANGELOG]}")
    if planned.fault and (dry_run or not markers):
        raise UserError(
            f"{planned.fault} Nothing was changed. Pass --markers to settle them by hand."
        )
    if not dry_run:
        separate = Published(root).remove_reference_entries
        apply(root, planned, lambda folder: [*migrate(folder), *separate()], markers)
        remaining = read_graph(root)
        stages = [name for name in stages if name in remaining]
        print("Upgraded, in one commit. `git revert HEAD` takes it back.")
    print(f"Stages that will run again: {', '.join(stages) or 'none'}.")
