"""Works out a FAQ's scores and their 95% intervals, from how its held-out questions fared."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.features.faq.confidence import DEFAULT_THRESHOLD, Calibration
from pipeline.features.faq.params import TRAFFIC, DeclineParams
from pipeline.features.faq.signals import Signals
from pipeline.learning.bootstrap import draw_sums, interval
from pipeline.learning.caveats import too_small
from pipeline.learning.cuts import Flags, Floats, reliability
from pipeline.learning.faq.calibration import CalibrationData, OutcomeRow, confidence_of, graded
from pipeline.learning.faq.ranks import BASELINES, credits, rank_scores

Figures = dict[str, float | None]
_BINS = 5


class Scored(NamedTuple):
    metrics: dict[str, Any]
    predictions: pa.Table
    caveats: list[str]


def score(
    outcomes: pa.Table,
    about: dict[str, Any],
    calibration: Calibration,
    dataset: str,
    decline: DeclineParams,
) -> Scored:
    """Scores a table of outcomes, whose settings are `about`. It reads and writes no file."""
    rows, threshold = outcomes.to_pylist(), calibration.threshold
    data = CalibrationData(rows, decline.share, about["prior"], about["checked"])
    is_real = np.array([row["split"] == TRAFFIC for row in rows], bool)
    confidence = np.array([confidence_of(row, calibration) for row in rows])
    confidence[is_real] = data.real_confidences()

    metrics: dict[str, Any] = {"task": "faq", "dataset": dataset, "threshold": threshold}
    for split in ("dev", "test"):
        held_out = [row for row in rows if row["split"] == split]
        asked = [row for row in held_out if row["answerable"] and row["signals"]]
        metrics[split] = beside_baselines(asked) | {
            "declining": _declining_on_split(held_out, calibration),
            "unasked": sum(row["answerable"] for row in held_out) - len(asked),
        }
    if traffic := data.traffic:
        right, answerable = np.array([(r["rank"] == 1, r["answerable"]) for r in traffic]).T
        metrics[TRAFFIC] = beside_baselines([row for row in traffic if row["answerable"]]) | {
            "rows": len(traffic),
            "declining": declining(right, answerable, confidence[is_real], threshold),
        }
    metrics["headline"] = TRAFFIC if data.is_real and "p_at_1" in metrics[TRAFFIC] else "test"
    chosen_on, tests = data.graded(calibration), [row for row in rows if row["split"] == "test"]
    tried_on = chosen_on if data.is_real else graded(tests, calibration)
    metrics["cuts"] = chosen_on.usual_cuts(tried_on, DEFAULT_THRESHOLD)
    metrics |= {key: about[key] for key in ("answers", "known_questions", "selection")}

    caveats = _caveats(metrics, about["lost"])
    if (wanted := decline.precision) and (most := chosen_on.surest(DEFAULT_THRESHOLD)[1]) < wanted:
        caveats.append(
            f"Its rows cannot show the wanted precision of {wanted:g}. It has the threshold that "
            f"shows the most, which is {most:.3f}."
        )
    return Scored(metrics, _predictions(outcomes, confidence, threshold), caveats)


def with_intervals(ranks: Sequence[int]) -> dict[str, Any]:
    """Shares get Wilson's interval, which unlike a bootstrap has a width when all are right."""
    first, reciprocal, hit = credits(ranks).T
    intervals = {"p_at_1": _wilson(first), "mrr": _drawn(reciprocal), "hit_at_10": _wilson(hit)}
    return {**rank_scores(ranks), "intervals": intervals}


def declining(right: Flags, answerable: Flags, confidence: Floats, threshold: float) -> Figures:
    """Scores questions in their own proportions, the unanswerable ones among them."""
    sure = confidence >= threshold
    return {
        "answered": _mean(sure),
        "precision": _mean(right[sure]),
        "share": _mean(~answerable),
        "out_of_scope_recall": _mean(~sure[~answerable]),
        "decisions_right": _mean(np.where(sure, right, ~answerable)),
        "calibration_error": reliability(right, confidence, _BINS)[1],
    }


