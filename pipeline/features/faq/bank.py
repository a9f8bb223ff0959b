"""A FAQ's dataset as distinct answers, and distinct questions that point to them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS, read_about, read_table
from pipeline.features.faq.params import FEWEST_DEV_QUESTIONS, FEWEST_QUESTIONS
from pipeline.readers.corpus import place_in
from pipeline.readers.ids import mint_all
from pipeline.readers.spelling import spaced, wording

_UNWORDED = 1 / 3


class Entry(NamedTuple):
    """An answer, where it first stands."""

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
    cut: bool = False
    """Whether it came with the training rows, and not in a file for dev or test."""


@dataclass(frozen=True)
class Bank:
    answers: list[Entry]
    questions: list[Question]
    """A question that stands in several splits counts for the last, so none is known and asked."""

    @cached_property
    def texts(self) -> list[str]:
        """In the order of the index's vectors."""
        return [entry.text for entry in self.answers] + [q.text for q in self.questions]

    @cached_property
    def open_ended(self) -> bool:
        """Whether many answers came with no question, and so must be found by their own text."""
        worded = {a for q in self.questions if q.cut or q.split == "train" for a in q.answers}
        return len(worded) <= (1 - _UNWORDED) * len(self.answers)

    @cached_property
    def irreplaceable(self) -> set[int]:
        """The held-out questions without which their answers would have none.

        To ask those of a FAQ that lacks them would score another model than the one shipped.
        """
        worded = {a for q in self.questions if q.split == "train" for a in q.answers}
        alone = {n for n, q in enumerate(self.questions) if q.cut and worded.isdisjoint(q.answers)}
        return set() if self.open_ended else alone

    @property
    def too_small(self) -> bool:
        """Whether dev has too few questions that can be asked, to tune and to choose by."""
        fewest = FEWEST_QUESTIONS if self.open_ended else FEWEST_DEV_QUESTIONS
        return len({*self.numbers(["dev"])} - self.irreplaceable) < fewest

    def numbers(self, splits: Collection[str]) -> list[int]:
        return [n for n, question in enumerate(self.questions) if question.split in splits]


def read_bank(dataset: str) -> Bank:
    return bank_of(dataset, *(Path(f"data/{of}/{dataset}.parquet") for of in ("pairs", "answers")))


def bank_of(dataset: str, path: Path, unpaired: Path) -> Bank:
    """Reads the bank from the files of a dataset's pairs and of its unpaired answers."""
    about = read_about(path, "pairs")
    if about["task"] != "qa":
        raise UserError(f"{dataset} holds no questions with answers. Add it with `--task faq`.")
    answers: list[Entry] = []
    numbers: dict[str, int] = {}
    listed = read_table(unpaired, "answers").to_pylist()
    if has_ids := bool(listed and "id" in listed[0]):
        answers = list(map(_entry, listed))
        numbers = {entry.id: n for n, entry in enumerate(answers)}

    def number(text: str, file: str, line: int) -> int:
        if (found := numbers.setdefault(spaced(text), len(answers))) == len(answers):
            answers.append(Entry(text, file, line))
        return found

    questions: dict[str, Question] = {}
    for n, row in enumerate(read_table(path, "pairs").to_pylist()):
        place = place_in(row.get("origin"), row["source_file"], row["source_line"])
        answer = numbers[row["entry"]] if has_ids else number(row["right"], *place)
        if row["label"] != len(about["classes"]) - 1:
            continue
        cut = (row["group"] or "").startswith("train-")
        known = questions.get(key := wording(row["left"]))
        if known is None or SPLITS.index(known.split) < SPLITS.index(row["split"]):
            questions[key] = Question(row["left"], row["split"], [answer], n, *place, cut)
        elif known.split == row["split"] and answer not in known.answers:
            known.answers.append(answer)
    if not has_ids:  # a public corpus, or an earlier release's dataset
        for row in listed:
            number(row["text"], row["source_file"], row["source_line"])
        answers = with_ids(answers, ((one.text, one.answers) for one in questions.values()))

    bank = Bank(answers, list(questions.values()))
    if len(answers) < 2:
        raise UserError(f"{dataset} has one answer, so there is nothing to choose. Add more.")
    if not bank.numbers(["train"]):
        raise UserError(f"{dataset} has no training question of its own. Add more questions.")
    return bank


def with_ids(answers: list[Entry], questions: Iterable[tuple[str, Sequence[int]]]) -> list[Entry]:
    first: dict[int, str] = {}
    for text, own in questions:
        for answer in own:
            first.setdefault(answer, text)
    ids = mint_all((entry.text, first.get(n)) for n, entry in enumerate(answers))
    return [entry._replace(id=own) for entry, own in zip(answers, ids, strict=True)]


def _entry(row: dict[str, Any]) -> Entry:
    place = place_in(row["appended"] and row["origin"], row["source_file"], row["source_line"])
    return Entry(row["text"], *place, **{n: row[n] for n in Entry._fields[3:] if n in row})
