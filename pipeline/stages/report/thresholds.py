"""How far a score can be trusted: what a cut on it gives, and whether it is a true probability."""

from typing import Any

import numpy as np

from pipeline.learning.cuts import Graded, reliability
from pipeline.learning.scores import tie_blocks
from pipeline.stages.report.charts import Chart, Points, chart
from pipeline.stages.report.runs import Run
from pipeline.stages.report.tables import Table, percent, plain

ON_DEV = "Each cut is chosen on dev, with a margin."
_POINTS = 100
_MANY = 500  # rows, from which ten bins are full enough
_PERCENT = (0, 100)


def trust(run: Run) -> tuple[list[Chart], list[Table]]:
    """Shows the cuts on the last class, for the first seed, which is the one that answers."""
    positive, scores = run.test.labels == len(run.classes) - 1, run.test.probabilities[0, :, -1]
    if not positive.any():
        return [], []
    name = f"“{run.classes[-1]}”"
    rows = Graded(positive, scores)
    by_threshold = {cut: rows.at(cut) for cut in np.linspace(0, 1, _POINTS + 1).tolist()}
    series = {
        key: [
            (cut, 100 * value) for cut, at in by_threshold.items() if (value := at[key]) is not None
        ]
        for key in ("precision", "recall")
    }
    axes = (f"threshold for {name}", "percent")
    curves = chart("Precision and recall on test", *axes, series, False, ((0, 1), _PERCENT))
    dev = Graded(run.dev.labels == len(run.classes) - 1, run.dev.probabilities[0, :, -1])
    how = f"A row counts as {name} when its probability reaches the cut. {ON_DEV}"
    table = cuts_table(run.name, dev.usual_cuts(rows), "test", how)
    return [curves, calibration(positive, scores, f"probability of {name}", "truly so")], [table]


def cuts_table(run: str, cuts: list[dict[str, Any]], tried_on: str, how: str) -> Table:
    lines = [
        plain(
            f"{choice['wanted']:.0%}",
            "too few rows show it" if choice["cut"] is None else f"{choice['cut']:.3f}",
            *(percent(choice.get(key)) for key in ("precision", "recall")),
        )
        for choice in cuts
    ]
    head = ["wanted", "cut", f"precision on {tried_on}", f"recall on {tried_on}"]
    note = f"Percent. {how} `pairflow threshold {run} --precision 0.95` gives any other."
    return Table("Cuts for a wanted precision", head, lines, [note])


def calibration(
    positive: np.ndarray, scores: np.ndarray, said: str, seen: str, on: str = "test"
) -> Chart:
    points, error = reliability(positive, scores, 10 if len(scores) >= _MANY else 5)
    series: dict[str, Points] = {
        "this model": [(x, 100 * y) for x, y in points],
        "perfect": [(0, 0), (1, 100)],
    }
    note = f"Its probabilities are off by {100 * error:.1f} points on average."
    return chart(f"Calibration on {on}", said, f"{seen}, %", series, True, ((0, 1), _PERCENT), note)


def answered_against_right(right: np.ndarray, confidence: np.ndarray) -> Points:
    """In percent, as the threshold falls. Questions of equal confidence come in together."""
    sizes, hits = (part.cumsum() for part in tie_blocks(right, confidence))
    kept = np.unique(np.searchsorted(sizes, np.linspace(0, len(right), _POINTS + 1)[1:]))
    return [(float(100 * sizes[at] / len(right)), float(100 * hits[at] / sizes[at])) for at in kept]
