"""The command that frees the disk."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def clean(
    keep: Annotated[int, typer.Option(min=1, help="How many of the latest results to keep.")] = 3,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much.")] = False,
) -> None:
    """Free the disk of old outputs. What is published, promoted or scheduled stays."""
    from filelock import FileLock

    from flows.processes import alone
    from lineage.cleaning import find_garbage
    from pairflow.projects.project import project_root
    from pairflow.projects.wiring.lock import editing

    root = project_root()
    # The second lock tells `editing` that the first is not held by a run in this folder.
    with alone(root), FileLock(root / ".pairflow" / "copied.lock"), editing(root):
        garbage = find_garbage(root, keep)
        if not dry_run:
            garbage.remove()
    verb = "Would remove" if dry_run else "Removed"
    print(f"{verb} {len(garbage.paths):,} files of old results, {garbage.size / 2**20:,.1f} MB.")
