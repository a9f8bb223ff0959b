"""Commands that keep a FAQ's entries up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pairflow.commands.output import AsJson, print_json, shortened
from pipeline.core.errors import UserError
from pipeline.core.progress import say

if TYPE_CHECKING:
    from pairflow.datasets.edits import Editor
    from pipeline.readers.store.changes import Change

app = typer.Typer()
entry = typer.Typer(help="List a FAQ's entries, or add or change one.", no_args_is_help=True)
app.add_typer(entry, name="entry")

Id = Annotated[str, typer.Argument(metavar="ID")]
FieldValues = Annotated[
    list[str] | None,
    typer.Option("--field", metavar="KEY=VALUE", help="Repeat it. An empty value deletes it."),
]
_NEXT = "Next: dvc repro"


@entry.command("list")
def list_entries(
    name: str,
    retired: Annotated[bool, typer.Option("--retired", help="Those not served.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show each entry's id, answer, fields and questions."""
    from pairflow.datasets.faq import FaqDataset
    from pairflow.projects.project import project_root

    faq = FaqDataset.read(project_root(), name).faq
    rows: list[dict[str, Any]]
    if retired:
        entries = faq.store.entries.values()
        gone = (entry for entry in entries if entry.answer and entry.id not in faq.store.served)
        rows = [faq.described(entry.id) | {"into": entry.into} for entry in gone]
    else:
        rows = [*map(faq.described, faq.questions)]
    if as_json:
        return print_json(rows)
    for row in rows:
        print(f"{shortened(row['id'])}  {shortened(row['answer'])}")
        more = f" (and {len(row['questions']) - 1:,} more)" * (len(row["questions"]) > 1)
        print(*(f"    {shortened(text)}{more}\n" for text in row["questions"][:1]), end="")
    return None


@entry.command()
def add(
    name: str,
    question: Annotated[
        list[str], typer.Option(metavar="TEXT", help="Repeat it for more wordings.")
    ],
    answer: Annotated[str, typer.Option(metavar="TEXT")],
    field: FieldValues = None,
    entry_id: Annotated[str | None, typer.Option("--id", help="Else one is made.")] = None,
) -> None:
    """Add an entry."""
    from pairflow.datasets.edits import validated

    with _editing(name, "entry add") as (editor, changes):
        entry_id = validated(entry_id, "An id") if entry_id else editor.new_id(answer, question[0])
        changes += editor.add(entry_id, answer, question, _fields(field))
    print(f"{entry_id} is added. {_NEXT}")


@entry.command()
def edit(
    name: str,
    entry_id: Id,
    answer: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    field: FieldValues = None,
) -> None:
    """Give an entry another answer, or other fields. Its id and its wordings stay."""
    if answer is None and not field:
        raise UserError("Give --answer TEXT, or --field KEY=VALUE.")
    with _editing(name, "entry edit") as (editor, changes):
        changes += editor.edit(entry_id, answer, _fields(field))
    print(f"{entry_id} has its new {'fields' if answer is None else 'answer'}. {_NEXT}")


@entry.command()
def retire(name: str, entry_id: Id) -> None:
    """Stop serving an entry. Nothing of it is deleted."""
    with _editing(name, "entry retire") as (editor, changes):
        changes += editor.retire(entry_id)
    print(f"{entry_id} is retired. {_NEXT}")


@entry.command()
def merge(name: str, entry_id: Id, into: str) -> None:
    """Give an entry's wordings to another, whose answer and fields stay."""
    with _editing(name, "entry merge") as (editor, changes):
        changes += editor.merge(entry_id, into)
    print(f"{entry_id} is merged into {into}. {_NEXT}")


@entry.command()
def restore(name: str, entry_id: Id) -> None:
    """Bring back a retired or merged entry, with its wordings."""
    with _editing(name, "entry restore") as (editor, changes):
        changes += editor.restore(entry_id)
    print(f"{entry_id} is back. {_NEXT}")


@contextmanager
def _editing(name: str, origin: str) -> Iterator[tuple["Editor", list["Change"]]]:
    """Opens a FAQ, and then saves it with the changes that the block has put in the list."""
    from pairflow.datasets.edits import Editor
    from pairflow.datasets.faq import open_store
    from pairflow.projects.project import project_root

    with open_store(project_root(), name) as (store, changes):
        yield Editor(name, store, origin), changes


def _fields(given: list[str] | None) -> dict[str, str]:
    from pipeline.readers.table.publication import expiry_of, tells_of_publication

    fields = {}
    for key, equals, value in (field.partition("=") for field in given or ()):
        if not equals:
            raise UserError("--field takes a name and a value, as in `--field Product=Reader`.")
        if value and tells_of_publication(key) and not expiry_of({key: value}, None):
            say(
                f"warning: {key!r} withholds rows only in the sheet. To stop serving this entry, "
                "use `pairflow entry retire`, or give a date of expiry as YYYY-MM-DD."
            )
        fields[key] = value
    return fields
