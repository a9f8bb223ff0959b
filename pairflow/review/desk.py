"""The review page's draft of one FAQ: the questions that wait, and the steps that are taken."""

import secrets
import threading
from collections import ChainMap, defaultdict
from pathlib import Path
from typing import Any

from lineage.kinds.faq import FaqRun
from lineage.recorded import Recorded
from pairflow.datasets.faq import FaqDataset, faq_ingest, open_faq
from pairflow.logs.masking import Masker
from pairflow.logs.reading import Logged, LogReader
from pairflow.logs.retention import note_log, recorded_days
from pairflow.review.actions import Action
from pairflow.review.decided import Decided, original_digest
from pairflow.review.entries import PAGE, page_of, served_entries
from pairflow.review.expiry import STEPS
from pairflow.review.inbox import Inbox, key, lot_of, tally
from pairflow.review.model import LatestModel, faq_run, file_stamp
from pairflow.review.steps import Step, Steps
from pipeline.core.errors import UserError
from pipeline.readers.ids import digest
from pipeline.readers.spelling import folded
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.records import Store, mark


class Desk:
    """Its methods may be called from several threads, and take turns."""

    def __init__(self, root: Path, name: str, log: Path | None) -> None:
        self.root, self.name, self.turn = root, name, threading.RLock()
        self.dataset = self.run().dataset
        self.log = LogReader(log) if log else None
        self.steps = Steps(root / STEPS / f"{self.dataset}.sqlite")
        if log:
            note_log(root, log)
        self._stamp: object = None
        self._saved: Faq  # as the files were at that stamp
        self._draft: tuple[Faq, dict[int, str]]
        self._drafted: list[Step]  # the steps that the draft has
        self.model = LatestModel(root, name)
        self.draft()

    def run(self) -> FaqRun:
        return faq_run(self.name, Recorded(self.root))

    @property
    def inbox(self) -> Inbox:
        with self.turn:
            self.model.refresh()
            return self.model.inbox

    def draft(self) -> tuple[Faq, dict[int, str]]:
        """Gives the FAQ as it will be once the steps are applied, and the steps that do not fit."""
        with self.turn:
            if self.log and (days := recorded_days(self.log.folder)):
                self.steps.keep_for(days)
            self.steps.expire()
            ingest = faq_ingest(self.root, self.dataset)
            files = sorted((self.root / ingest.path).glob("*"))
            if (stamp := (ingest, file_stamp(*files))) != self._stamp:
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

    def decide(self, action: Action, by: str | None = None) -> int:
        """Saves a step, if it fits the FAQ as the earlier steps leave it. Returns its number."""
        if action.answer == "" or (action.kind == "create" and action.answer is None):
            raise UserError("Write an answer first.")
        originals = action.originals or action.questions
        if "" in action.questions or len(originals) != len(action.questions):
            raise UserError("A question is empty. Write it, or leave it out.")
        with self.turn:
            logged = self.replies() if originals else []
            store, replies = self.draft()[0].store, _replies_to(originals, logged)
            decided = Decided(store, self.steps.all(), logged)
            if action.kind in ("label", "skip"):  # what is typed may be a customer's own words
                typed = [q for q in action.questions if q not in replies]
                typed = [q for q in typed if not decided.is_stored(key(q))]
                masks = dict(zip(typed, self.masked(typed), strict=True))
                action.questions = [masks.get(text, text) for text in action.questions]
            _require_new(action, [*originals, *action.questions], decided, store)
            action.id = f"e-{secrets.token_hex(4)}" if action.kind == "create" else action.id
            action.again |= not decided.contested.isdisjoint(map(key, originals))
            action.by, action.replies, action.reworded = by, {}, []
            for text, original in zip(action.questions, originals, strict=True):
                if drawn := sorted(replies.get(original, ()), key=lot_of)[: action.drawn]:
                    action.replies[text] = [reply["reply_id"] for reply in drawn]
                if original in replies and key(text) != key(original):
                    action.reworded.append(original_digest(original))
            self._require_fit(Step(0, action))
            last_asked = (max(reply["time"] for reply in listed) for listed in replies.values())
            return self.steps.add(action, min(last_asked, default=None))

    def undo(self, number: int, by: str | None = None) -> None:
        """Drops a step that waits. An applied one is taken back by the next Apply."""
        with self.turn:
            faults = self.draft()[1]
            if not (step := next((s for s in self.steps.all() if s.number == number), None)):
                raise UserError("That step is undone already, or is too old to undo.")
            if number in faults or not step.inverse:
                self.steps.drop(number)
            elif step.state != "undoing":
                self._require_fit(step._replace(state="undoing"))
                self.steps.take_back(number, by)

    def apply(self) -> None:
        """Writes the waiting steps to the FAQ's store. Those that no longer fit go on waiting."""
        with open_faq(self.root, self.dataset) as dataset, self.turn:
            self.steps.recover(dataset.faq.store)
            preview = self.steps.preview(dataset.faq.store, waiting := self.steps.waiting())
            with self.steps.applying(waiting, preview.inverses):
                dataset.save(preview.store)

    def cards(self) -> dict[str, Any]:
        with self.turn:
            faq, steps, replies = self.draft()[0], self.steps.all(), self.replies()
            decided = Decided(faq.store, steps, replies)
            taken = sum(step.state != "undoing" and bool(step.action.questions) for step in steps)
            inbox = self.inbox.cards(tally(replies, decided).values(), taken)
            for card in inbox["cards"]:
                names = [key(question["text"]) for question in card["questions"]]
                card["returned"] = any(
                    decided.is_stored(name) or decided.was_decided_here(name) for name in names
                )
                card["suggested"] = served_entries(faq, card["suggested"])
            return inbox

    def decided(self, words: str, start: int) -> dict[str, Any]:
        """Lists the labelled and skipped questions that have all the words."""
        with self.turn:
            faq, terms = self.draft()[0], folded(words).split()
            listed = Decided(faq.store, self.steps.all(), ()).listed()
            fitting = [(q, ids) for q, ids in listed if all(term in folded(q) for term in terms)]
            rows, paging = page_of(fitting, start)
            return paging | {
                "questions": [
                    {"text": text, "skipped": not ids, "unanswerable": ids == {None}}
                    | {"entries": served_entries(faq, filter(None, ids))}
                    for text, ids in rows
                ]
            }

    def ask(self, question: str) -> dict[str, Any]:
        with self.turn:
            [reply] = self.inbox.asker([question], 5, private=True)
        return reply

    def changes(self) -> list[dict[str, Any]]:
        """Lists the steps that wait, and the latest of the others, the newest first."""
        with self.turn:
            faq, faults = self.draft()
            entries = ChainMap(faq.store.entries, self._saved.store.entries)

            def answer(entry_id: str | None) -> str | None:
                return entries[entry_id].answer if entry_id and entry_id in entries else entry_id

            return [
                action.model_dump(exclude={"replies", "reworded"})
                | {"number": number, "fault": faults.get(number), "time": taken}
                | {"waiting": state != "applied", "undone": state == "undoing"}
                | {"entry": answer(action.id), "other": answer(action.into)}
                for place, (number, action, state, _, taken) in enumerate(self.steps.all()[::-1])
                if state != "applied" or place < PAGE
            ]

    def replies(self) -> list[Logged]:
        """Lists the logged replies, and each uploaded question as if it were one."""
        uploads = [
            {"reply_id": reply_id, "question": text, "time": asked}
            for reply_id, text, asked in self.steps.uploads()
        ]
        return [*(self.log.replies() if self.log else ()), *uploads]

    def masked(self, questions: list[str]) -> list[str]:
        """Masks questions as the log does, sparing what the FAQ holds or is about to."""
        if not questions:
            return []
        faq = self.draft()[0]
        texts = [entry.answer for entry in faq.store.entries.values()]
        return list(map(Masker([*texts, *(pair.left for pair in faq.pairs)]), questions))

    def _require_fit(self, step: Step) -> None:
        for fault in self.steps.preview(self.draft()[0].store, [step]).faults.values():
            raise UserError(fault)


