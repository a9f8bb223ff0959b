"""Commands that answer questions from a FAQ."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pairflow.commands.layout import Encoding
from pairflow.commands.models import ModelName, Revision
from pairflow.commands.output import AsJson, print_json
from pipeline.core.errors import UserError

app = typer.Typer()

IndexPlace = StrEnum("IndexPlace", ["local", "server"])


@app.command()
def ask(
    model: ModelName,
    question: Annotated[str | None, typer.Argument()] = None,
    file: Annotated[Path | None, typer.Option(help="Questions, in one column.")] = None,
    top: Annotated[int, typer.Option(min=1, max=100, help="Answers to a question.")] = 3,
    where: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=VALUE", help="Only such entries. Repeat it.")
    ] = None,
    index: Annotated[
        IndexPlace | None, typer.Option(help="`server` is the one at PAIRFLOW_SEARCH_URL.")
    ] = None,
    encoding: Encoding = None,
    rev: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Answer a new question from a FAQ."""
    from lineage.kinds.faq import FaqRun
    from lineage.kinds.find import require_kind
    from pairflow.releases.finding import find_model
    from pipeline.core.progress import progress

    if bool(question and question.strip()) == (file is not None):
        raise UserError('Give either a question, as in `pairflow ask MODEL "…"`, or --file.')
    questions, wanted = [question or ""], dict[str, list[str]]()
    for name, equals, value in (condition.partition("=") for condition in where or ()):
        if not equals:
            raise UserError("--where takes a field and its value, as in `--where product=reader`.")
        wanted.setdefault(name, []).append(value)
    if file:
        from pipeline.readers.table.column import read_column
        from pipeline.readers.table.params import Layout

        questions = [cell.text for cell in read_column(file, Layout(encoding=encoding))]
    with require_kind(find_model(model, rev), FaqRun).asker(index and index.value) as asker:
        replies = asker.replies(questions, top, wanted)
        if as_json:
            return print_json(list(progress(replies, "asking", len(questions))))
        for reply in replies:
            _print_reply(reply, with_question=file is not None)
    return None


def _print_reply(reply: dict[str, Any], with_question: bool) -> None:
    if with_question:
        print(f"\n{_plain(reply['question'])}")
    if reply["truncated"]:
        print("The question is long, and the encoder read only a part of it.")
    if not reply["answers"]:
        print("No entry has those fields.")
    elif not reply["confident"]:
        print("Nothing fits well. The nearest answers:")
    for place, answer in enumerate(reply["answers"], 1):
        print(f"{place}. {_plain(answer['answer'])}")
        source = f"{answer['file']}, line {answer['line']}  id {answer['id']}"
        print(f"   {answer['score']:.2f}  {_plain(source)}")
        for name, value in (field for field in answer["fields"].items() if field[0] != "html"):
            print("  ", _plain(f"{name}: {value if isinstance(value, str) else ', '.join(value)}"))


def _plain(text: str) -> str:
    """A text must not steer the terminal."""
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines())
    return "\n   ".join(lines)


@app.command()
def calibrate(
    run: str,
    file: Annotated[Path, typer.Argument(help="Questions in one column, or a log's folder.")],
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Fit a FAQ's confidence to real questions that have no labels."""
    from lineage.kinds.faq import FaqRun
    from lineage.kinds.find import require_kind
    from pairflow.releases.calibration import MOST_QUESTIONS, keep_share, read_questions
    from pairflow.releases.finding import find_model
    from pairflow.releases.threshold import score_again
    from pipeline.features.faq.params import FEWEST_REAL_QUESTIONS
    from pipeline.readers.table.params import Layout

    model = require_kind(find_model(run), FaqRun)
    questions = read_questions(file, Layout(encoding=encoding))
    if (share := keep_share(model, questions)) is None:
        raise UserError(
            f"{file} has {len(questions)} questions, and it takes {FEWEST_REAL_QUESTIONS}. "
            "Give them as they came, with the repeats."
        )
    score_again(model)
    count = min(len(questions), MOST_QUESTIONS)
    if as_json:
        return print_json({"questions": count, "share": share})
    print(f"An estimated {share:.0%} of these {count:,} questions have no answer.")
    return print(f"The confidence now allows for that, by faqs.{model.name}.decline.share.")


@app.command()
def reindex(
    run: str,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Tune the encoder on the FAQ as it is now.")
    ] = False,
) -> None:
    """Take up a FAQ's edited or added rows, without training again."""
    from pairflow.datasets.reindex import reindex
    from pairflow.projects.project import project_root

    reindex(project_root(), run, retrain)
    print(f"{run} answers from its present sources. `dvc repro` brings the report up to date.")
