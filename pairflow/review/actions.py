"""What a reviewer can decide, and the changes to the FAQ's store that each decision stands for."""

from dataclasses import replace
from itertools import chain
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from pairflow.datasets.edits import Editor
from pipeline.core.errors import UserError
from pipeline.readers.corpus import values_of
from pipeline.readers.sources.limits import TEXT_CHARACTERS
from pipeline.readers.store.changes import Change, apply
from pipeline.readers.store.records import Entry

Text = Annotated[str, Field(max_length=TEXT_CHARACTERS)]


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    kind: Literal["label", "create", "edit", "retire", "merge", "restore", "skip"]
    id: Text | None = None
    """The entry. A label with none marks its questions as unanswerable."""
    questions: list[Text] = Field([], max_length=1000)
    """For an edit, these are the wordings that it adds."""
    originals: list[Text] = Field([], max_length=1000, exclude=True)
    """The questions as they came, if the reviewer has edited them. They are never stored."""
    again: bool = False
    """Whether the reviewer means to overrule what was decided of these questions."""
    drawn: int = Field(0, ge=0, le=1000)
    """How many times the question was drawn at random, and so counts as traffic."""
    answer: Text | None = None
    before: Text | None = None
    """The answer that an edit was made of."""
    removed: list[Text] = Field([], max_length=1000)
    """The wordings that an edit takes out."""
    fields: dict[Text, Text] = Field({}, max_length=100)
    """An empty value deletes a field."""
    fields_before: dict[Text, Text] = Field({}, max_length=100)
    into: Text | None = None
    # The desk fills in the rest.
    replies: dict[str, list[str]] = {}
    """The ids of the drawn replies, by question."""
    reworded: list[str] = []
    """The digests of those originals that were edited, by which the inbox leaves them out."""
    by: str | None = None

    def changes(self, editor: Editor) -> list[Change]:
        """Gives none if the FAQ is so already, as after an Apply that was killed."""
        entry_id, entry = self.id or "", editor.store.entries.get(self.id or "")
        editor = replace(editor, overrules_sheet=self.again)
        match self.kind:
            case "label" if self.replies:  # only these are a random sample, fit for scoring
                labels = (editor.label(self.id, *asked) for asked in self.replies.items())
                earlier = [text for text in self.questions if self.again and editor.holds(text)]
                return [*chain(*labels), *editor.relabel(self.id, earlier)]
            case "label":
                return (editor.relabel if self.again else editor.assign)(self.id, self.questions)
            case "create" if not entry:
                changes = editor.add(entry_id, self.answer or "", self.questions, self.fields)
                if held := [text for text in self.questions if self.again and editor.holds(text)]:
                    editor = replace(editor, store=apply(editor.store, changes)[0])
                    changes += editor.relabel(entry_id, held)
                return changes
            case "edit":
                self._require_unchanged(editor.served(entry_id))
                changes = editor.edit(entry_id, self.answer, self.fields)
                if self.questions or self.removed:
                    changes += editor.reword(entry_id, self.questions, self.removed)
                return changes
            case "retire" if not (entry and entry.retired):
                return editor.retire(entry_id)
            case "merge" if not (entry and entry.into and entry.into == self.into):
                return editor.merge(entry_id, self.into or "")
            case "restore" if entry_id not in editor.store.served:
                return editor.restore(entry_id)
        return []

    def _require_unchanged(self, entry: Entry) -> None:
        if self.answer is not None and entry.answer not in (self.before, self.answer):
            raise UserError("Somebody else has changed this answer meanwhile. Look at it again.")
        for name, before in self.fields_before.items():
            if shown_value(entry.fields.get(name, "")) not in (before, self.fields.get(name)):
                raise UserError(f"Somebody else has changed {name} meanwhile. Look at it again.")


def shown_value(value: str | list[str]) -> str:
    """Gives a field's value as the page shows it."""
    return ", ".join(values_of(value))