def _declining_on_split(rows: Sequence[OutcomeRow], calibration: Calibration) -> Figures:
    """Scores dev or test. The precision assumes the calibration's share of unanswerable ones."""
    threshold, asked = calibration.threshold, [r for r in rows if r["answerable"] and r["signals"]]

    def declined(replies: list[Signals]) -> float | None:
        return _mean(np.array([calibration(signals) < threshold for signals in replies if signals]))

    at_threshold = graded(rows, calibration).at(threshold)
    figures = {
        "answered": _mean(np.array([calibration(row["signals"]) >= threshold for row in asked])),
        "precision": at_threshold["precision"],
        "share": calibration.share,
        "precision_at_half": graded(rows, calibration, 0.5).at(threshold)["precision"],
        "accuracy": at_threshold["recall"],
        "hidden_recall": declined([row["hidden_signals"] for row in asked]),
    }
    others = declined([row["signals"] for row in rows if not row["answerable"]])
    return figures | ({} if others is None else {"unanswerable_recall": others})


def beside_baselines(rows: Sequence[OutcomeRow]) -> dict[str, Any]:
    if not (ours := [row["rank"] for row in rows]):
        return {"questions": 0, "baselines": {}}
    baselines = {}
    for name in BASELINES:
        if None not in (theirs := [row[f"rank_{name}"] for row in rows]):
            gaps = credits(ours)[:, 0] - credits(theirs)[:, 0]
            gain = {"p_at_1": float(gaps.mean()), "interval": _drawn(gaps)}
            baselines[name] = with_intervals(theirs) | {"gain": gain}
    return {"questions": len(rows), **with_intervals(ours), "baselines": baselines}


def _predictions(table: pa.Table, confidence: Floats, threshold: float) -> pa.Table:
    """Leaves out the examples of unanswerable questions, which only calibrate."""
    added = {"right": pc.equal(table["rank"], 1), "stored": pc.is_null(table["signals"])}
    added |= {"confidence": pa.array(confidence), "confident": pa.array(confidence >= threshold)}
    for name, column in added.items():
        table = table.append_column(name, column)
    shown = table.filter(pc.or_(table["answerable"], pc.equal(table["split"], TRAFFIC)))
    return shown.drop_columns(["answerable", "signals", "hidden_signals"])


def _caveats(metrics: dict[str, Any], lost: int) -> list[str]:
    scores, real = metrics[on := metrics["headline"]], metrics["headline"] == TRAFFIC
    caveats = [
        f"On {on}, its P@1 is below that of {BASELINES[name]}: {scores['p_at_1']:.1%} against "
        f"{theirs['p_at_1']:.1%}."
        for name, theirs in scores["baselines"].items()
        if theirs["p_at_1"] > scores["p_at_1"]
    ]
    if scores["questions"]:
        caveats[:0] = too_small(
            np.arange(scores["questions"]), "The traffic" if real else "The test split"
        )
    if scores.get("unasked"):
        which = (
            f"{scores['unasked']:,} test questions are"
            if scores["questions"]
            else "Each test question is"
        )
        caveats.append(
            f"{which} the only wording of an answer, and so not scored. To measure it, label some "
            f"real questions: `pairflow append {metrics['dataset']} FILE --traffic`."
        )
    if lost:
        caveats.append(
            f"{lost:,} real questions have answers that the FAQ no longer has, and are left out."
        )
    return caveats


def _wilson(marks: np.ndarray) -> list[float]:
    """SciPy has it too, but takes a second to load."""
    count, right, z = len(marks), float(marks.sum()), NormalDist().inv_cdf(0.975)
    reach = z * (right * (count - right) / count + z**2 / 4) ** 0.5
    low, high = ((right + z**2 / 2 + side) / (count + z**2) for side in (-reach, reach))
    return [low if right else 0.0, high if right < count else 1.0]


def _drawn(values: np.ndarray) -> list[float]:
    return list(interval(draw_sums(values[:, None])[:, 0] / len(values)))


def _mean(marks: Flags) -> float | None:
    return float(marks.mean()) if len(marks) else None
