"""Two recorded versions of a run, held against each other on the same rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lineage.kinds.run import MOST_REPLACED, Answer, Outcome, Run
from lineage.noise import clear_fall
from pipeline.core.errors import UserError
from pipeline.learning.bootstrap import FAQ_TITLES, STORED, TITLES

SPLIT_TITLES = {"dev": "the dev split", "traffic": "real questions"}


@dataclass(frozen=True)
class Match:
    split: str
    score: str
    rows: int
    old: float
    new: float
    p: float
    """How often chance alone gives a gap as wide."""

    @property
    def gain(self) -> float:
        return self.new - self.old

    def __str__(self) -> str:
        title = (TITLES | FAQ_TITLES).get(self.score, self.score)
        scores = f"{title} {self.new:.4f} against {self.old:.4f}"
        return f"{scores} on {self.rows:,} rows (p = {self.p:.2f})"


def shared_scores(old: Run, new: Run) -> Iterator[tuple[str, int, str, float, float]]:
    """Gives each split, its rows that both have, a score's name, and that score before and now."""
    for split in ("dev", "test"):
        if (both := _shared(old, new, [split], every_seed=True))[0]:
            before, now = map(new.score, both)
            for name in (name for name in (*new.SCORES, STORED) if name in before and name in now):
                yield split, len(both[0]), name, before[name], now[name]


def fall(old: Run, new: Run, splits: Sequence[str], margin: float) -> str | None:
    """Names a score that fell by more than margin and noise, on these splits' rows together."""
    fallen = clear_fall(new, *_shared(old, new, splits, every_seed=True), margin)
    return f"on {' and '.join(splits)}, {fallen}" if fallen else None


def lost_rows(old: Run, new: Run) -> str | None:
    """Says if so many rows are gone or relabelled that too few may be left to show a fall."""
    if old.dataset != new.dataset:
        return None
    had, has = old.labels(new), new.labels(new)
    lost = sum(has.get(row) != label for row, label in had.items())
    if lost <= max(1, MOST_REPLACED * len(had)):
        return None
    return f"{lost:,} of the {len(had):,} rows are gone or relabelled"


def on_its_rows(old: Run, new: Run, split: str = "dev") -> Match | None:
    """Compares them on the old version's rows, as it had them labelled."""
    return _match(new, split, *_shared(old, new, [split]))


def on_todays_rows(old: Run, new: Run, split: str) -> Match | None:
    """Compares them on the new version's rows, less any that the old one has learnt."""
    today = {row.key: row for row in held_out(new, [split])}
    before = _corrected(old.retaken([*today.values()]), old, new)
    return _match(new, split, before, [today[row.key] for row in before])


def against_the_commonest(new: Run, split: str) -> Match | None:
    """Compares it with always giving the commonest label or answer."""
    if not (rows := new.outcomes(split)):
        return None
    [(commonest, _)] = Counter(answer for row in rows for answer in row.expected).most_common(1)
    return _match(new, split, [row._replace(given=commonest, chances=None) for row in rows], rows)


def held_out(run: Run, splits: Sequence[str], every_seed: bool = False) -> list[Outcome]:
    """Gives these splits' rows as one list. Each split numbers its questions from 0."""
    rows = []
    for place, split in enumerate(splits):
        for row in run.outcomes(split, every_seed):
            units = row.source.keys() & {"group", "cluster"}
            apart = {unit: row.source[unit] * len(splits) + place for unit in units}
            rows.append(row._replace(source=row.source | apart | {"split": split}))
    return rows


def flipped(old: Run, new: Run, splits: Sequence[str] = ("test",)) -> dict[str, Any] | None:
    """Lists the rows that they answer differently, by today's labels. None if not pulled."""
    try:
        both = []
        for split in splits:  # one question may stand in two splits, and fare differently in each
            before = {row.key: row for row in _corrected(old.outcomes(split), old, new)}
            both += [(before[now.key], now) for now in new.outcomes(split) if now.key in before]
    except UserError:
        return None

    def shown(answer: Answer) -> Answer:
        return next(
            one for one in (new.shown(answer), old.shown(answer), answer) if one is not None
        )

    change = {(False, True): "fixed", (True, False): "broken"}
    flips = [
        {key: now.source[key] for key in ("row", "left", "right", "file", "line")}
        | {"label": shown(now.expected[0]), "old": shown(was.given), "new": shown(now.given)}
        | {"change": change.get((was.given in now.expected, now.is_right))}
        for was, now in both
        if was.given != now.given
    ]
    counts = Counter(flip["change"] for flip in flips)
    ways = {"now_right": counts["fixed"], "now_wrong": counts["broken"]}
    return {"compared": len(both), **ways, "rows": flips}


def _shared(
    old: Run, new: Run, splits: Sequence[str], every_seed: bool = False
) -> tuple[list[Outcome], list[Outcome]]:
    """Gives both models' answers to the rows that both have, under the old labels.

    Scores on other rows do not compare, and spoilt labels would flatter a model that learnt them.
    """
    if new.successors(old) is None:
        return [], []
    now = {row.task: row for row in held_out(new, splits, every_seed)}
    rows = _corrected(held_out(old, splits, every_seed), old, new)
    before = [row for row in rows if row.task in now]
    return before, [row.answered_as(now[row.task]) for row in before]


def _corrected(rows: Sequence[Outcome], old: Run, new: Run) -> list[Outcome]:
    """Gives each answer the name that it has today."""
    now = (new.successors(old) or {}).get
    return [
        row._replace(
            given=now(row.given, row.given), expected=tuple(now(a, a) for a in row.expected)
        )
        for row in rows
    ]


def _match(run: Run, split: str, old: Sequence[Outcome], new: Sequence[Outcome]) -> Match | None:
    """Leaves out the questions that a FAQ looks up, which measure nothing."""
    old, new = ([row for row in rows if not row.is_stored] for rows in (old, new))
    if not new:
        return None
    name, p = run.lead(new, old)
    return Match(split, name, len(new), run.score(old)[name], run.score(new)[name], p)
