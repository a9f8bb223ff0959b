"""Commands that say where a result came from, and check it."""

import os
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pairflow.commands.output import AsJson, print_json
from pipeline.core.errors import UserError

app = typer.Typer()


class Form(StrEnum):
    tree = "tree"
    json = "json"
    mermaid = "mermaid"
    prov = "prov"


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
    form: Annotated[Form, typer.Option("--format", help="prov is W3C PROV-JSON.")] = Form.tree,
    as_json: AsJson = False,
) -> None:
    """Show everything behind an artifact."""
    from lineage import render
    from lineage.releases import recorded_at
    from lineage.trace import trace
    from pairflow.projects.project import project_root

    root = project_root()
    inside = Path(os.path.relpath(path.parent.resolve() / path.name, root)).as_posix()
    run = Path(inside).parts[1] if Path(inside).parent.parent.name == "runs" else None
    if entry is not None:
        run = Path(inside).parts[1] if inside.startswith("runs/") else path.name
    recorded = recorded_at(root, run, rev)
    form = Form.json if as_json else form
    if row is not None or entry is not None:
        from lineage.entries import trace_entry
        from lineage.kinds.faq import FaqRun
        from lineage.kinds.find import find_run, require_kind
        from lineage.rows import trace_row

        if form not in (Form.tree, Form.json):
            raise UserError("--row and --entry print as a tree or as JSON.")
        if entry is not None:
            faq = require_kind(find_run(run or "", recorded), FaqRun, "{} is no FAQ. Use --row.")
            found = trace_entry(faq, entry)
        else:
            found = trace_row(recorded, inside, row or 0)
        if form == Form.json:
            return print_json(found)
        asked = found.pop("questions", ())
        lines = [f"{key}: {value!r}" for key, value in render.flattened(found)]
        for one in asked:
            place = "{file!r}, line {line}".format(**one["source"])
            lines.append(f"question: {one['text']!r} ({one['split']}; {place})")
        return print("\n".join(lines))
    found = trace(recorded.snapshot, inside)
    if form == Form.json:
        return print_json(found)
    if form == Form.tree:
        from rich.console import Console

        console = Console()
        Console(width=None if console.is_terminal else 10_000).print(render.as_tree(found))
    else:
        print(render.as_mermaid(found) if form == Form.mermaid else render.as_prov(found))
    for doubt in found["doubts"]:
        typer.echo(f"warning: {doubt}.", err=True)
    return None


@app.command()
def diff(
    old: Annotated[str, typer.Argument(metavar="REV")],
    new: Annotated[str | None, typer.Argument(metavar="[REV]", help="Else the workspace.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say why the results of two commits, versions or experiments differ."""
    from lineage.audit import staleness
    from lineage.diff import diff
    from lineage.diff_text import describe
    from lineage.releases import recorded_at
    from pairflow.projects.project import project_root

    root = project_root()
    found = diff(recorded_at(root, None, old), now := recorded_at(root, None, new))
    later = now.snapshot
    print_json(found) if as_json else print("\n".join(describe(found)))
    if new is None and any(any(staleness(later, name)) for name in later.records):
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
) -> None:
    """Show DVC's experiments, with the headline scores and the params that differ."""
    import subprocess

    from lineage.experiments import show_command
    from pairflow.projects.project import project_root

    root = project_root()
    raise typer.Exit(subprocess.run(show_command(root, options or []), cwd=root).returncode)


@app.command()
def audit(
    replay: Annotated[
        list[str] | None, typer.Option(metavar="STAGE", help="Also rerun it aside, and compare.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Verify the outputs, the cache, dvc.lock and the receipts. Exits 1 on a finding."""
    from lineage.audit import audit
    from pairflow.projects.project import project_root

    result = audit(project_root(), replay or [])
    print_json(asdict(result)) if as_json else print(result)
    raise typer.Exit(1 if result.findings else 0)
