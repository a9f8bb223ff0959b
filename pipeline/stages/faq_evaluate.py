"""A FAQ's scores with their intervals, beside those of the baselines."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.formats import write_json
from pipeline.core.job import Job
from pipeline.core.progress import say
from pipeline.core.tables import read_about, read_table, write_table
from pipeline.features.faq.confidence import DEFAULT_CUT, Calibration
from pipeline.features.faq.params import TRAFFIC, DeclineParams
from pipeline.learning.caveats import too_small
from pipeline.learning.faq.calibration import confidence_of, evidence_of, graded
from pipeline.learning.faq.declining import as_they_came, on_own_questions
from pipeline.learning.faq.intervals import gain, with_intervals
from pipeline.learning.faq.ranks import BASELINES
from pipeline.learning.workplace import workplace


def run(job: Job) -> None:
    dataset, folder = job.params(str, f"faqs.{job.key}.dataset"), Path("runs", job.key)
    decline = job.params(DeclineParams, f"faqs.{job.key}.decline")
    source = Path("data/faq", job.key, "outcomes.parquet")
    table, about = read_table(source, "faq_outcomes"), read_about(source, "faq_outcomes")
    rows, calibration = table.to_pylist(), Calibration.read(folder / "calibration.json")
    evidence, cut = evidence_of(rows, about, decline.share), calibration.threshold
    real = iter(evidence.real_confidences())
    confidence = np.array(
        [next(real) if r["split"] == TRAFFIC else confidence_of(r, calibration) for r in rows]
    )

    metrics: dict[str, Any] = {"task": "faq", "dataset": dataset, "threshold": cut}
    for split in ("dev", "test"):
        own = [row for row in rows if row["split"] == split]
        asked = [row for row in own if row["answerable"] and row["signals"]]
        metrics[split] = _scores(asked) | {"declining": on_own_questions(own, calibration)}
        metrics[split]["unasked"] = sum(row["answerable"] for row in own) - len(asked)
    if traffic := evidence.traffic:
        right, answerable = np.array([(r["rank"] == 1, r["answerable"]) for r in traffic]).T
        fared = as_they_came(
            right, answerable, confidence[[r["split"] == TRAFFIC for r in rows]], cut
        )
        metrics[TRAFFIC] = _scores([row for row in traffic if row["answerable"]])
        metrics[TRAFFIC] |= {"rows": len(traffic), "declining": fared}
    metrics["headline"] = TRAFFIC if evidence.is_real and "p_at_1" in metrics[TRAFFIC] else "test"
    chosen_on, tests = evidence.graded(calibration), [row for row in rows if row["split"] == "test"]
    tried_on = chosen_on if evidence.is_real else graded(tests, calibration)
    metrics["cuts"] = chosen_on.usual_cuts(tried_on, DEFAULT_CUT)
    facts = {key: about[key] for key in ("answers", "known_questions", "selection")}
    write_json(folder / "metrics.json", metrics | facts)

    added = {"right": pc.equal(table["rank"], 1), "stored": pc.is_null(table["signals"])}
    for name, column in (
        added | {"confidence": confidence, "confident": confidence >= cut}
    ).items():
        table = table.append_column(name, pa.array(column))
    shown = table.filter(pc.field("answerable") | (pc.field("split") == TRAFFIC))
    shown = shown.drop_columns(["answerable", "signals", "hidden_signals"])
    write_table(folder / "predictions.parquet", "faq_predictions", shown, dataset=dataset)

    caveats = _caveats(metrics, about["lost"])
    if (wanted := decline.precision) and (most := chosen_on.surest(DEFAULT_CUT)[1]) < wanted:
        caveats.append(
            f"Its rows cannot show the wanted precision of {wanted:g}. It has the cut that shows "
            f"the most, which is {most:.3f}."
        )
    caveats += read_about(Path(f"data/pairs/{dataset}.parquet"), "pairs").get("caveats", [])
    for caveat in caveats:
        say(f"warning: {job.key}: {caveat}")
    job.note(caveats=caveats, **workplace())
    job.count_rows(len(table), len(shown), {"only calibrates": len(table) - len(shown)})


def _scores(rows: list[dict[str, Any]]) -> dict[str, Any]:
    if not (ours := [row["rank"] for row in rows]):
        return {"questions": 0, "baselines": {}}
    theirs = {name: [row[f"rank_{name}"] for row in rows] for name in BASELINES}
    baselines = {
        name: with_intervals(ranks) | {"gain": gain(ours, ranks)}
        for name, ranks in theirs.items()
        if None not in ranks
    }
    return {"questions": len(rows), **with_intervals(ours), "baselines": baselines}


def _caveats(metrics: dict[str, Any], lost: int) -> list[str]:
    scores, real = metrics[on := metrics["headline"]], metrics["headline"] == TRAFFIC
    found = [
        f"On {on}, its P@1 is below that of {BASELINES[name]}: {scores['p_at_1']:.1%} against "
        f"{theirs['p_at_1']:.1%}."
        for name, theirs in scores["baselines"].items()
        if theirs["p_at_1"] > scores["p_at_1"]
    ]
    if scores["questions"]:
        found[:0] = too_small(
            np.arange(scores["questions"]), "The traffic" if real else "The test split"
        )
    if scores.get("unasked"):
        which = (
            f"{scores['unasked']:,} test questions are"
            if scores["questions"]
            else "Each test question is"
        )
        found.append(
            f"{which} the only wording of an answer, and so not scored. To measure it, label some "
            f"real questions: `pairflow append {metrics['dataset']} FILE --traffic`."
        )
    if lost:
        found.append(
            f"{lost:,} real questions have answers that the FAQ no longer has, and are left out."
        )
    return found
