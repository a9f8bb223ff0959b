"""Commands that keep a FAQ's entries up to date."""

from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pairflow.commands.layout import Public, reads_table
from pairflow.commands.output import AsJson, print_json

if TYPE_CHECKING:
    from pipeline.readers.table.params import Layout

app = typer.Typer()
entry = typer.Typer(help="List a FAQ's entries, or change one.", no_args_is_help=True)
app.add_typer(entry, name="entry")

Id = Annotated[str, typer.Argument(metavar="ID")]
_SHOWN = 20
_NEXT = "Next: dvc repro, or `pairflow reindex RUN` to skip the training"


@entry.command("list")
def list_entries(
    name: str,
    retired: Annotated[bool, typer.Option("--retired", help="Those not served.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show each entry's id, answer, fields and questions."""
    from pairflow.datasets.faq import OpenFaq, faq_ingest
    from pairflow.projects.project import project_root

    faq = OpenFaq(root := project_root(), name, faq_ingest(root, name))
    rows = faq.retired() if retired else faq.listed()
    if as_json:
        return print_json(rows)
    for row in rows:
        print(f"{_short(row['id'])}  {_short(row['answer'])}")
        more = f" (and {len(row['questions']) - 1:,} more)" * (len(row["questions"]) > 1)
        print(*(f"    {_short(text)}{more}\n" for text in row["questions"][:1]), end="")
    return None


@entry.command()
def edit(name: str, own: Id, answer: Annotated[str, typer.Option(metavar="TEXT")]) -> None:
    """Give an entry another answer. Its id and its wordings stay."""
    _change(name, "edit", own, answer)
    print(f"{own} has its new answer. {_NEXT}")


@entry.command()
def retire(name: str, own: Id) -> None:
    """Stop serving an entry. Nothing of it is deleted."""
    _change(name, "retire", own)
    print(f"{own} is retired. {_NEXT}")


@entry.command()
def merge(name: str, own: Id, into: str) -> None:
    """Give an entry's wordings to another, whose answer and fields stay."""
    _change(name, "merge", own, into)
    print(f"{own} is merged into {into}. {_NEXT}")


@entry.command()
def restore(name: str, own: Id) -> None:
    """Bring back a retired or merged entry, with its wordings."""
    _change(name, "restore", own)
    print(f"{own} is back. {_NEXT}")


def _change(name: str, how: str, *arguments: str) -> None:
    from pairflow.datasets.faq import open_faq
    from pairflow.projects.project import project_root

    with open_faq(project_root(), name) as faq:
        getattr(faq, how)(*arguments)
        faq.save()


@app.command()
@reads_table()
def sync(
    layout: "Layout",
    name: str,
    file: Path,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it is ambiguous, or most entries go.")
    ] = False,
    public: Public = None,
    as_json: AsJson = False,
) -> None:
    """Make a FAQ's entries those of your own sheet. They keep what they have learnt."""
    from pairflow.datasets.sync import sync
    from pairflow.projects.project import project_root

    found = vars(sync(project_root(), name, file, layout, dry_run, force, public or ()))
    if as_json:
        return print_json(found)
    print(", ".join(f"{len(rows):,} {kind}" for kind, rows in found.items()) + ".")
    for kind, rows in found.items():
        for row in rows[:_SHOWN]:
            print(f"  {kind} {_short(row['id'])}: {_change_of(row)}")
    if any(len(rows) > _SHOWN for rows in found.values()):
        print("--json lists all.")
    if found["removed"] and not dry_run:
        print(f"`pairflow entry restore {name} ID` brings a removed entry back.")
    return print("Nothing was changed." if dry_run else _NEXT)


def _change_of(row: dict[str, Any]) -> str:
    if "before" not in row:
        return _short(row["answer"]) + (f", merged into {row['into']}" if row.get("into") else "")
    said, before = [], row["before"]
    if "answer" in before:
        same = takewhile(
            lambda both: both[0] == both[1], zip(before["answer"], row["answer"], strict=False)
        )
        start = max(0, len([*same]) - 40)
        said.append(
            " → ".join("…" * bool(start) + _short(one["answer"][start:]) for one in (before, row))
        )
    if "id" in before:
        said.append(f"its id was {_short(before['id'])}")
    if "fields" in before:
        keys = {**before["fields"], **row["fields"]}
        said.append(
            ", ".join(_short(k) for k in keys if before["fields"].get(k) != row["fields"].get(k))
        )
    if "questions" in before:
        was, now = ({*one["questions"]} for one in (before, row))
        said.append(f"questions: {len(now - was):,} more, {len(was - now):,} fewer")
    return "; ".join(said)


def _short(text: str) -> str:
    """A text must not steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in text[:90]) + "…" * (len(text) > 90)
