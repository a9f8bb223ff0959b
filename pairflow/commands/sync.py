"""The command that brings a dataset up to date with its sheet, query or address."""

from itertools import takewhile
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pairflow.commands.layout import Public, Query, reads_table
from pairflow.commands.output import AsJson, print_json, shortened
from pipeline.core.errors import UserError
from pipeline.core.progress import say

if TYPE_CHECKING:
    from pairflow.datasets.sync import SyncReport
    from pipeline.readers.table.params import Layout

app = typer.Typer()

_SHOWN = 20


@app.command()
@reads_table()
def sync(
    layout: "Layout",
    name: str,
    file: Annotated[
        str | None, typer.Argument(help="Or an address. Without it, NAME's feeds are read again.")
    ] = None,
    query: Query = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Take the sheet's side in every doubt.")
    ] = False,
    public: Public = None,
    as_json: AsJson = False,
    night_after: Annotated[str | None, typer.Option(hidden=True, metavar="COMMIT")] = None,
) -> None:
    """Take up what has changed in your own sheet. Other changes to the dataset stay."""
    from pairflow.datasets.feeds.addresses import is_address
    from pairflow.datasets.feeds.recording import feed_entry, feeds_of, record_feed
    from pairflow.datasets.feeds.refreshing import refresh, sync_file
    from pairflow.datasets.feeds.snapshots import as_file
    from pairflow.datasets.sync import SyncOptions, SyncReport
    from pairflow.projects.project import project_root

    root, options = project_root(), SyncOptions(layout, dry_run, force, public or ())
    appended = None
    if file is None:
        if query:
            raise UserError("--query goes with a database's address, such as sqlite:///FILE.")
        done = refresh(root, name, options, night_after)
        report = done.synced or SyncReport()
        if done.appended:
            appended = sum(outcome.new + outcome.traffic for outcome in done.appended)
    else:
        with as_file(root, file, query) as path:
            report = sync_file(root, name, path, options)
        if not is_address(file) and any(not feed.append for feed in feeds_of(root, name)):
            say(f"warning: the next night reads datasets.{name}.feeds in place of this file.")
        elif is_address(file) and not dry_run:
            record_feed(root, name, file, feed_entry(file, query))
    if as_json:
        return print_json(vars(report) | ({} if appended is None else {"appended": appended}))
    counts = [f"{len(rows):,} {kind}" for kind, rows in vars(report).items()]
    print(", ".join([*counts, *([] if appended is None else [f"{appended:,} appended"])]) + ".")
    if night_after is None:  # a night's log leaves the machine, so it gets no text
        _list_changes(name, report, dry_run)
        print("Nothing was changed." if dry_run else "Next: dvc repro")
    return None


def _list_changes(name: str, report: "SyncReport", dry_run: bool) -> None:
    for kind, rows in vars(report).items():
        for row in rows[:_SHOWN]:
            print(f"  {kind} {_of_entry(row) if 'id' in row else _of_pair(row)}")
    if any(len(rows) > _SHOWN for rows in vars(report).values()):
        print("--json lists all.")
    if report.removed and "id" in report.removed[0] and not dry_run:
        print(f"`pairflow entry restore {name} ID` brings a removed entry back.")


def _of_pair(row: dict[str, Any]) -> str:
    labels = [side["label"] for side in (row.get("before"), row) if side]
    texts = f"{shortened(row['left'])} | {shortened(row['right'])}"
    return f"{texts}: {' → '.join(map(shortened, labels))}"


def _of_entry(row: dict[str, Any]) -> str:
    return f"{shortened(row['id'])}: {_change_of(row)}"


def _change_of(row: dict[str, Any]) -> str:
    if "before" not in row:
        return shortened(row["answer"]) + (
            f", merged into {row['into']}" if row.get("into") else ""
        )
    said, before = [], row["before"]
    if "answer" in before:
        same = takewhile(
            lambda both: both[0] == both[1], zip(before["answer"], row["answer"], strict=False)
        )
        start = max(0, len([*same]) - 40)
        said.append(
            " → ".join(
                "…" * bool(start) + shortened(side["answer"][start:]) for side in (before, row)
            )
        )
    if "id" in before:
        said.append(f"its id was {shortened(before['id'])}")
    if "fields" in before:
        keys = {**before["fields"], **row["fields"]}
        said.append(
            ", ".join(shortened(k) for k in keys if before["fields"].get(k) != row["fields"].get(k))
        )
    if "questions" in before:
        was, now = ({*side["questions"]} for side in (before, row))
        said.append(f"questions: {len(now - was):,} more, {len(was - now):,} fewer")
    return "; ".join(said)
