"""The record of each question's split, by which a row keeps its split as its dataset changes.

Commands write it, and the ingest stage only reads it. A row's split follows from the record and
that row alone, so no edit of the other rows can move it.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.core.conflicts import require_merged
from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json, stamped, write_json
from pipeline.core.tables import SPLITS
from pipeline.readers.corpus import Corpus, Pair
from pipeline.readers.resplit import Resplit
from pipeline.readers.table.groups import clusters_of, family, identity, linked

FILE = "splits.json"
_VERSION = 2
"""Version 1 knows no families, and draws an unknown row's lot by its identity."""


@dataclass
class Ledger:
    resplit: Resplit
    clustered: bool = False
    """Whether a right text counts too. Else rows go by their left one alone."""
    splits: dict[str, str] = field(default_factory=dict)
    """The split of each text's identity and family; and of a row that is not its left text's."""
    version: int = _VERSION

    @classmethod
    def load(cls, folder: Path, resplit: Resplit) -> "Ledger | None":
        """None if there is none, or if params.yaml has since asked for another cut."""
        if not (path := folder / FILE).exists():
            return None
        require_merged(path)
        try:
            held = checked(read_json(path), "splits", path, _VERSION)
            splits = {name: split for split in SPLITS for name in held[split]}
            ledger = cls(Resplit(**held["resplit"]), held["clustered"], splits, held["version"])
        except (UserError, KeyError, TypeError, ValueError):
            raise UserError(
                f"{path}, the record of the splits, is damaged or from a later pairflow. Restore "
                "it from git or DVC; without it, the splits are cut anew."
            ) from None
        return ledger if ledger.resplit == resplit else None

    @property
    def is_current(self) -> bool:
        return self.version == _VERSION

    def write(self, path: Path) -> None:
        about = {"resplit": self.resplit.model_dump(), "clustered": self.clustered}
        names = {s: sorted(name for name, at in self.splits.items() if at == s) for s in SPLITS}
        write_json(path, stamped("splits", about | names, self.version))

    def recorded(self, pair: Pair) -> str | None:
        left, right = identity(pair.left), identity(pair.right)
        found = self.splits.get(f"{left} {right}") or self.splits.get(left)
        found = found or (self.splits.get(right) if self.clustered else None)
        if found or not self.is_current:
            return found
        sides = (pair.left, pair.right)[: 1 + self.clustered]
        return next(filter(None, (self.splits.get(family(text)) for text in sides)), None)

    def split_of(self, pair: Pair) -> str:
        if found := self.recorded(pair):
            return found
        name = (family if self.is_current else identity)(pair.left)
        draw = int.from_bytes(self._draw(name)[:8]) / 2**64
        dev, test = self.resplit.dev, self.resplit.test
        return "dev" if draw < dev else "test" if draw < dev + test else "train"

    def cut(self, pairs: Iterable[Pair]) -> list[Pair]:
        """The given dev and test rows stay as they are."""
        return [p._replace(split=self.split_of(p)) if p.split == "train" else p for p in pairs]

    def keep(self, pairs: Iterable[Pair]) -> None:
        """Records the splits that these rows have."""
        for pair in pairs:
            left = identity(pair.left)
            if self.splits.setdefault(left, pair.split) != pair.split:
                self.splits[f"{left} {identity(pair.right)}"] = pair.split

    def place(self, questions: Iterable[str]) -> None:
        """Records for new questions the splits that they would get by lot, if added by hand."""
        self.keep(self.cut(Pair("train", text, "", 1, None, "", 0) for text in questions))

    def extend(self, corpus: Corpus) -> None:
        """Places the new questions: with known ones that they are paired with, or else by lot."""
        rows = uncut_rows(corpus)
        self.clustered = corpus.task == "pairs" and clusters_of(rows) is not None
        links = [(identity(p.left), identity(p.right if self.clustered else p.left)) for p in rows]
        texts = (text for pair in rows for text in (pair.left, pair.right)[: 1 + self.clustered])
        families = {identity(text): family(text) for text in texts}
        self._join_families(families)
        new, first = families.keys() - self.splits.keys(), dict[str, str]()
        kin = [(name, first.setdefault(families[name], name)) for name in sorted(new)]
        root = linked(link for link in (*links, *kin) if new.issuperset(link))
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for link in links:
            for name, other in (link, link[::-1]):
                if name in new and other not in new:
                    votes[root(name)][self.splits[other]] += 1
        placed: dict[str, str] = {
            unit: max(SPLITS, key=counts.__getitem__) for unit, counts in votes.items()
        }
        free = sorted({root(name) for name in new} - placed.keys(), key=self._draw)
        had = {pair.group: "" for pair in rows}
        for pair, (left, _) in zip(rows, links, strict=True):
            had[pair.group] = self.splits.get(left) or had[pair.group]
        counts = Counter(had.values())
        for split in ("dev", "test"):
            due = max(0, round(getattr(self.resplit, split) * len(had)) - counts[split])
            placed |= dict.fromkeys(free[:due], split)
            free = free[due:]
        self.splits |= {name: placed.get(root(name), "train") for name in new}
        self._join_families(families)
        self.version = _VERSION

    def _join_families(self, families: dict[str, str]) -> None:
        """Gives a new text the split of a known one that differs only in its punctuation."""
        for name in sorted(families.keys() & self.splits.keys()):
            self.splits.setdefault(families[name], self.splits[name])
        for name, kin in families.items():
            if kin in self.splits:
                self.splits.setdefault(name, self.splits[kin])

    def _draw(self, name: str) -> bytes:
        """The order in which `resplit` takes groups, so that a first cut is the same as its."""
        return hashlib.sha256(f"{self.resplit.seed}:train-{name}".encode()).digest()


def uncut_rows(corpus: Corpus) -> list[Pair]:
    return [pair for pair in corpus.pairs if pair.split == "train"]


def leaks(corpus: Corpus, cut: Sequence[Pair]) -> list[str]:
    """A warning, if the cut of `corpus` has held out rows that share a question with train."""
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
