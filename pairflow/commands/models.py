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
from pipeline.core.errors import UserError

if TYPE_CHECKING:
    from pipeline.readers.table.params import Layout

app = typer.Typer()

_SHOWN = "accuracy precision recall f1 macro_f1 weighted_f1 auc map p_at_1 mrr hit_at_10 "
_SHOWN += "answered share out_of_scope_recall decisions_right calibration_error"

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

    from lineage.kinds.find import require_kind
    from lineage.kinds.pairs import PairRun
    from pairflow.datasets.spreadsheet import write_rows
    from pairflow.releases.finding import chosen_cut, find_model
    from pipeline.serving.answers import answers
    from pipeline.serving.language import ForeignTextWarning

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    model = require_kind(find_model(run, rev), PairRun)
    cut = chosen_cut(model, threshold, precision, seed)
    quietly = warnings.catch_warnings(action="ignore", category=ForeignTextWarning)
    with model.predictor(seed, cast(Any, device.value), cut) as predictor, quietly:
        kept = read.other_cells if keep else None
        write_rows(answers(predictor, read.records, rank or bool(top), top, kept), sys.stdout, form)
    if predictor.new_words:
        typer.echo(f"Words that are new to this run: {len(predictor.new_words):,}.", err=True)
    if count := predictor.foreign_texts:
        code = predictor.saved.segmentation["language"]
        language = {"en": "English", "zh": "Chinese"}.get(code, repr(code))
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
    from pairflow.releases.evaluation import evaluate_file
    from pairflow.releases.finding import find_model
    from pairflow.releases.score_tables import figure

    scores = evaluate_file(find_model(model, rev), file, layout, seed, cast(Any, device.value))
    for sentence in scores.get("warnings", []):
        typer.echo(f"warning: {sentence}", err=True)
    if as_json:
        return print_json(scores)
    rows = [["score", f"{scores['rows']:,} rows", "95% interval"]]
    for name in (name for name in _SHOWN.split() if scores.get(name) is not None):
        ends = scores.get("intervals", {}).get(name, ())
        title = "unanswerable" if name == "share" else name
        rows.append([title, f"{scores[name]:.4f}", " to ".join(f"{end:.4f}" for end in ends)])
    for name, value in scores.get("at_threshold", {}).items():
        rows.append([name if name == "threshold" else f"{name} at it", figure(value), ""])
    return print_table(rows)


@app.command()
def threshold(
    run: str,
    precision: Precision = None,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="The cut itself.")] = None,
    rev: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Pick, on dev, the cut for a wanted precision, and show what it gives on test."""
    from pairflow.releases.finding import chosen_cut, find_model
    from pairflow.releases.score_tables import figure
    from pairflow.releases.threshold import at_cut, keep_cut

    if (precision is None) == (threshold is None):
        raise UserError("Give either --precision, such as 0.9, or --threshold.")
    key, value = ("precision", precision) if threshold is None else ("threshold", threshold)
    model = find_model(run, rev)
    tried = at_cut(model, chosen_cut(model, threshold, precision) or 0)
    if kept := model.KEPT_CUT and not rev:
        keep_cut(model, key, value or 0)
    if as_json:
        return print_json(tried)
    print(f"Threshold: {tried['threshold']:.6f}")
    names = ("precision", "recall")
    rows = [[split, *(figure(tried[split][name]) for name in names)] for split in ("dev", "test")]
    print_table([["split", *names], *rows])
    if tried["basis"]:
        print(tried["basis"])
    if not kept:
        who = "`export` uses" if model.KEPT_CUT else "`predict` and `export` use"
        print(f"{who} it when given --{key} {value:g}.")
    return None


@app.command()
def suspects(
    dataset: str,
    top: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the rows whose labels are most likely wrong, the likeliest first."""
    from pairflow.datasets.suspects import find_suspects
    from pairflow.projects.project import project_root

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
    """Write a run or a dataset as a folder; or a dataset as .parquet, .jsonl or .csv."""
    from lineage.releases import recorded_at
    from pairflow.datasets.export import TABLE_SUFFIXES, export_dataset
    from pairflow.projects.project import project_root
    from pairflow.releases.export import export_run
    from pipeline.core.params import read_yaml

    params = read_yaml(project_root() / "params.yaml")
    is_dataset = name in {*params["datasets"], *params["three_class"]} - {*params["runs"]}
    if is_dataset or target.suffix.lower() in TABLE_SUFFIXES:
        if threshold is not None or precision is not None or int8:
            raise UserError("--threshold, --precision and --int8 go with a run.")
        export_dataset(recorded_at(project_root(), None, rev), name, target)
        print(f"Wrote {target}.")
    else:
        use = export_run(project_root(), name, target, rev, threshold, precision, int8).USE
        print(f"Wrote {target}. Use it with: pairflow {use.format(shlex.quote(str(target)))}")
