"""Commands that bring a user's data in."""

from contextlib import ExitStack, nullcontext
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from pairflow.commands.layout import Public, Query, reads_table
from pairflow.commands.output import AsJson, print_json
from pairflow.launcher import find_project

if TYPE_CHECKING:
    from pipeline.readers.table.params import Layout

app = typer.Typer()

Task = StrEnum("Task", ["pairs", "qa", "faq"])
Store = StrEnum("Store", ["git", "dvc"])
Split = StrEnum("Split", ["train", "dev", "test"])
_SHOWN = 5


@app.command()
@reads_table()
def add(
    layout: "Layout",
    name: str,
    task: Annotated[
        Task, typer.Option(help="Question pairs, answers to judge, or a FAQ to answer from.")
    ],
    train: Annotated[str, typer.Option(metavar="FILE|ADDRESS")],
    dev: Annotated[str | None, typer.Option(metavar="FILE", help="Else a tenth of train.")] = None,
    test: Annotated[str | None, typer.Option(metavar="FILE", help="Else a tenth of train.")] = None,
    query: Query = None,
    model: Annotated[
        list[str] | None,
        typer.Option(help="Repeat it. Else esim, and bi_encoder if that is quick."),
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(help="A hub model, for a FAQ, bi_encoder or cross_encoder.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Such as de. Else it is detected.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Of the splits cut from train. Else 1.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="An earlier NAME and its runs.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="With --replace: drop its appended rows and its cut.")
    ] = False,
    only: Annotated[bool, typer.Option("--only", help="Drop the preset's data and runs.")] = False,
    store: Annotated[
        Store | None, typer.Option(help="What keeps the files. Else git, or DVC if they are large.")
    ] = None,
    answers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A FAQ's answers that have no question.")
    ] = None,
    unanswerable: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Questions that a FAQ should decline.")
    ] = None,
    public: Public = None,
    licence: Annotated[
        str | None,
        typer.Option("--licence", "--license", help="Such as cc-by-4.0, or proprietary."),
    ] = None,
) -> None:
    """Add your own data to the project, with the runs NAME-MODEL."""
    from pairflow.commands.projects import prune
    from pairflow.datasets.add import Request, add
    from pairflow.datasets.feeds.addresses import is_address
    from pairflow.datasets.feeds.recording import feed_entry, say_recorded
    from pairflow.datasets.feeds.snapshots import as_file
    from pairflow.projects.project import project_root
    from pairflow.projects.wiring.lock import editing

    root, kind, kept_by = project_root(), cast(Any, task.value), cast(Any, store and store.value)
    others = {"dev": dev, "test": test, "answers": answers, "unanswerable": unanswerable}
    with ExitStack() as stack:
        files = {"train": stack.enter_context(as_file(root, train, query))}
        files |= {r: stack.enter_context(as_file(root, str(f))) for r, f in others.items() if f}
        request = Request(
            name,
            kind,
            files,
            layout,
            model or [],
            language,
            encoder,
            seed,
            replace,
            only,
            kept_by,
            fresh,
            public or (),
            licence,
            feed_entry(train, query) if is_address(train) else None,
        )
        with editing(root):
            runs = add(root, request)
            if replace or only:
                prune()
    if request.feed:
        say_recorded(name, train)
    print(f"Added {name}, with the run{'s' * (len(runs) > 1)} {', '.join(runs)}. Next: dvc repro")
    if runs[1:]:
        print("Then `pairflow scores` and the report name the best of them on dev.")


