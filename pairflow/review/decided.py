"""Which questions a reviewer has dealt with, and which of those the users have since contested."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pairflow.logs.reading import Logged, is_marked_wrong
from pairflow.review.inbox import key
from pairflow.review.steps import Step
from pipeline.readers.ids import digest
from pipeline.readers.store.records import Label, Store, Wording


def original_digest(text: str) -> str:
    """Names a question that was edited before it was labelled, without keeping its words."""
    return digest(key(text))


class Decided:
    """This holds the keys of the questions that were labelled, in any clone, or skipped here."""

    def __init__(self, store: Store, steps: Iterable[Step], replies: Iterable[Logged]) -> None:
        self._store = store
        self._texts, self._labels = dict[str, str](), defaultdict[str, set[str | None]](set)
        self._times, self._reworded = dict[str, float](), dict[str, Step]()
        self._answered_here = set[str]()
        learnt: list[Wording | Label] = [w for w in store.all(Wording) if w.origin]
        learnt += store.all(Label)
        for record in learnt:
            self._texts[name := key(record.text)] = record.text
            self._labels[name].add(store.served_id(record.id) or record.id)
        for step in (step for step in steps if step.state != "undoing"):
            self._reworded |= dict.fromkeys(step.action.reworded, step)
            for text in step.action.questions:
                self._times[name := key(text)] = step.taken
                if step.action.kind == "skip":
                    self._texts.setdefault(name, text)
                elif step.action.id:
                    self._answered_here.add(name)
        self.contested = {key(r["question"]) for r in replies if self._is_contested(r)}

    def __contains__(self, name: object) -> bool:
        assert isinstance(name, str)
        return name not in self.contested and (name in self._labels or self.was_decided_here(name))

    def was_decided_here(self, name: str) -> bool:
        return name in self._times or self._rewording(name) is not None

    def is_stored(self, name: str) -> bool:
        return name in self._labels

    def has_entry(self, name: str) -> bool:
        if name in self._labels:
            return any(map(self._store.served_id, self._labels[name]))
        step = self._rewording(name)
        return name in self._answered_here or bool(step and step.action.id)

    def listed(self) -> Iterator[tuple[str, set[str | None]]]:
        """Gives each question with its labels, the latest first. A skipped one has none."""
        for name in sorted(self._texts, key=lambda name: -self._times.get(name, 0)):
            yield self._texts[name], self._labels.get(name, set())

    def _rewording(self, name: str) -> Step | None:
        return self._reworded.get(original_digest(name)) if self._reworded else None

    def _is_contested(self, reply: Logged) -> bool:
        """A complaint counts if it came after the decision, and is about the answer decided on."""
        if not is_marked_wrong(reply):
            return False
        step = self._rewording(name := key(reply["question"]))
        if reply["marked"] <= max(self._times.get(name, 0), step.taken if step else 0):
            return False
        given = self._store.served_id(reply["ids"][0]) if reply["confident"] else None
        return given in self._labels.get(name, {given})
