"""A FAQ run's part of the report: how often its first answer is right, and when it declines."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.formats import read_json
from pipeline.features.faq.migration import current_metrics, read_predictions
from pipeline.features.faq.params import TRAFFIC
from pipeline.learning.bootstrap import FAQ_TITLES, exchange_p
from pipeline.learning.caveats import stored_caveats
from pipeline.learning.faq.confusions import Confusion, confusions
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
    "share": "unanswerable questions that this counts",
    "precision_at_half": "right, of those answered, if half are unanswerable",
    "accuracy": "answered and right",
    "decisions_right": "answered rightly, or rightly declined",
    "hidden_recall": "declined when the right answer is hidden",
    "unanswerable_recall": "declined, of your unanswerable examples",
    "out_of_scope_recall": "declined, of the unanswerable ones",
}
_ERRORS, _SHOWN = 10, 80


@dataclass(frozen=True)
class Faq:
    name: str
    metrics: dict[str, Any]
    test: pa.Table
    """The questions that the headline is of: the real ones, or else test's."""
    unasked: list[dict[str, Any]]
    """Questions that are their answers' only wordings, and so could not be scored."""
    caveats: list[str]
    confused: list[Confusion]

    @property
    def headline(self) -> str:
        return str(self.metrics["headline"])

    @property
    def scores(self) -> dict[str, Any]:
        return dict(self.metrics[self.headline])

    @property
    def in_scope(self) -> np.ndarray:
        return np.array([answer is not None for answer in self.test["expected"].to_pylist()], bool)

    def column(self, name: str) -> np.ndarray:
        values: np.ndarray = self.test[name].to_numpy()
        return values

    @property
    def rivals(self) -> dict[str, Rival]:
        scores, right = self.scores, self.column("right").astype(float)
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
        surest: list[dict[str, Any]] = wrong.slice(0, _ERRORS).to_pylist()
        return surest


def read_faq(name: str) -> Faq:
    table, stored = read_predictions(Path(f"runs/{name}/predictions.parquet")), pc.field("stored")
    metrics = current_metrics(read_json(Path(f"runs/{name}/metrics.json")))
    real = metrics["headline"] == TRAFFIC
    test = table.filter(
        pc.field("split") == TRAFFIC if real else (pc.field("split") == "test") & ~stored
    )
    unasked = [] if real else table.filter(stored & (pc.field("split") == "test")).to_pylist()
    caveats = stored_caveats(Path(), f"faq_evaluate@{name}") or []
    return Faq(name, metrics, test, unasked[:_ERRORS], caveats, confusions(table)[:_ERRORS])


def faq_verdict(faqs: list[Faq]) -> Verdict:
    if not (measured := [faq for faq in faqs if faq.scores["questions"]]):
        said = [
            f"{faqs[0].name} has one wording for each answer, so it has no new question to be "
            "scored on. Its weights and its confidence are estimates from other FAQs.",
            "To find out how good it is, label some fifty questions that people have asked.",
        ]
        return Verdict(faqs[0].name, "Not measured yet", "unsure", said, faqs[0].caveats)
    return verdict(
        [*map(_entrant, measured)], lambda a, b: (float((a - b).mean()), exchange_p(a - b))
    )


def _entrant(faq: Faq) -> Entrant:
    scores, real = faq.scores, faq.headline == TRAFFIC
    p_at_1 = with_interval(scores["p_at_1"], *scores["intervals"]["p_at_1"])
    fared, remark = scores["declining"], "At its threshold it declines every one."
    if fared["precision"] is not None and real:
        remark = (
            f"Of all {scores['rows']:,} real questions, {fared['share']:.0%} have no answer. It "
            f"answers {fared['answered']:.1%}, and {fared['precision']:.1%} of those rightly."
        )
    elif not real:
        remark = (
            "That is not what its users will get. Their questions are harder than a FAQ's own "
            "wordings, and half of them may have no answer. To measure those, label some fifty."
        )
    which = "real questions that have an answer" if real else "FAQ's own test questions"
    claim = f"puts a right answer first for {p_at_1} of the {which}"
    dev, right = faq.metrics["dev"].get("p_at_1", 0), faq.column("right").astype(float)
    return Entrant(faq.name, dev, claim, right, [*faq.rivals.values()], faq.caveats, remark)


