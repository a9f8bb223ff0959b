"""A FAQ run's part of the report: how often its first answer is right, and when it declines."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.formats import read_json
from pipeline.core.tables import read_table
from pipeline.learning.bootstrap import FAQ_TITLES, exchange_p
from pipeline.learning.caveats import stored_caveats
from pipeline.stages.report import thresholds
from pipeline.stages.report.charts import Chart, chart
from pipeline.stages.report.tables import Cell, Line, Table, bounds, p_value, percent, plain
from pipeline.stages.report.verdict import Entrant, Rival, Verdict, verdict, with_interval

BASELINES = {
    "bm25": "keyword search (BM25)",
    "untrained": "the untrained encoder",
    "untrained_head": "the untrained encoder with a classifier",
}
_DECLINING = {
    "answered": "questions answered",
    "precision": "right, of those answered",
    "accuracy": "answered and right",
    "hidden_recall": "declined when the right answer is hidden",
    "unanswerable_recall": "declined, of your unanswerable examples",
}
_ERRORS = 10


@dataclass(frozen=True)
class Faq:
    name: str
    metrics: dict[str, Any]
    test: pa.Table
    caveats: list[str]

    def column(self, name: str) -> np.ndarray:
        values: np.ndarray = self.test[name].to_numpy()
        return values

    @property
    def rivals(self) -> dict[str, Rival]:
        scores, right = self.metrics["test"], self.column("right").astype(float)
        return {
            key: Rival(
                BASELINES[key],
                scores["p_at_1"] - theirs["p_at_1"],
                exchange_p(right - (self.column(f"rank_{key}") == 1)),
            )
            for key, theirs in scores["baselines"].items()
        }

    @property
    def errors(self) -> list[dict[str, Any]]:
        """The wrong answers that it was surest of."""
        wrong = self.test.filter(~pc.field("right")).sort_by([("confidence", "descending")])
        found: list[dict[str, Any]] = wrong.slice(0, _ERRORS).to_pylist()
        return found


def read_faq(name: str) -> Faq:
    table = read_table(Path(f"runs/{name}/predictions.parquet"), "faq_predictions")
    test, metrics = table.filter(pc.field("split") == "test"), Path(f"runs/{name}/metrics.json")
    return Faq(name, read_json(metrics), test, stored_caveats(Path(), f"faq_evaluate@{name}") or [])


def faq_verdict(faqs: list[Faq]) -> Verdict:
    return verdict([*map(_entrant, faqs)], lambda a, b: (float((a - b).mean()), exchange_p(a - b)))


def _entrant(faq: Faq) -> Entrant:
    test, remark = faq.metrics["test"], "At its threshold it declines every one."
    found = with_interval(test["p_at_1"], *test["intervals"]["p_at_1"])
    if (declining := test["declining"])["precision"] is not None:
        remark = (
            f"At its threshold it answers {declining['answered']:.1%} of them, and "
            f"{declining['precision']:.1%} of those answers are right."
        )
    claim = f"puts a right answer first for {found} of the test questions"
    dev, right = faq.metrics["dev"]["p_at_1"], faq.column("right").astype(float)
    return Entrant(faq.name, dev, claim, right, [*faq.rivals.values()], faq.caveats, remark)


def faq_results(faq: Faq) -> Table:
    def cells(scores: dict[str, Any]) -> list[Cell]:
        return [Cell(percent(scores[n]), bounds(*scores["intervals"][n])) for n in FAQ_TITLES]

    test = faq.metrics["test"]
    lines = [Line([Cell(faq.name), *cells(test), Cell("")], "best")]
    for key, rival in faq.rivals.items():
        first = Cell(rival.name.removeprefix("the "), "baseline")
        found = [first, *cells(test["baselines"][key]), Cell(p_value(rival.p))]
        lines.append(Line(found, "baseline"))
    note = (
        f"Percent, on {test['questions']:,} test questions and {faq.metrics['answers']:,} answers. "
        "P@1 is how often the first answer is right, hit@10 how often one of the first ten is, "
        "and MRR the mean of 1 over the first right answer's rank. Brackets hold 95% intervals; "
        f"p is a paired randomisation test of P@1 against {faq.name}."
    )
    return Table("Results", ["run", *FAQ_TITLES.values(), "p"], lines, [note], faq.caveats)


def faq_tables(faq: Faq) -> list[Table]:
    dev, test = (faq.metrics[split]["declining"] for split in ("dev", "test"))
    lines = [
        plain(title, percent(dev.get(key)), percent(test.get(key)))
        for key, title in _DECLINING.items()
        if key in dev or key in test
    ]
    note = f"Percent. It answers when its confidence reaches {faq.metrics['threshold']:.2f}."
    selection = faq.metrics["selection"]
    trials = [
        Line(
            [
                Cell(trial["name"], "kept" if trial["kept"] else ""),
                *(Cell(percent(trial[name])) for name in ("p_at_1", "mrr")),
            ],
            "best" if trial["kept"] else "",
        )
        for trial in selection["trials"]
    ]
    return [
        Table("Declining", ["", "dev", "test"], lines, [note]),
        Table("What was tried on dev", ["ranker", "P@1", "MRR"], trials, selection["notes"]),
    ]


def faq_charts(faq: Faq) -> list[Chart]:
    right, confidence = faq.column("right"), faq.column("confidence")
    series = {"as the threshold falls": thresholds.answered_against_right(right, confidence)}
    if (now := faq.metrics["test"]["declining"])["precision"] is not None:
        series["at its threshold"] = [(100 * now["answered"], 100 * now["precision"])]
    axes = ("questions answered, %", "answers right, %")
    return [
        chart("Answered against right, on test", *axes, series, False, ((0, 100), (100,))),
        thresholds.calibration(right, confidence, "confidence", "answers right"),
    ]
