"""The commands that find where a text went, and remove it."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from pairflow.commands.output import AsJson, print_json

app = typer.Typer()


@app.command()
def uses(
    sought: Annotated[str, typer.Argument(metavar="TEXT|FILE", help="With -, read the text.")],
    as_json: AsJson = False,
) -> None:
    """List every dataset, run, version and export that holds a text or file, or learnt from it."""
    from lineage.snapshot import Snapshot
    from lineage.text_search import Needle
    from pairflow.privacy.objects import Objects, open_remotes
    from pairflow.privacy.uses import Uses, file_probe
    from pairflow.projects.project import project_root

    root, is_file = project_root(), os.path.isfile(sought)  # noqa: PTH113 (long texts)
    probe = file_probe(Path(sought)) if is_file else Needle(_text(sought)).is_in_stream
    with open_remotes(root) as remotes:
        summary = Uses(Objects(Snapshot(root), remotes), probe, whole_sources=is_file).summary()
    if as_json:
        print_json(summary)
        return
    for title, places in summary.items():
        if isinstance(places, dict):
            places = [f"{place}: {count:,}" for place, count in places.items() if count]
        _print_list(title, places)
    if not (
        summary["files"] or summary["git history"] or any(summary["objects holding it"].values())
    ):
        print("Nothing in this project holds it.")


@app.command()
def forget(
    text: Annotated[str, typer.Argument(help="With -, it is read from standard input.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    containing: Annotated[
        bool, typer.Option("--containing", help="Also remove longer texts that contain it.")
    ] = False,
) -> None:
    """Remove the rows with a text everywhere, train again, and keep them from coming back."""
    from filelock import FileLock

    from flows.processes import alone
    from pairflow.privacy import forgetting
    from pairflow.projects.project import project_root
    from pairflow.projects.wiring.lock import editing

    root, text = project_root(), _text(text)
    # The second lock tells `editing` that the first is not held by a run in this folder.
    with alone(root), FileLock(root / ".pairflow" / "copied.lock"), editing(root):
        outcome = forgetting.forget(root, text, containing, dry_run)
    _print_list("Would remove" if dry_run else "Removed", outcome.removed or ["nothing"])
    _print_list("Out of reach", outcome.remaining)
    _print_list("Next", outcome.next_steps)


def _text(argument: str) -> str:
    return (sys.stdin.read() if argument == "-" else argument).strip()


def _print_list(title: str, lines: list[str]) -> None:
    from pipeline.readers.table.labels import printable

    if lines:
        print(f"{title}:", *map(printable, lines), sep="\n  ")
