"""Two recorded versions of a run, held against each other on the same rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lineage.kinds.run import Answer, Outcome, Run
from pipeline.core.errors import UserError
from pipeline.learning.bootstrap import FAQ_TITLES, STORED, TITLES


@dataclass(frozen=True)
class Match:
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
        if (both := _shared(old, new, split, every_seed=True))[0]:
            before, now = map(new.score, both)
            for name in (name for name in (*new.SCORES, STORED) if name in before and name in now):
                yield split, len(both[0]), name, before[name], now[name]


def on_its_rows(old: Run, new: Run, split: str = "dev") -> Match | None:
    """Compares them on the old version's rows, as it had them labelled."""
    return _match(new, *_shared(old, new, split))


def on_todays_rows(old: Run, new: Run) -> Match | None:
    """Compares them on the new version's dev rows, less any that the old one has learnt."""
    today = {row.key: row for row in new.outcomes("dev")}
    before = _corrected(old.retaken([*today.values()]), old, new)
    return _match(new, before, [today[row.key] for row in before])


def against_the_commonest(new: Run) -> Match | None:
    """Compares it, on dev, with always giving the commonest label or answer."""
    rows = new.outcomes("dev")
    [(commonest, _)] = Counter(answer for row in rows for answer in row.expected).most_common(1)
    return _match(new, [row._replace(given=commonest, chances=None) for row in rows], rows)


def flipped(old: Run, new: Run, splits: Sequence[str] = ("test",)) -> dict[str, Any] | None:
    """Lists the rows that they answer differently, by today's labels. None if not pulled."""
    try:
        then, today = ([row for s in splits for row in run.outcomes(s)] for run in (old, new))
        before = {row.key: row for row in _corrected(then, old, new)}
        both = [(before[now.key], now) for now in today if now.key in before]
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
    old: Run, new: Run, split: str, every_seed: bool = False
) -> tuple[list[Outcome], list[Outcome]]:
    """Gives both models' answers to the rows that both have, under the old labels.

    Scores on other rows do not compare, and spoilt labels would flatter a model that learnt them.
    """
    if new.successors(old) is None:
        return [], []
    now = {row.key: row for row in new.outcomes(split, every_seed)}
    before = [r for r in _corrected(old.outcomes(split, every_seed), old, new) if r.key in now]
    return before, [row.answered_as(now[row.key]) for row in before]


def _corrected(rows: Sequence[Outcome], old: Run, new: Run) -> list[Outcome]:
    """Gives each answer the name that it has today."""
    now = (new.successors(old) or {}).get
    return [
        row._replace(
            given=now(row.given, row.given), expected=tuple(now(a, a) for a in row.expected)
        )
        for row in rows
    ]


def _match(run: Run, old: Sequence[Outcome], new: Sequence[Outcome]) -> Match | None:
    if not new:
        return None
    name, p = run.lead(new, old)
    return Match(name, len(new), run.score(old)[name], run.score(new)[name], p)
