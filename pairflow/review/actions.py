"""What a reviewer can decide, and the changes to the FAQ's store that each decision stands for."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from pairflow.datasets.edits import Editor
from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import TEXT_CHARACTERS
from pipeline.readers.store.changes import Change

Text = Annotated[str, Field(min_length=1, max_length=TEXT_CHARACTERS)]


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    kind: Literal["label", "create", "edit", "retire", "merge", "restore", "skip"]
    id: Text | None = None
    """The entry. A label with none marks its questions as unanswerable."""
    questions: list[Text] = Field([], max_length=1000)
    drawn: int = Field(0, ge=0, le=1000)
    """How many times the question was drawn at random, and so counts as traffic."""
    replies: dict[str, list[str]] = {}
    """The ids of those replies, by question. The desk fills them in."""
    answer: Text | None = None
    before: Text | None = None
    """The answer that an edit was made of."""
    into: Text | None = None

    def changes(self, editor: Editor) -> list[Change]:
        """Gives none if the FAQ is so already, as after an Apply that was killed."""
        entry_id, entry = self.id or "", editor.store.entries.get(self.id or "")
        match self.kind:
            case "label" if self.replies:  # only these are a random sample, fit for scoring
                labels = (editor.label(self.id, *asked) for asked in self.replies.items())
                return [change for changes in labels for change in changes]
            case "label":
                return editor.assign(self.id, self.questions)
            case "create" if not entry:
                return editor.add(entry_id, self.answer or "", self.questions, {})
            case "edit":
                if editor.served(entry_id).answer not in (self.before, self.answer):
                    raise UserError(
                        "Somebody else has changed this answer meanwhile. Look at it again."
                    )
                return editor.edit(entry_id, self.answer or "", {})
            case "retire" if not (entry and entry.retired):
                return editor.retire(entry_id)
            case "merge" if not (entry and entry.into and entry.into == self.into):
                return editor.merge(entry_id, self.into or "")
            case "restore" if entry_id not in editor.store.served:
                return editor.restore(entry_id)
        return []
