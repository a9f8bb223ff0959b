"""The record of each question's split, by which a row keeps its split as its dataset changes.

Commands write it, and the ingest stage only reads it. A row's split follows from the record and
that row alone, so no edit of the other rows can move it.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pipeline.core.conflicts import require_merged
from pipeline.core.errors import UserError
from pipeline.core.formats import checked, stamped
from pipeline.core.tables import SPLITS
from pipeline.readers.corpus import Corpus, Pair
from pipeline.readers.resplit import Resplit
from pipeline.readers.store.groups import clusters_of, family, identity, linked

LEDGER = "splits.ledger"


@dataclass
class Ledger:
    resplit: Resplit
    clustered: bool = False
    """Whether a right text counts too. Else rows go by their left one alone."""
    splits: dict[str, str] = field(default_factory=dict)
    """The split of each text's identity and family; and of a row that is not its left text's."""

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        """Reads the file. A question that two clones gave different splits gets the earliest.

        So no model is tested on what it may have learnt in the other clone.
        """
        require_merged(path)
        try:
            lines = [*filter(None, path.read_text(encoding="utf-8-sig").splitlines())]
            header = next(line for line in lines if line.startswith("#"))
            about = checked(json.loads(header[1:]), "ledger", path)
            rows = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
            splits = dict(sorted(rows, key=lambda row: -SPLITS.index(row[1])))
            return cls(Resplit(**about["resplit"]), about["clustered"], splits)
        except (UserError, LookupError, StopIteration, TypeError, ValueError):
            raise damaged_ledger(path) from None

    def write(self, path: Path) -> None:
        """Writes sorted lines, which git merges as a set."""
        about = {"resplit": self.resplit.model_dump(), "clustered": self.clustered}
        lines = [f"# {json.dumps(stamped('ledger', about))}", *map(" ".join, self.splits.items())]
        path.write_bytes("\n".join([*sorted(lines), ""]).encode())

    def recorded(self, pair: Pair) -> str | None:
        left, splits = identity(pair.left), self.splits
        if split := splits.get(f"{left} {identity(pair.right)}") or splits.get(left):
            return split
        sides = (pair.left, pair.right)[: 1 + self.clustered]
        names = chain(map(identity, sides), map(family, sides))
        return next(filter(None, map(splits.get, names)), None)

    def knows(self, pair: Pair) -> bool:
        return identity(pair.left) in self.splits or self.recorded(pair) is not None

    def split_of(self, pair: Pair) -> str:
        return self.recorded(pair) or self.by_lot(family(pair.left))

    def by_lot(self, name: str) -> str:
        draw = int.from_bytes(self._draw(name)[:8]) / 2**64
        dev, test = self.resplit.dev, self.resplit.test
        return "dev" if draw < dev else "test" if draw < dev + test else "train"

    def cut(self, pairs: Iterable[Pair]) -> list[Pair]:
        """The given dev and test rows stay as they are."""
        return [Pair(self.split_of(p), *p[1:]) if p.split == "train" else p for p in pairs]

    def keep(self, pairs: Iterable[Pair]) -> None:
        """Records the splits that these rows have."""
        for pair in pairs:
            left = identity(pair.left)
            if self.splits.setdefault(left, pair.split) != pair.split:
                self.splits[f"{left} {identity(pair.right)}"] = pair.split

    def extend(self, corpus: Corpus) -> None:
        """Places the new questions: with known ones that they are paired with, or else by lot."""
        rows = uncut_rows(corpus)
        self.clustered = corpus.task == "pairs" and clusters_of(rows) is not None
        texts = [pair.left for pair in rows]
        texts = [text for p in rows for text in (p.left, p.right)] if self.clustered else texts
        families = dict(zip(map(identity, texts), map(family, texts), strict=True))
        if not (new := self._join_families(families)):
            return
        links = [(identity(p.left), identity(p.right if self.clustered else p.left)) for p in rows]
        first = dict[str, str]()
        kin = [(name, first.setdefault(families[name], name)) for name in sorted(new)]
        root = linked((a, b) for a, b in chain(links, kin) if a != b and a in new and b in new)
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for left, right in links:
            if (left in new) != (right in new):
                name, other = (left, right) if left in new else (right, left)
                votes[root(name)][self.splits[other]] += 1
        placed: dict[str, str] = {
            unit: max(SPLITS, key=counts.__getitem__) for unit, counts in votes.items()
        }
        units = {name: root(name) for name in new}
        free = sorted({*units.values()} - placed.keys(), key=self._draw)
        had = {pair.group: "" for pair in rows}
        for pair, (left, _) in zip(rows, links, strict=True):
            had[pair.group] = self.splits.get(left) or had[pair.group]
        counts = Counter(had.values())
        for split in ("dev", "test"):
            due = max(0, round(getattr(self.resplit, split) * len(had)) - counts[split])
            placed |= dict.fromkeys(free[:due], split)
            free = free[due:]
        self.splits |= {name: placed.get(unit, "train") for name, unit in units.items()}
        self._join_families(families)

    def _join_families(self, families: dict[str, str]) -> set[str]:
        """Gives a new text the split of a known one that differs only in its punctuation.

        Returns the texts that are left without a split.
        """
        splits, unknown = self.splits, [name for name in families if name not in self.splits]
        for name in sorted(n for n, kin in families.items() if kin not in splits and n in splits):
            splits.setdefault(families[name], splits[name])
        for name in unknown:
            if families[name] in splits:
                splits.setdefault(name, splits[families[name]])
        return {name for name in unknown if name not in splits}

    def _draw(self, name: str) -> bytes:
        """Orders groups as `resplit` does, so that a first cut is the same as its."""
        return hashlib.sha256(f"{self.resplit.seed}:train-{name}".encode()).digest()


def damaged_ledger(path: Path) -> UserError:
    return UserError(
        f"{path}, the record of the splits, is damaged or from a later pairflow. Restore it from "
        "git or DVC; without it, the splits are cut anew."
    )


def uncut_rows(corpus: Corpus) -> list[Pair]:
    return [pair for pair in corpus.pairs if pair.split == "train"]


def leaks(corpus: Corpus, cut: Sequence[Pair]) -> list[str]:
    """Warns if the cut of `corpus` has held out rows that share a question with train."""
    both = corpus.task == "pairs"

    def questions(pair: Pair) -> list[str]:
        return [family(text) for text in (pair.left, pair.right)[: 1 + both] if text]

    learnt = {name for pair in cut if pair.split == "train" for name in questions(pair)}
    held = [now for was, now in zip(corpus.pairs, cut, strict=True) if was.split != now.split]
    if not (shared := sum(not learnt.isdisjoint(questions(pair)) for pair in held)):
        return []
    cause = (
        "the pairs chain over a tenth of the rows together, so they are split by left text alone"
        if both and clusters_of(uncut_rows(corpus)) is None
        else "later rows have linked questions of different splits"
    )
    return [
        f"{shared:,} of {len(held):,} dev and test rows share a question with train, since "
        f"{cause}. Scores may be too good; for clean ones, give files of other questions with "
        "--dev and --test."
    ]
