"""Commands that put a trained model to work, and take models and datasets out."""

import io
import shlex
import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from pairflow.commands.layout import reads_table
from pairflow.commands.output import AsJson, print_json, print_table

if TYPE_CHECKING:
    from pipeline.readers.table.params import Layout

app = typer.Typer()

_SHOWN = "accuracy precision recall f1 macro_f1 weighted_f1 auc map p_at_1 mrr hit_at_10"

Form = StrEnum("Form", ["csv", "jsonl"])
Device = StrEnum("Device", ["auto", "cpu", "cuda", "mps"])

ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="A run of this project, or an exported folder.")
]
Revision = Annotated[
    str | None, typer.Option("--rev", help="A git revision, a version, or `production`.")
]
Threshold = Annotated[
    float | None, typer.Option(min=0, max=1, help="Predict the last class from this probability.")
]
Precision = Annotated[
    float | None, typer.Option(min=0, max=1, help="Use the cut that gives this precision on dev.")
]


@app.command()
@reads_table(labelled=False)
def predict(
    layout: "Layout",
    run: ModelName,
    file: Path,
    rank: Annotated[bool, typer.Option("--rank", help="Order each question's candidates.")] = False,
    top: Annotated[int | None, typer.Option(min=1, help="Rank, and keep so many.")] = None,
    form: Annotated[Form, typer.Option("--format")] = Form.csv,
    seed: Annotated[int | None, typer.Option(help="Else the run's first.")] = None,
    device: Device = Device.auto,
    keep: Annotated[bool, typer.Option("--keep", help="Copy the file's other columns.")] = False,
    threshold: Threshold = None,
    precision: Precision = None,
    rev: Revision = None,
) -> None:
    """Score new pairs, as CSV on standard output."""
    from pipeline.readers.table.sheet import read_sheet

    read = read_sheet(file, layout)
    typer.echo(read.describe(), err=True)

    from pairflow.export import open_bundle, with_cut
    from pairflow.finding import find_run
    from pairflow.spreadsheet import write_rows
    from pipeline.serving.answers import answers
    from pipeline.serving.language import ForeignTextWarning
    from pipeline.serving.predictor import open_predictor

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    where: Any = device.value
    recorded = find_run(run, rev)
    bundle = with_cut(open_bundle(run, recorded), run, recorded, threshold, precision, seed)
    quietly = warnings.catch_warnings(action="ignore", category=ForeignTextWarning)
    with open_predictor(bundle, seed, where) as predictor, quietly:
        kept = read.other_cells if keep else None
        write_rows(answers(predictor, read.records, rank or bool(top), top, kept), sys.stdout, form)
    if predictor.new_words:
        typer.echo(f"Words that are new to this run: {len(predictor.new_words):,}.", err=True)
    if count := predictor.foreign_texts:
        language = {"en": "English", "zh": "Chinese"}[predictor.saved.segmentation["language"]]
        typer.echo(
            f"warning: this model learnt {language}, and {count:,} of the texts look like another "
            "language. Its scores do not hold for them.",
            err=True,
        )


@app.command()
@reads_table()
def evaluate(
    layout: "Layout",
    model: ModelName,
    file: Path,
    seed: Annotated[int | None, typer.Option(help="Else the mean over the run's seeds.")] = None,
    device: Device = Device.auto,
    rev: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a labelled file."""
    from pairflow.faq.models import is_faq, open_faq
    from pairflow.finding import find_run

    if is_faq(model, recorded := find_run(model, rev)):
        from pairflow.faq.scoring import score_file

        with open_faq(model, recorded) as asker:
            return _print_scores(score_file(asker, file, layout), as_json)

    from lineage.heldout import training_pairs
    from pairflow.export import open_bundle
    from pairflow.judging import evaluate_file

    bundle, where = open_bundle(model, recorded), cast(Any, device.value)
    known = training_pairs(recorded, model) if recorded and recorded.is_scored(model) else None
    return _print_scores(evaluate_file(bundle, file, layout, seed, where, known), as_json)


def _print_scores(found: dict[str, Any], as_json: bool) -> None:
    for sentence in found.get("warnings", []):
        typer.echo(f"warning: {sentence}", err=True)
    if as_json:
        return print_json(found)
    rows = [["score", f"{found['rows']:,} rows", "95% interval"]]
    for name in (name for name in _SHOWN.split() if found.get(name) is not None):
        ends = found.get("intervals", {}).get(name, ())
        rows.append([name, f"{found[name]:.4f}", " to ".join(f"{end:.4f}" for end in ends)])
    for name, value in found.get("at_threshold", {}).items():
        rows.append([name if name == "threshold" else f"{name} at it", _figure(value), ""])
    return print_table(rows)


@app.command()
def threshold(
    run: str,
    precision: Annotated[float, typer.Option(min=0, max=1, help="As a fraction, such as 0.9.")],
    rev: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Pick, on dev, the cut for a wanted precision, and show what it gives on test."""
    from lineage.releases import recorded_at
    from pairflow.faq import threshold as of_faq
    from pairflow.faq.models import is_faq
    from pairflow.project import project_root

    recorded = recorded_at(root := project_root(), run, rev)
    if not (faq := is_faq(run, recorded)):
        from pairflow.judging import find_threshold

        found = find_threshold(recorded, run, precision)
    elif rev:
        found = of_faq.find_threshold(recorded, run, precision)
    else:
        found = of_faq.set_threshold(root, run, precision)
    if as_json:
        return print_json(found)
    print(f"Threshold: {found['threshold']:.6f}")
    names = ("precision", "recall")
    rows = [[split, *(_figure(found[split][name]) for name in names)] for split in ("dev", "test")]
    print_table([["split", *names], *rows])
    if not faq or rev:
        who = "`export` uses" if faq else "`predict` and `export` use"
        print(f"{who} it when given --precision {precision:g}.")
    return None


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


@app.command()
def suspects(
    dataset: str,
    top: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the rows whose labels are most likely wrong, the likeliest first."""
    from pairflow.project import project_root
    from pairflow.suspects import find_suspects

    rows = find_suspects(project_root(), dataset, top)
    if as_json:
        return print_json(rows)
    for row in rows:
        print(f"{row['file']}, line {row['line']}: {row['label']!r}, perhaps {row['suggested']!r}")
        print(f"  {row['left'][:100]!r}\n  {row['right'][:100]!r}")
    return None if rows else print("The other rows speak against no label.")


@app.command()
def export(
    name: Annotated[str, typer.Argument(metavar="RUN|DATASET")],
    target: Annotated[Path, typer.Argument(metavar="DIR|FILE")],
    rev: Revision = None,
    threshold: Threshold = None,
    precision: Precision = None,
    int8: Annotated[
        bool, typer.Option("--int8", help="A cross-encoder in 8 bits: quicker on a CPU.")
    ] = False,
) -> None:
    """Write a run as a self-contained folder, or a dataset as .parquet, .jsonl or .csv."""
    from pairflow.export import TABLE_SUFFIXES, export_dataset, export_run
    from pairflow.faq.models import is_faq
    from pairflow.project import project_root

    if target.suffix.lower() in TABLE_SUFFIXES:
        export_dataset(project_root(), name, target, rev)
        print(f"Wrote {target}.")
    else:
        export_run(project_root(), name, target, rev, threshold, precision, int8)
        use = 'ask {} "a question"' if is_faq(str(target), None) else "predict {} FILE"
        print(f"Wrote {target}. Use it with: pairflow {use.format(shlex.quote(str(target)))}")
