"""Commands that bring a user's data in, and take models and datasets out."""

import io
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pairflow.commands.output import AsJson, print_json
from pipeline.core.errors import UserError

if TYPE_CHECKING:
    from pipeline.ingest.table.params import Layout

app = typer.Typer()

Task = StrEnum("Task", ["pairs", "qa"])
Language = StrEnum("Language", ["zh", "en"])
Delimiters = StrEnum("Delimiters", ["comma", "semicolon", "tab", "pipe"])
Quoting = StrEnum("Quoting", ["csv", "text"])
Form = StrEnum("Form", ["csv", "jsonl"])
Device = StrEnum("Device", ["auto", "cpu", "cuda"])

Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="Its name, or number from 1.")]
Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="Or `none`.")]
Classes = Annotated[
    str | None, typer.Option(metavar="A,B,…", help="The labels in order; the positive one last.")
]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Else it is detected.")]
Encoding = Annotated[str | None, typer.Option(help="Such as big5. Else it is detected.")]
Delimiter = Annotated[Delimiters | None, typer.Option(help="Else it is detected.")]
Quotes = Annotated[Quoting | None, typer.Option(help="Whether quotes wrap cells, or are text.")]
SheetName = Annotated[str | None, typer.Option(help="Of a workbook with several.")]
_SHOWN = 5


def _layout(context: typer.Context, **settled: Any) -> "Layout":
    """From the command's own flags."""
    from pipeline.ingest.table.params import Layout

    flags = {name: context.params.get(name) for name in Layout.model_fields} | settled
    if flags["classes"] is not None:
        flags["classes"] = [n.strip() for n in flags["classes"].replace("，", ",").split(",")]
        if len(flags["classes"]) < 2 or not all(flags["classes"]):
            raise UserError("--classes takes two names or more, as in `--classes wrong,right`.")
    return Layout(**flags)


@app.command()
def add(
    context: typer.Context,
    name: str,
    task: Annotated[Task, typer.Option(help="Question pairs, or questions with answers.")],
    train: Annotated[Path, typer.Option(metavar="FILE")],
    dev: Annotated[Path | None, typer.Option(metavar="FILE", help="Else a tenth of train.")] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Else a tenth of train.")
    ] = None,
    model: Annotated[list[str] | None, typer.Option(help="Repeat it for more. Else esim.")] = None,
    encoder: Annotated[str | None, typer.Option(help="A hub model, for cross_encoder.")] = None,
    language: Annotated[Language | None, typer.Option(help="Else it is detected.")] = None,
    seed: Annotated[int, typer.Option(help="Of the splits that are cut from train.")] = 1,
    replace: Annotated[
        bool, typer.Option("--replace", help="An earlier NAME and its runs.")
    ] = False,
    only: Annotated[bool, typer.Option("--only", help="Drop the preset's data and runs.")] = False,
    left: Column = None,
    right: Column = None,
    label: Label = None,
    classes: Classes = None,
    header: Header = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    quotes: Quotes = None,
    sheet: SheetName = None,
) -> None:
    """Add your own data to the project, with the runs NAME-MODEL."""
    from pairflow.add import Request, add
    from pairflow.commands.projects import prune
    from pairflow.project import project_root

    files = {s: path for s, path in (("train", train), ("dev", dev), ("test", test)) if path}
    if len({path.resolve() for path in files.values()}) < len(files):
        raise UserError("One file is given for two splits. Give only --train, and it is split.")
    tongue: Any = language and language.value
    kind: Any = task.value
    request = Request(
        name, kind, files, _layout(context), model or [], tongue, encoder, seed, replace, only
    )
    runs = add(project_root(), request)
    if replace or only:
        prune()
    print(f"Added {name}, with the runs {', '.join(runs)}. Next: dvc repro")


@app.command()
def inspect(
    context: typer.Context,
    file: Path,
    as_json: AsJson = False,
    left: Column = None,
    right: Column = None,
    label: Label = None,
    classes: Classes = None,
    header: Header = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    quotes: Quotes = None,
    sheet: SheetName = None,
) -> None:
    """Show how a file is read."""
    from collections import Counter

    from pipeline.ingest.table.sheet import find_classes, read_sheet

    read = read_sheet(file, layout := _layout(context))
    found = find_classes([read], layout.classes)

    def shown(label: str | None) -> int | str | None:
        if label is None or found.names is None:
            return None if label is None else found.number[label]
        name = found.names[found.number[label]]
        return int(name) if name.removeprefix("-").isdecimal() else name

    rows = [{"left": r.left, "right": r.right, "label": shown(r.label)} for r in read.records]
    if as_json:
        typer.echo(read.describe(), err=True)
        return print_json(rows)
    print(f"{read.grid.file}: {len(rows):,} rows", *read.grid.notes, sep="\n  ")
    if read.labelled:
        counts = Counter(row["label"] for row in rows)
        print(f"  labels: {', '.join(f'{name!r} × {n:,}' for name, n in counts.most_common())}")
    for record, row in zip(read.records[:_SHOWN], rows, strict=False):
        print(f"{record.line}: {record.left[:60]!r} | {record.right[:60]!r} | {row['label']!r}")
    return None


@app.command()
def predict(
    context: typer.Context,
    run: Annotated[str, typer.Argument(help="A run of this project, or an exported folder.")],
    file: Path,
    rank: Annotated[bool, typer.Option("--rank", help="Order each question's candidates.")] = False,
    top: Annotated[int | None, typer.Option(min=1, help="Rank, and keep so many.")] = None,
    form: Annotated[Form, typer.Option("--format")] = Form.csv,
    seed: Annotated[int | None, typer.Option(help="Else the run's first.")] = None,
    device: Device = Device.auto,
    left: Column = None,
    right: Column = None,
    header: Header = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    quotes: Quotes = None,
    sheet: SheetName = None,
) -> None:
    """Score new pairs, as CSV on standard output."""
    from pipeline.ingest.table.sheet import read_sheet

    read = read_sheet(file, _layout(context, label="none"))
    typer.echo(read.describe(), err=True)

    from pairflow.export import find_bundle
    from pairflow.spreadsheet import write_rows
    from pipeline.inference.answers import answers
    from pipeline.inference.predictor import open_predictor

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    where: Any = device.value
    with open_predictor(find_bundle(run), seed, where) as predictor:
        write_rows(answers(predictor, read.records, rank or bool(top), top), sys.stdout, form)
    if predictor.new_words:
        typer.echo(f"Words that are new to this run: {len(predictor.new_words):,}.", err=True)


@app.command()
def export(
    name: Annotated[str, typer.Argument(metavar="RUN|DATASET")],
    target: Annotated[Path, typer.Argument(metavar="DIR|FILE")],
) -> None:
    """Write a run as a self-contained folder, or a dataset as .parquet, .jsonl or .csv."""
    from pairflow.export import TABLE_SUFFIXES, export_dataset, export_run
    from pairflow.project import project_root

    if target.suffix.lower() in TABLE_SUFFIXES:
        export_dataset(project_root(), name, target)
        print(f"Wrote {target}.")
    else:
        export_run(project_root(), name, target)
        print(f"Wrote {target}. Use it with: pairflow predict {shlex.quote(str(target))} FILE")
