"""Line charts, as coordinates that the template draws in SVG."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pipeline.learning.bootstrap import TITLES
from pipeline.learning.scores import tie_blocks
from pipeline.stages.report.runs import Run
from pipeline.stages.report.tables import headline

_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 348, 10, 196
_ROC_POINTS = 200

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: list[float]
    start: int
    stop: int

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.stop - self.start), 1)


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: dict[str, Points]
    dots: bool
    note: str = ""
    breaks: tuple[float, ...] = ()
    """No line leads to a point with one of these x."""

    def stretches(self, points: Points) -> list[Points]:
        starts = [n for n, (x, _) in enumerate(points) if not n or x in self.breaks]
        return [points[start:stop] for start, stop in pairwise([*starts, len(points)])]


def chart(
    title: str,
    x: str,
    y: str,
    series: dict[str, Points],
    dots: bool = True,
    reach: tuple[Sequence[float], Sequence[float]] = ((), ()),
    note: str = "",
) -> Chart:
    """Each axis also takes in its values in `reach`."""
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
    whole = dots and not reach[0] and all(v == int(v) for v in xs)
    across = Axis(x, _ticks([*xs, *reach[0]], whole), _LEFT, _RIGHT)
    return Chart(
        title, across, Axis(y, _ticks([*ys, *reach[1]]), _BOTTOM, _TOP), series, dots, note
    )


def _ticks(values: Sequence[float], whole: bool = False) -> list[float]:
    """About five round numbers that enclose the values."""
    low, high = min(values), max(values)
    rough = max((high - low) / 5 or abs(high) / 10 or 1, whole)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(step * index, 10) for index in range(first, max(last, first + 1) + 1)]


def learning_curves(run: Run) -> list[Chart]:
    def series(*names: str) -> dict[str, Points]:
        return {
            name.replace("_", " ") + (f", seed {seed}" if len(run.curves) > 1 else ""): curves[name]
            for seed, curves in run.curves.items()
            for name in names
        }

    return [
        chart("Loss", "epoch", "cross-entropy", series("train_loss", "dev_loss")),
        chart("Dev scores", "epoch", "score", series("dev_accuracy", "dev_macro_f1")),
    ]


def roc_curves(run: Run) -> list[Chart]:
    """Draws the first seed's ROC; with more than two classes, each against the rest."""
    series = {}
    for index in [1] if len(run.classes) == 2 else range(len(run.classes)):
        positive = run.test.labels == index
        if positive.any() and not positive.all():
            sizes, hits = tie_blocks(positive, run.test.probabilities[0, :, index])
            xs, ys = (np.append(0, part.cumsum() / part.sum()) for part in (sizes - hits, hits))
            # Thinned evenly along the curve, so that its steep start keeps its shape.
            kept = np.unique(np.searchsorted(xs + ys, np.linspace(0, 2, _ROC_POINTS)))
            series[run.classes[index]] = [(float(xs[at]), float(ys[at])) for at in kept]
    axes = ("false positive rate", "true positive rate")
    return [chart("ROC on test", *axes, series, dots=False)] if series else []


def sweeps(runs: Sequence[Run]) -> Iterator[Chart]:
    """Three or more runs that differ in one number alone."""
    families: dict[tuple[str, str], dict[float, Run]] = defaultdict(dict)
    for run in runs:
        for name, value in (settings := run.settings).items():
            if type(value) in (int, float):
                families[name, repr(settings | {name: None})][value] = run
    for (name, _), family in families.items():
        if len(family) >= 3:
            score = headline(first := next(iter(family.values())))
            series = {
                split: [(value, family[value].metrics[split][score]) for value in sorted(family)]
                for split in ("dev", "test")
            }
            yield chart(f"{first.params.model} by {name}", name, TITLES[score], series)