def faq_results(faq: Faq) -> Table:
    def cells(scores: dict[str, Any]) -> list[Cell]:
        return [Cell(percent(scores[n]), bounds(*scores["intervals"][n])) for n in FAQ_TITLES]

    if not (test := faq.scores)["questions"]:
        return Table("Results", [], [], ["Nothing has been measured."], faq.caveats)
    which = "real" if faq.headline == TRAFFIC else "test"
    lines = [Line([Cell(faq.name), *cells(test), Cell("")], "best")]
    for key, rival in faq.rivals.items():
        first = Cell(rival.name.removeprefix("the "), "baseline")
        row = [first, *cells(test["baselines"][key]), Cell(p_value(rival.p))]
        lines.append(Line(row, "baseline"))
    note = (
        f"Percent, on {test['questions']:,} {which} questions and {faq.metrics['answers']:,} "
        "answers. P@1 is how often the first answer is right, hit@10 how often one of the first "
        "ten is, and MRR the mean of 1 over the first right answer's rank. Brackets hold 95% "
        f"intervals; p is a paired randomisation test of P@1 against {faq.name}."
    )
    return Table("Results", ["run", *FAQ_TITLES.values(), "p"], lines, [note], faq.caveats)


def faq_tables(faq: Faq) -> list[Table]:
    splits = (s for s in (TRAFFIC, "dev", "test") if faq.metrics.get(s, {}).get("questions"))
    fared = {split: faq.metrics[split]["declining"] for split in splits}
    lines = [
        plain(title, *(percent(figures.get(key)) for figures in fared.values()))
        for key, title in _DECLINING.items()
        if any(key in figures for figures in fared.values())
    ]
    note = (
        f"Percent. It answers when its confidence reaches {faq.metrics['threshold']:.2f}. Traffic "
        "is measured. Dev and test hold the FAQ's own questions, which are easier than its users', "
        "and their share right is an estimate at the share assumed."
    )
    unasked = [
        plain(r["question"], f"{r['source_file']}, line {r['source_line']}") for r in faq.unasked
    ]
    how = (
        "Drawn by lot. With no real questions at hand, have someone ask each of these in their own "
        f"words, and give those with their answers to `pairflow evaluate {faq.name} FILE`."
    )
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
    title = "What was tried on dev" if trials else "How it was built"
    return [
        *([Table("Declining", ["", *fared], lines, [note])] if lines else []),
        *_cuts(faq),
        *_confused(faq),
        *(
            [Table("Questions to label", ["stored question", "source"], unasked, [how])]
            if unasked
            else []
        ),
        Table(title, ["ranker", "P@1", "MRR"], trials, selection["notes"]),
    ]


def _cuts(faq: Faq) -> list[Table]:
    if not faq.metrics["cuts"] or not faq.scores["questions"]:
        return []
    share = faq.scores["declining"]["share"]
    how = f"{thresholds.ON_DEV} Its precision assumes that {share:.0%} of questions have no answer."
    if faq.headline == TRAFFIC:
        how = f"Each is chosen with a margin on these questions. {share:.0%} have no answer."
    return [thresholds.cuts_table(faq.name, faq.metrics["cuts"], faq.headline, how)]


def _confused(faq: Faq) -> list[Table]:
    def short(text: str) -> str:
        return text[:_SHOWN] + "…" * (len(text) > _SHOWN)

    lines = [
        Line(
            [
                *map(Cell, map(short, pair.answers), pair.ids),
                Cell(f"{pair.times:,}"),
                Cell(short(pair.question)),
            ]
        )
        for pair in faq.confused
    ]
    note = "Wrong first answers, both ways, on dev, test and traffic. Merge them, or add wordings."
    head = ["entry", "taken for", "times", "as for"]
    return [Table("Confused entries", head, lines, [note], texts=True)] if lines else []


def faq_charts(faq: Faq) -> list[Chart]:
    if not faq.scores["questions"]:
        return []
    right, confidence, on = faq.column("right"), faq.column("confidence"), faq.headline
    series = {"as the threshold falls": thresholds.answered_against_right(right, confidence)}
    if (sure := faq.column("confident")).any():
        series["at its threshold"] = [(100 * float(sure.mean()), 100 * float(right[sure].mean()))]
    axes = ("questions answered, %", "answers right, %")
    note = f"{1 - faq.in_scope.mean():.0%} of these questions have no answer."
    return [
        chart(f"Answered against right, on {on}", *axes, series, False, ((0, 100), (100,)), note),
        thresholds.calibration(right, confidence, "confidence", "answers right", on),
    ]
