"""Reads a FAQ's dataset as distinct answers, and distinct questions that point to them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS, read_about, read_table
from pipeline.features.faq.migration import read_answers
from pipeline.features.faq.params import FEWEST_DEV_QUESTIONS, FEWEST_QUESTIONS
from pipeline.readers.corpus import place_in
from pipeline.readers.ids import mint_all
from pipeline.readers.spelling import spaced, wording

_UNWORDED = 1 / 3


class ServedEntry(NamedTuple):
    """An answer as a model serves it, with the place where it first stands."""

    text: str
    file: str
    line: int
    id: str = ""
    fields: str = "{}"
    """As JSON."""
    appended: bool = False
    """Whether `file` is the user's own, and no file of the dataset's folder."""
    aliases: Sequence[str] = ()
    former: Sequence[str] = ()
    public: Sequence[str] = ()
    """The names of the fields that the team has made public."""
    expires: str | None = None
    """The last day on which it is served, as an ISO date."""


class Question(NamedTuple):
    text: str
    split: str
    answers: list[int]
    row: int
    """Its row in the dataset."""
    file: str
    line: int
    from_training_file: bool = False
    """Whether it came with the training rows, and not in a file for dev or test."""


@dataclass(frozen=True)
class Bank:
    answers: list[ServedEntry]
    questions: list[Question]
    """A question that stands in several splits counts for the last, so none is known and asked."""
    unlisted: int = 0
    """So many answers have no question, and are left out of `answers`."""

    @cached_property
    def texts(self) -> list[str]:
        """Lists the answers and then the questions, in the order of the index's vectors."""
        return [entry.text for entry in self.answers] + [q.text for q in self.questions]

    @cached_property
    def open_ended(self) -> bool:
        """Says whether many answers came with no question, and so must be found by their text."""
        worded = {
            answer
            for question in self.questions
            if question.from_training_file or question.split == "train"
            for answer in question.answers
        }
        return len(worded) <= (1 - _UNWORDED) * (len(self.answers) + self.unlisted)

    @cached_property
    def irreplaceable(self) -> set[int]:
        """Finds the held-out questions without which their answers would have none.

        To ask those of a FAQ that lacks them would score another model than the one shipped.
        """
        worded = {a for q in self.questions if q.split == "train" for a in q.answers}
        return {
            n
            for n, q in enumerate(self.questions)
            if q.from_training_file and worded.isdisjoint(q.answers) and not self.open_ended
        }

    @cached_property
    def too_small(self) -> bool:
        """Says whether dev has too few questions that can be asked, to tune and to choose by."""
        fewest = FEWEST_QUESTIONS if self.open_ended else FEWEST_DEV_QUESTIONS
        return len({*self.numbers(["dev"])} - self.irreplaceable) < fewest

    def numbers(self, splits: Collection[str]) -> list[int]:
        return [n for n, question in enumerate(self.questions) if question.split in splits]


def read_bank(dataset: str, pairs: Path, answers: Path) -> Bank:
    """Reads the bank from the files of a dataset's pairs and of its answers."""
    about, listed = _require_qa(dataset, pairs, "pairs"), read_answers(answers)
    rows = (
        row | {"row": n, "is_right": row["label"] == len(about["classes"]) - 1}
        for n, row in enumerate(read_table(pairs, "pairs").to_pylist())
    )
    if "id" in listed.column_names:
        return _gather(dataset, rows, list(map(_entry, listed.to_pylist())))
    # A public corpus has no entries: each different text is an answer, and gets an id here.
    unpaired = (row | {"right": row["text"], "is_right": False} for row in listed.to_pylist())
    bank = _gather(dataset, chain(rows, unpaired), [])
    first = {answer: q.text for q in reversed(bank.questions) for answer in q.answers}
    ids = mint_all((entry.text, first.get(n)) for n, entry in enumerate(bank.answers))
    entries = [entry._replace(id=ids[n]) for n, entry in enumerate(bank.answers)]
    return Bank(entries, bank.questions)


def read_built_bank(dataset: str) -> Bank:
    """Reads the bank from where `ingest` writes it."""
    return read_bank(dataset, *(Path(f"data/{k}/{dataset}.parquet") for k in ("pairs", "answers")))


def read_tuning_bank(dataset: str) -> Bank:
    """Reads the bank as tuning sees it, which no correction of an answer changes.

    Its places are the rows of the dataset, since a correction can move the lines of a file.
    """
    about = _require_qa(dataset, path := Path(f"data/wordings/{dataset}.parquet"), "wordings")
    common = {"source_file": f"data/pairs/{dataset}.parquet", "is_right": True}
    rows = (
        r | common | {"source_line": r["row"]} for r in read_table(path, "wordings").to_pylist()
    )
    return _gather(dataset, rows, [], about["answers"])


def _require_qa(dataset: str, path: Path, kind: str) -> dict[str, Any]:
    if (about := read_about(path, kind))["task"] != "qa":
        raise UserError(f"{dataset} holds no questions with answers. Add it with `--task faq`.")
    return about


def _gather(
    dataset: str, rows: Iterable[dict[str, Any]], answers: list[ServedEntry], count: int = 0
) -> Bank:
    """Adds the rows' other answers to `answers`. `count` is that of all, if some are in no row."""
    numbers = {entry.id: n for n, entry in enumerate(answers)}
    questions: dict[str, Question] = {}
    for row in rows:
        place = place_in(row.get("origin"), row["source_file"], row["source_line"])
        answer = numbers.setdefault(row.get("entry") or spaced(row["right"]), len(answers))
        if answer == len(answers):
            answers.append(ServedEntry(row["right"], *place))
        if not row["is_right"]:
            continue
        known, split = questions.get(key := wording(row["left"])), row["split"]
        if known is None or SPLITS.index(known.split) < SPLITS.index(split):
            training = (row["group"] or "").startswith("train-")
            questions[key] = Question(row["left"], split, [answer], row["row"], *place, training)
        elif known.split == split and answer not in known.answers:
            known.answers.append(answer)
    bank = Bank(answers, list(questions.values()), max(count - len(answers), 0))
    if len(answers) + bank.unlisted < 2:
        raise UserError(f"{dataset} has one answer, so there is nothing to choose. Add more.")
    if not bank.numbers(["train"]):
        raise UserError(f"{dataset} has no training question of its own. Add more questions.")
    return bank


def _entry(row: dict[str, Any]) -> ServedEntry:
    place = place_in(row["appended"] and row["origin"], row["source_file"], row["source_line"])
    return ServedEntry(row["text"], *place, **{n: row[n] for n in ServedEntry._fields[3:]})