def _replies_to(questions: list[str], replies: list[Logged]) -> dict[str, list[Logged]]:
    """Gives the replies to each of the questions that has any."""
    wanted, by_key = {*map(key, questions)}, defaultdict[str, list[Logged]](list)
    for reply in replies:
        if (name := key(reply["question"])) in wanted:
            by_key[name].append(reply)
    return {text: by_key[key(text)] for text in questions if key(text) in by_key}


def _require_new(action: Action, questions: list[str], decided: Decided, store: Store) -> None:
    """Refuses what another tab or another reviewer has done first."""
    if action.kind == "create":
        answer = digest(action.answer or "")
        fields = {name: value for name, value in action.fields.items() if value}
        if any(e.fields == fields and digest(e.answer) == answer for e in store.served.values()):
            raise UserError("An entry has this very answer already. Give the questions to it.")
    for text in (
        text for text in questions if not (action.again or key(text) in decided.contested)
    ):
        if action.kind in ("create", "edit"):
            wordings = store.wordings_by_mark.get(mark(text), ())
            owners = {store.served_id(wording.id) for wording in wordings} - {None, action.id}
            if owners or (action.kind == "create" and decided.has_entry(key(text))):
                raise UserError(
                    f"“{text[:80]}” has an entry already, perhaps from another tab. To move it, "
                    "ask it under Ask."
                )
        elif decided.was_decided_here(key(text)):
            raise UserError("That was decided already, perhaps in another tab.")