@app.command()
@reads_table()
def append(
    layout: "Layout",
    name: str,
    file: Annotated[
        str | None,
        typer.Argument(help="Or an address. Without it, the present rows' splits are recorded."),
    ] = None,
    query: Query = None,
    split: Annotated[
        Split, typer.Option(help="dev or test, if it was given a file.")
    ] = Split.train,
    traffic: Annotated[
        bool, typer.Option("--traffic", help="A FAQ's real questions, labelled, as they came.")
    ] = False,
    unanswerable: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Questions that a FAQ should decline.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add new rows to a dataset of yours. Its old rows keep their splits."""
    from pairflow.datasets.append import Batch, append
    from pairflow.datasets.feeds.addresses import is_address
    from pairflow.datasets.feeds.recording import feed_entry, record_feed
    from pairflow.datasets.feeds.snapshots import as_file
    from pairflow.projects.project import project_root

    root = project_root()
    with as_file(root, file or "", query) if file or query else nullcontext() as path:
        done = append(root, name, Batch(path, layout, split.value, traffic, unanswerable))
    if file and is_address(file):
        job = "traffic" if traffic else split.value
        record_feed(root, name, file, feed_entry(file, query, append=job, layout=layout))
    if as_json:
        return print_json(vars(done))
    if traffic and not done.traffic:
        return print("These questions were appended before, so none is added.")
    if traffic:
        counts = f"{done.traffic:,} real questions, {done.unanswerable:,} of them unanswerable"
        if done.repeated or done.relabelled:
            print(f"{done.repeated:,} were there already, and {done.relabelled:,} get a new label.")
        return print(f"{counts}, are in {done.file}. Next: dvc repro")
    if unanswerable or done.unanswerable:
        print(f"{done.unanswerable:,} new unanswerable questions. Next: dvc repro")
    if unanswerable and file is None:
        return None
    if file is None:
        return print(f"Every row of {name} will keep the split that it has.")
    print(
        f"{done.new:,} new, {done.repeated:,} repeated, {len(done.contradicting):,} contradicting."
    )
    for row in done.contradicting[: 4 * _SHOWN]:
        earlier, faq = row["earlier"], row["label"] == row["right"]
        what = "has the answer" if faq else f"| {row['right'][:40]!r} is"
        place = (
            f"{earlier['file']}, line {earlier['line']}"
            if earlier["file"]
            else "a retired or other entry"
        )
        print(
            f"  line {row['line']}: {row['left'][:40]!r} {what} {row['label'][:40]!r}, but "
            f"{earlier['label'][:40]!r} in {place}"
            + (f" ({earlier['id']})" if "id" in earlier else "")
        )
    if done.contradicting:
        faq = "id" in done.contradicting[0]["earlier"]
        fix = f"run `pairflow entry edit {name} ID --answer TEXT`" if faq else "edit its line"
        print(f"Those are not added; --json lists all. Where the old row is wrong, {fix}.")
    for row in done.corrected[: 4 * _SHOWN]:
        print(f"  corrected {row['id']}: {row['before'][:70]!r} is now {row['answer'][:70]!r}")
    if done.corrected:
        print(f"Answers corrected: {len(done.corrected):,}. Next: dvc repro")
    if done.new:
        shares = ", ".join(f"{n:,} to {part}" for part, n in sorted(done.splits.items()))
        print(f"The new rows are in {done.file}: {shares}. Next: dvc repro")
    return None


@app.command()
@reads_table()
def inspect(
    layout: "Layout",
    file: Annotated[str, typer.Argument(help="Or an address.")],
    query: Query = None,
    as_json: AsJson = False,
    task: Annotated[Task | None, typer.Option(help="Read it as `add` would for this.")] = None,
) -> None:
    """Show how a file is read."""
    from pairflow.datasets.feeds.snapshots import as_file
    from pairflow.datasets.inspection import listed, summary
    from pipeline.readers.store.folder import read_splits

    with (
        TemporaryDirectory() as scratch,
        as_file(find_project() or Path(scratch), file, query) as path,
    ):
        sheets = read_splits({"train": path}, layout, task and task.value)
    if not as_json:
        return print("\n".join(summary(sheet, layout) for sheet in sheets.values()))
    rows = []
    for split, sheet in sheets.items():
        for line in (sheet.describe(), *(f"warning: {said}" for said in sheet.grid.warnings)):
            typer.echo(line, err=True)
        rows += [
            row | ({"split": split} if len(sheets) > 1 else {}) for row in listed(sheet, layout)
        ]
    return print_json(rows)
