"""Commands that say where a result came from, and check it."""

import os
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairflow.commands.output import AsJson, RowsFile, print_json, print_table
from pipeline.core.errors import UserError

if TYPE_CHECKING:
    from lineage.recorded import Recorded

app = typer.Typer()


class Form(StrEnum):
    tree = "tree"
    json = "json"
    mermaid = "mermaid"
    prov = "prov"
    openlineage = "openlineage"


@app.command()
def lineage(
    path: Path,
    rev: Annotated[
        str | None, typer.Option(help="A commit, DVC experiment, version, or `production`.")
    ] = None,
    row: Annotated[int | None, typer.Option(help="Trace this one row to its source line.")] = None,
    entry: Annotated[
        str | None, typer.Option(metavar="ID", help="Trace this entry of the FAQ that PATH names.")
    ] = None,
    run: Annotated[str | None, typer.Option(help="Trace its score in the results at PATH.")] = None,
    form: Annotated[
        Form, typer.Option("--format", help="prov is W3C PROV-JSON; openlineage is run events.")
    ] = Form.tree,
    as_json: AsJson = False,
) -> None:
    """Show everything behind an artifact or a published score."""
    from lineage import render
    from lineage.releases import recorded_at
    from lineage.trace import trace
    from pairflow.projects.project import project_root

    root, form = project_root(), Form.json if as_json else form
    inside = Path(os.path.relpath(path.parent.resolve() / path.name, root)).as_posix()
    if run or (path.suffix == ".json" and inside.startswith(("results/", "pairflow/reference/"))):
        from lineage.published import Published
        from lineage.results import scores_path

        if not run or rev:
            raise UserError("A published score is traced with --run RUN, and without --rev.")
        recorded, inside = Published(root).record_behind(inside, run), scores_path(run)
    else:
        run = Path(inside).parts[1] if Path(inside).parent.parent.name == "runs" else None
        if entry is not None:
            run = Path(inside).parts[1] if inside.startswith("runs/") else path.name
        recorded = recorded_at(root, run, rev)
    if row is not None or entry is not None:
        return _print_origin(recorded, inside, run or "", row or 0, entry, form)
    ancestry = trace(recorded.snapshot, inside)
    if form == Form.json:
        return print_json(ancestry)
    if form == Form.tree:
        from rich.console import Console

        Console(width=None if Console().is_terminal else 10_000).print(render.as_tree(ancestry))
    elif form == Form.openlineage:
        from lineage.events import as_events

        print("\n".join(as_events(recorded, ancestry["stages"])))
    else:
        print(render.as_mermaid(ancestry) if form == Form.mermaid else render.as_prov(ancestry))
    for doubt in ancestry["doubts"]:
        typer.echo(f"warning: {doubt}.", err=True)
    return None


def _print_origin(
    recorded: "Recorded", path: str, run: str, row: int, entry: str | None, form: Form
) -> None:
    """Traces one row, or else one entry of a FAQ, to its source lines."""
    from lineage.entries import trace_entry
    from lineage.kinds.faq import FaqRun
    from lineage.kinds.find import find_run, require_kind
    from lineage.rows import trace_row
    from pipeline.learning.differences import flattened

    if form not in (Form.tree, Form.json):
        raise UserError("--row and --entry print as a tree or as JSON.")
    if entry is not None:
        faq = require_kind(find_run(run, recorded), FaqRun, "{} is no FAQ. Use --row.")
        origin = trace_entry(faq, entry)
    else:
        origin = trace_row(recorded, path, row)
    if form == Form.json:
        return print_json(origin)
    questions = origin.pop("questions", ())
    lines = [f"{key}: {value!r}" for key, value in flattened(origin)]
    for question in questions:
        place = "{file!r}, line {line}".format(**question["source"])
        lines.append(f"question: {question['text']!r} ({question['split']}; {place})")
    return print("\n".join(lines))


@app.command()
def diff(
    old: Annotated[str, typer.Argument(metavar="REV")],
    new: Annotated[str | None, typer.Argument(metavar="[REV]", help="Else the workspace.")] = None,
    as_json: AsJson = False,
    rows: RowsFile = None,
) -> None:
    """Say why the results of two commits, versions or experiments differ."""
    from lineage.diff import dataset_changes, diff
    from lineage.diff_text import describe
    from lineage.freshness import is_stale
    from lineage.releases import recorded_at
    from pairflow.datasets.export import export_changes, require_new
    from pairflow.projects.project import project_root

    root, target = project_root(), rows and require_new(rows)
    earlier, now = recorded_at(root, None, old), recorded_at(root, None, new)
    changes, later = diff(earlier, now), now.snapshot
    if target:
        export_changes(now, dataset_changes(earlier.snapshot, later), target)
    print_json(changes) if as_json else print("\n".join(describe(changes)))
    if new is None and any(is_stale(later, name) for name in later.records):
        typer.echo("warning: the workspace has changes that have not been run.", err=True)


@app.command()
def report(
    since: Annotated[
        str | None,
        typer.Option(
            metavar="REV", help="Compare with this. Else production, or the model before."
        ),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The service's log, for the week's questions."),
    ] = None,
) -> None:
    """Write the report with its history: scores by commit, promotions, fixed and broken rows."""
    from pairflow.projects.project import project_root
    from pairflow.releases.weekly import write_weekly

    print(f"Wrote {write_weekly(project_root(), since, log)}.")


@app.command(context_settings={"ignore_unknown_options": True})
def experiments(
    options: Annotated[
        list[str] | None, typer.Argument(metavar="[OPTION]...", help="Those of `dvc exp show`.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_markdown: Annotated[bool, typer.Option("--md", help="Print a Markdown table.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show DVC's experiments: what differs, and then the headline score with its interval."""
    from lineage.experiments import experiments
    from pairflow.datasets.spreadsheet import write_rows
    from pairflow.projects.project import project_root
    from pairflow.releases.score_tables import experiment_table
    from pipeline.stages.report import pages

    rows = experiments(project_root(), options or [])
    head, *body = table = experiment_table(rows)
    if as_json:
        print_json(rows)
    elif as_csv:
        write_rows([[dict(zip(head, cells, strict=True)) for cells in body]], sys.stdout, "csv")
    elif as_markdown:
        for cells in (head, ["---"] * len(head), *body):
            print(f"| {' | '.join(map(pages.as_markdown, cells))} |")
    else:
        print_table(table)


@app.command()
def audit(
    replay: Annotated[
        list[str] | None, typer.Option(metavar="STAGE", help="Also rerun it aside, and compare.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on a warning too.")] = False,
    signers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Require signatures by git's allowed signers in FILE."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the outputs, the cache, the receipts and every score. Exits 1 on a finding."""
    from lineage.audit import audit
    from pairflow.projects.project import project_root

    result = audit(project_root(), replay or [], signers)
    print_json(asdict(result)) if as_json else print(result)
    raise typer.Exit(1 if result.findings or (strict and result.warnings) else 0)
