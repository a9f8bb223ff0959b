"""All that the review page shows and does, for one FAQ."""

import secrets
import threading
from collections import ChainMap
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lineage.kinds.faq import FaqRun
from lineage.kinds.find import find_run, require_kind
from lineage.recorded import Recorded
from pairflow.datasets.faq import FaqDataset, faq_ingest, open_faq
from pairflow.logs.masking import Masker
from pairflow.logs.reading import Logged, LogReader
from pairflow.logs.retention import note_log, recorded_days
from pairflow.review.actions import Action
from pairflow.review.expiry import STEPS
from pairflow.review.inbox import Inbox, Question, key, lot_of, tally
from pairflow.review.steps import Step, Steps
from pipeline.core.errors import UserError
from pipeline.core.tables import read_table
from pipeline.learning.faq.confusions import confusions
from pipeline.readers.spelling import folded
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.records import Label, Wording
from pipeline.readers.table.column import read_column
from pipeline.readers.table.params import Layout

_LISTED = 50
_FEW_WORDINGS = 3


class Desk:
    """Its methods may be called from several threads, and take turns."""

    def __init__(self, root: Path, name: str, log: Path | None) -> None:
        self.root, self.name, self.turn = root, name, threading.RLock()
        self.dataset = self.run().recorded.snapshot.params["faqs"][name]["dataset"]
        self.log = LogReader(log) if log else None
        self.steps = Steps(root / STEPS / f"{self.dataset}.sqlite")
        if log:
            note_log(root, log)
        self._held = ExitStack()
        self._stamp: object = None
        self._saved: Faq  # as the files were at that stamp
        self._draft: tuple[Faq, dict[int, str]]
        self._drafted: list[Step]  # the steps that the draft has
        self.open_model()
        self.draft()

    def run(self) -> FaqRun:
        run = find_run(self.name, Recorded(self.root))
        return require_kind(run, FaqRun, "{} is no FAQ, and only a FAQ has entries to review.")

    def open_model(self) -> None:
        with ExitStack() as stack:
            inbox = Inbox(stack.enter_context((run := self.run()).asker("local")))
            path = run.recorded.path(f"runs/{self.name}/predictions.parquet")
            confused = confusions(read_table(path, "faq_predictions"))
            with self.turn:
                self._held.close()
                self.inbox, self._confused, self._held = inbox, confused, stack.pop_all()

    def draft(self) -> tuple[Faq, dict[int, str]]:
        """Gives the FAQ as it will be once the steps are applied, and the steps that do not fit."""
        with self.turn:
            if self.log and (days := recorded_days(self.log.folder)):
                self.steps.keep_for(days)
            self.steps.expire()
            ingest = faq_ingest(self.root, self.dataset)
            files = sorted((self.root / ingest.path).glob("*"))
            if (stamp := (ingest, [(p.name, p.stat().st_mtime_ns) for p in files])) != self._stamp:
                self._saved = FaqDataset.read(self.root, self.dataset).faq
                self._stamp, self._draft, self._drafted = stamp, (self._saved, {}), []
                self.steps.recover(self._saved.store)
            waiting = self.steps.waiting()
            if waiting[: len(self._drafted)] != self._drafted:
                self._draft, self._drafted = (self._saved, {}), []
            faq, faults = self._draft
            preview = self.steps.preview(faq.store, waiting[len(self._drafted) :])
            self._draft = faq.with_store(preview.store), faults | preview.faults
            self._drafted = waiting
            return self._draft

    def decide(self, action: Action) -> int:
        """Saves a step, if it fits the FAQ as the earlier steps leave it. Returns its number."""
        with self.turn:
            replies = self._replies_to(action.questions)
            if action.kind == "create":
                action.id = f"e-{secrets.token_hex(4)}"
            else:  # what is typed into Ask may be a customer's own words
                typed = [text for text in action.questions if text not in replies]
                masks = dict(zip(typed, self._masked(typed), strict=True))
                action.questions = [masks.get(text, text) for text in action.questions]
                if not self._decided_here().isdisjoint(map(key, action.questions)):
                    raise UserError("That was decided already, perhaps in another tab.")
            drawn = {text: sorted(replies[text], key=lot_of)[: action.drawn] for text in replies}
            action.replies = {t: [r["reply_id"] for r in drawn[t]] for t in drawn if drawn[t]}
            self._require_fit(Step(0, action))
            last_asked = (max(reply["time"] for reply in listed) for listed in replies.values())
            return self.steps.add(action, min(last_asked, default=None))

    def undo(self, number: int) -> None:
        """Drops a step that waits. An applied one is taken back by the next Apply."""
        with self.turn:
            faults = self.draft()[1]
            if not (step := next((s for s in self.steps.all() if s.number == number), None)):
                raise UserError("That step is undone already, or is too old to undo.")
            if number in faults or not step.inverse:
                self.steps.drop(number)
            elif step.state != "undoing":
                self._require_fit(step._replace(state="undoing"))
                self.steps.take_back(number)

    def apply(self) -> None:
        """Writes the waiting steps to the FAQ's store. Those that no longer fit go on waiting."""
        with open_faq(self.root, self.dataset) as dataset, self.turn:
            self.steps.recover(dataset.faq.store)
            preview = self.steps.preview(dataset.faq.store, waiting := self.steps.waiting())
            with self.steps.applying(waiting, preview.inverses):
                dataset.save(preview.store)

    def upload(self, name: str, data: bytes) -> int:
        with TemporaryDirectory() as scratch:
            (path := Path(scratch, Path(f"x/{name}").name.lstrip(".") or "upload")).write_bytes(
                data
            )
            questions = [cell.text for cell in read_column(path, Layout())]
        return self.steps.upload([text[:1000] for text in self._masked(questions)])

    def cards(self) -> dict[str, Any]:
        with self.turn:
            faq, steps = self.draft()[0], self.steps.all()
            decided = sum(step.state != "undoing" and bool(step.action.questions) for step in steps)
            inbox = self.inbox.cards(self._undecided(faq), decided)
            for card in inbox["cards"]:
                card["suggested"] = _served_entries(faq, card["suggested"])
            return inbox

    def ask(self, question: str) -> dict[str, Any]:
        [reply] = self.inbox.asker([question], 5, private=True)
        return reply

    def search(self, words: str, retired: bool) -> dict[str, Any]:
        """Finds the entries that have all the words, and then those that the model would give."""
        with self.turn:
            faq, terms = self.draft()[0], folded(words).split()

            def fits(entry_id: str) -> bool:
                entry = faq.described(entry_id)
                texts = folded(" ".join([entry_id, entry["answer"], *entry["questions"]]))
                return all(term in texts for term in terms)

            gone = (e.id for e in faq.store.entries.values() if e.answer and (e.retired or e.into))
            ids = [id_ for id_ in (gone if retired else faq.questions) if not terms or fits(id_)]
            if terms and not retired:
                suggested = (faq.store.served_id(a["id"]) for a in self.ask(words)["answers"])
                ids = [*dict.fromkeys([*ids, *filter(None, suggested)])]
            return {"entries": [_entry(faq, id_) for id_ in ids[:_LISTED]], "count": len(ids)}

    def problems(self) -> dict[str, Any]:
        with self.turn:
            asked = (faq := self.draft()[0]).questions
            few = sorted(
                (i for i in asked if len(asked[i]) < _FEW_WORDINGS), key=lambda i: len(asked[i])
            )
            pairs = ((_served_entries(faq, pair.ids), pair) for pair in self._confused[:_LISTED])
            self.inbox.cards(unanswered := self._undecided(faq, unanswerable_too=True), 0)
            return {
                "confused": [
                    {"entries": both, "count": pair.times, "question": pair.question}
                    for both, pair in pairs
                    if len(both) == 2
                ],
                "few": _served_entries(faq, few[:_LISTED]),
                "few_count": len(few),
                "topics": self.inbox.topics(unanswered),
            }

    def changes(self) -> list[dict[str, Any]]:
        """Lists the steps that wait, and the latest of the others, the newest first."""
        with self.turn:
            faq, faults = self.draft()
            entries = ChainMap(faq.store.entries, self._saved.store.entries)

            def answer(entry_id: str | None) -> str | None:
                return entries[entry_id].answer if entry_id and entry_id in entries else entry_id

            return [
                action.model_dump(exclude={"replies"})
                | {"number": number, "fault": faults.get(number)}
                | {"waiting": state != "applied", "undone": state == "undoing"}
                | {"entry": answer(action.id), "other": answer(action.into)}
                for place, (number, action, state, _) in enumerate(reversed(self.steps.all()))
                if state != "applied" or place < _LISTED
            ]

    def _require_fit(self, step: Step) -> None:
        for fault in self.steps.preview(self.draft()[0].store, [step]).faults.values():
            raise UserError(fault)

    def _decided_here(self, answered_only: bool = False) -> set[str]:
        actions = (step.action for step in self.steps.all() if step.state != "undoing")
        return {key(text) for a in actions if a.id or not answered_only for text in a.questions}

    def _undecided(self, faq: Faq, unanswerable_too: bool = False) -> list[Question]:
        """Lists the questions that nobody has labelled or skipped, here or in another clone."""
        learnt = [wording.text for wording in faq.store.all(Wording) if wording.origin]
        learnt += [label.text for label in faq.store.all(Label) if label.id or not unanswerable_too]
        decided = self._decided_here(unanswerable_too).union(map(key, learnt))
        return list(tally(self._replies(), decided).values())

    def _replies(self) -> list[Logged]:
        uploads = [
            {"reply_id": reply_id, "question": text, "time": asked}
            for reply_id, text, asked in self.steps.uploads()
        ]
        return [*(self.log.replies() if self.log else ()), *uploads]

    def _replies_to(self, questions: list[str]) -> dict[str, list[Logged]]:
        """Gives the logged and uploaded replies to each of the questions that has any."""
        by_key: dict[str, list[Logged]] = {key(text): [] for text in questions}
        for reply in self._replies() if questions else ():
            if (name := key(reply["question"])) in by_key:
                by_key[name].append(reply)
        return {text: by_key[key(text)] for text in questions if by_key[key(text)]}

    def _masked(self, questions: list[str]) -> list[str]:
        """Masks questions as the log does, sparing what the FAQ holds or is about to."""
        if not questions:
            return []
        faq = self.draft()[0]
        texts = [entry.answer for entry in faq.store.entries.values()]
        return list(map(Masker([*texts, *(pair.left for pair in faq.pairs)]), questions))


def _served_entries(faq: Faq, ids: Iterable[str]) -> list[dict[str, Any]]:
    return [_entry(faq, id_) for id_ in dict.fromkeys(map(faq.store.served_id, ids)) if id_]


def _entry(faq: Faq, entry_id: str) -> dict[str, Any]:
    entry = faq.described(entry_id)
    return entry | {"questions": entry["questions"][:20], "wordings": len(entry["questions"])}
