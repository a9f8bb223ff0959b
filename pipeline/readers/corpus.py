"""A reader returns a corpus, which is made of these rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pipeline.readers.sources.lines import SourceLine


class Pair(NamedTuple):
    split: str
    left: str
    right: str
    label: int
    group: str | None
    source_file: str
    source_line: int
    entry: str | None = None
    """In a FAQ, the id of the answer."""
    origin: str | None = None
    """For a row that was appended, the user's file and line."""


class UnpairedAnswer(NamedTuple):
    text: str
    source_file: str
    source_line: int


Fields = dict[str, str | list[str]]
"""An entry's other columns. Where its rows differ in one, that has all their values."""


def values_of(field: str | list[str]) -> list[str]:
    return [field] if isinstance(field, str) else field


class IngestedEntry(NamedTuple):
    """One answer of a FAQ, and where its text stands in the project."""

    text: str
    source_file: str
    source_line: int
    id: str
    fields: Fields
    origin: str | None
    """The user's own file and line."""
    appended: bool
    aliases: list[str]
    """The ids of the entries that were merged into it."""
    former: list[str]
    """The digests of the texts that it and those have had."""
    public: Sequence[str] = ()
    """The names of the fields that the team has made public."""
    expires: str | None = None
    """The last day on which it is served, as an ISO date."""
    original: str | None = None
    """The answer as it was before its first correction, which is what tuning reads."""


class Asked(NamedTuple):
    """A question that was put to a FAQ, and is none of its own."""

    text: str
    entry: str | None
    """None if no answer fits."""
    kind: str
    """`traffic` for a real one. An example of an unanswerable one is `dev`, or `test`."""
    source_file: str
    source_line: int


@dataclass
class Corpus:
    task: Literal["pairs", "qa"]
    language: str
    classes: list[str]
    pairs: list[Pair]
    unpaired: list[UnpairedAnswer] = field(default_factory=list)
    """Answers that stand in no pair, which retrieval still indexes."""
    notes: list[str] = field(default_factory=list)
    """How its files were read, for the receipt."""
    directed: bool = False
    """Whether a pair's label may change when its sides are swapped, as in entailment."""
    warnings: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    """Warnings that bear on the scores, and so go into the report."""
    is_cut: bool = False
    """Whether its reader has applied `resplit` already."""
    asked: list[Asked] = field(default_factory=list)
    entries: list[IngestedEntry] = field(default_factory=list)
    """All the answers of a FAQ."""

    @property
    def right_only(self) -> bool:
        """Says whether it holds questions with their right answers, and no wrong ones."""
        return self.task == "qa" and all(p.label == 1 for p in self.pairs if p.split == "train")


SAME_OR_NOT = ["different", "same"]
RIGHT_OR_NOT = ["wrong", "right"]
BY_RETRIEVAL = ["unrelated", "related", "adequate"]


def place_in(origin: str | None, file: str, line: int) -> tuple[str, int]:
    """Gives the file and the line of an origin such as `may.csv, line 7`; or else those given."""
    place = re.fullmatch(r"(.*), \w+ ([0-9]{1,9})", origin or "", re.S)
    return (place[1], int(place[2])) if place else (file, line)


def pair_at(
    line: SourceLine, split: str, left: str, right: str, label: object, group: str | None = None
) -> Pair:
    """Makes the pair of a line, whose label must be 0 or 1."""
    try:
        number = float(str(label))  # a spreadsheet may have saved 1 as 1.0
    except ValueError:
        number = None
    if number not in (0, 1):
        raise line.fault(f"the label must be 0 or 1, not {label!r}")
    return Pair(split, left, right, int(number == 1), group, line.file, line.number)


def tab_separated_pairs(lines: Iterator[SourceLine], split: str) -> list[Pair]:
    pairs = []
    for line in lines:
        left, right, label = line.fields(3)
        pairs.append(pair_at(line, split, left, right, label))
    return pairs
