"""How far a score can be trusted: what a cut on it gives, and whether it is a true probability."""

import numpy as np

from pipeline.learning.cuts import Graded, reliability
from pipeline.learning.scores import tie_blocks
from pipeline.stages.report.charts import Chart, Points, chart
from pipeline.stages.report.runs import Run
from pipeline.stages.report.tables import Table, percent, plain

CUTS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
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
    found = {cut: rows.at(cut) for cut in np.linspace(0, 1, _POINTS + 1).tolist()}
    series = {
        key: [(cut, 100 * value) for cut, at in found.items() if (value := at[key]) is not None]
        for key in ("precision", "recall")
    }
    axes = (f"threshold for {name}", "percent")
    curves = chart("Precision and recall on test", *axes, series, False, ((0, 1), _PERCENT))
    lines = [
        plain(cut, f"{(scores >= cut).sum():,}", *map(percent, rows.at(cut).values()))
        for cut in CUTS
    ]
    note = (
        f"A test row counts as {name} when its probability reaches the threshold. Choose one on "
        f"dev, with `pairflow threshold {run.name} --precision 0.95`."
    )
    table = Table("At each threshold", ["threshold", "rows", "precision", "recall"], lines, [note])
    return [curves, calibration(positive, scores, f"probability of {name}", "truly so")], [table]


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
