"""All that the review page shows and does, for one FAQ."""

import secrets
import threading
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lineage.kinds.faq import FaqRun
from lineage.kinds.find import find_run, require_kind
from lineage.recorded import Recorded
from pairflow.datasets.faq import OpenFaq, faq_ingest
from pairflow.logs.masking import Masker
from pairflow.logs.reading import Logged, LogReader
from pairflow.logs.retention import note_log, recorded_days
from pairflow.review.expiry import STEPS
from pairflow.review.inbox import Inbox, Question, key, tally
from pairflow.review.steps import Action, Steps
from pairflow.review.writing import carry_out, due, take
from pipeline.core.errors import UserError
from pipeline.core.tables import read_table
from pipeline.learning.faq.confusions import confusions
from pipeline.readers.spelling import folded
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
        self._held, self._seen = ExitStack(), None
        self._draft: tuple[OpenFaq, dict[int, str]]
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

    def draft(self) -> tuple[OpenFaq, dict[int, str]]:
        """Gives the FAQ as it will be once the steps are applied, and the steps that do not fit."""
        with self.turn:
            if self.log and (days := recorded_days(self.log.folder)):
                self.steps.keep_for(days)
            self.steps.expire()
            ingest, listed = faq_ingest(self.root, self.dataset), due(self.steps.all())
            files = sorted((self.root / ingest.path).glob("*"))
            state: Any = [(p.name, p.stat().st_mtime_ns) for p in files], listed
            if state != self._seen:
                faq = OpenFaq(self.root, self.dataset, ingest)
                self._draft, self._seen = (faq, carry_out(faq, self.steps, listed)), state
            return self._draft

    def decide(self, action: Action) -> int:
        with self.turn:
            asked = self._last_asked(action.questions)
            if action.kind != "create":  # what is typed into Ask may be a customer's own words
                typed = [text for text in action.questions if text not in asked]
                masks = dict(zip(typed, self._masked(typed), strict=True))
                action.questions = [masks.get(text, text) for text in action.questions]
            if (
                not {*map(key, action.questions)}.isdisjoint(self._decided())
                and action.kind != "create"
            ):
                raise UserError("That was decided already, perhaps in another tab.")
            if action.kind == "create":
                action.id = f"e-{secrets.token_hex(4)}"
            faq, _ = self.draft()
            seen, self._seen = self._seen, None
            take(faq, action, "")
            number = self.steps.add(action, min(asked.values(), default=None))
            self._seen = seen and (seen[0], due(self.steps.all()))
            return number

    def upload(self, name: str, data: bytes) -> int:
        with TemporaryDirectory() as scratch:
            (path := Path(scratch, Path(f"x/{name}").name.lstrip(".") or "upload")).write_bytes(
                data
            )
            questions = [cell.text for cell in read_column(path, Layout())]
        self.steps.upload([text[:1000] for text in self._masked(questions)])
        return len(questions)

    def cards(self) -> dict[str, Any]:
        with self.turn:
            self.draft()
            decided = sum(step.wanted and bool(step.action.questions) for step in self.steps.all())
            found = self.inbox.cards(self._waiting(self._decided()).values(), decided)
            for card in found["cards"]:
                card["suggested"] = self._entries(card["suggested"])
            return found

    def ask(self, question: str) -> dict[str, Any]:
        [reply] = self.inbox.asker([question], 5, private=True)
        return reply

    def search(self, words: str, retired: bool) -> dict[str, Any]:
        """Finds the entries that have all the words, and then those that the model would give."""
        with self.turn:
            faq, terms = self.draft()[0], folded(words).split()
            asked = self._wordings(faq)

            def fits(own: str) -> bool:
                texts = " ".join([own, faq.catalogue.text_of(own) or "", *asked[own]])
                return all(map(folded(texts).__contains__, terms))

            listed = (own for own in faq.notes if (faq.catalogue.leads_to(own) != own) == retired)
            found = [
                own for own in listed if faq.catalogue.text_of(own) and (not terms or fits(own))
            ]
            if terms and not retired:
                found += [one["id"] for one in self.ask(words)["answers"] if one["id"] not in found]
            shown = (
                [self._entry(faq, asked, own) for own in found[:_LISTED]]
                if retired
                else self._entries(found[:_LISTED])
            )
            return {"entries": shown, "count": len(found)}

    def problems(self) -> dict[str, Any]:
        with self.turn:
            faq = self.draft()[0]
            asked, served = self._wordings(faq), faq.catalogue.leads_to
            few = [
                own for own in faq.notes if served(own) == own and len(asked[own]) < _FEW_WORDINGS
            ]
            pairs = ((self._entries(one.ids), one) for one in self._confused[:_LISTED])
            answered = self._decided(unanswerable=False)
            self.inbox.cards((waiting := self._waiting(answered)).values(), 0)
            return {
                "confused": [
                    {"entries": both, "count": one.times, "question": one.question}
                    for both, one in pairs
                    if len(both) == 2
                ],
                "few": self._entries(sorted(few, key=lambda own: len(asked[own]))[:_LISTED]),
                "few_count": len(few),
                "topics": self.inbox.topics(list(waiting.values())),
            }

    def changes(self) -> list[dict[str, Any]]:
        """Lists the steps that wait, and the latest of the others, the newest first."""
        with self.turn:
            (faq, faults), steps = self.draft(), self.steps.all()
            waiting = {step.number for step in due(steps)}

            def text(own: str | None) -> str | None:
                return faq.catalogue.text_of(own) if own and own in faq.notes else own

            return [
                step.action.model_dump()
                | {
                    "number": step.number,
                    "undone": not step.wanted,
                    "fault": faults.get(step.number),
                }
                | {"waiting": step.number in waiting}
                | {"entry": text(step.action.id), "other": text(step.action.into)}
                for place, step in enumerate(reversed(steps))
                if step.number in waiting or (step.wanted and place < _LISTED)
            ]

    def _decided(self, unanswerable: bool = True) -> set[str]:
        actions = (step.action for step in self.steps.all() if step.wanted)
        return {key(text) for one in actions if one.id or unanswerable for text in one.questions}

    def _waiting(self, decided: set[str]) -> dict[str, Question]:
        return tally(self._replies(), decided)

    def _replies(self) -> list[Logged]:
        uploads = [
            {"reply_id": f"{self.steps.name}-{number}-{text}", "question": text, "time": asked}
            for number, text, asked in self.steps.uploads()
        ]
        return [*(self.log.replies() if self.log else ()), *uploads]

    def _last_asked(self, questions: list[str]) -> dict[str, float]:
        """Gives the time at which each was last logged or uploaded, if it was."""
        wanted, times = {*questions}, dict[str, float]()
        for reply in self._replies() if wanted else ():
            if (text := reply["question"].strip()) in wanted:
                times[text] = max(reply["time"], times.get(text, 0))
        return times

    def _masked(self, questions: list[str]) -> list[str]:
        """Masks questions as the log does, sparing what the FAQ holds or is about to."""
        if not questions:
            return []
        with self.turn:
            faq = self.draft()[0]
            texts = [faq.catalogue.text_of(entry_id) or "" for entry_id in faq.notes]
            texts += [text for wordings in self._wordings(faq).values() for text in wordings]
        return list(map(Masker(texts), questions))

    def _entries(self, ids: Any) -> list[dict[str, Any]]:
        faq, _ = self._draft
        served = dict.fromkeys(filter(None, map(faq.catalogue.leads_to, ids)))
        asked = self._wordings(faq, served)
        return [self._entry(faq, asked, own) for own in served]

    @staticmethod
    def _wordings(faq: OpenFaq, only: Any = None) -> dict[str, list[str]]:
        """Gives each entry's wordings, with those that it is about to get."""
        found, known = defaultdict[str, list[str]](list), faq.catalogue.questions
        for own in known if only is None else (own for own in only if own in known):
            found[faq.catalogue.leads_to(own) or own] += known[own]
        for one in faq.wordings:
            found[faq.catalogue.leads_to(one.id) or one.id].append(one.left)
        return found

    @staticmethod
    def _entry(faq: OpenFaq, asked: dict[str, list[str]], own: str) -> dict[str, Any]:
        fields = faq.entries[own].fields if own in faq.entries else faq.notes[own].fields or {}
        questions = asked[own] or faq.catalogue.sheet_questions(own)
        found = {"id": own, "answer": faq.catalogue.text_of(own), "fields": fields}
        return found | {"questions": questions[:20], "wordings": len(questions)}
