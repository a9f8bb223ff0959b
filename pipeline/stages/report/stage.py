from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json
from pipeline.core.job import Job
from pipeline.core.progress import progress
from pipeline.core.tables import kind_of, read_table
from pipeline.learning.bootstrap import resample
from pipeline.learning.differences import differences
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.rescoring import rescored
from pipeline.learning.untrained import TITLE as UNTRAINED
from pipeline.stages.report import charts, diagram, faqs, tables, thresholds
from pipeline.stages.report.about import about
from pipeline.stages.report.cards import card_tables, check_tables
from pipeline.stages.report.pages import render
from pipeline.stages.report.runs import Run, read_run
from pipeline.stages.report.verdict import pair_verdict


def run(job: Job) -> None:
    params = job.params(dict[str, RunParams], "runs")
    runs = [read_run(name, settings) for name, settings in params.items()]
    cards, receipts = _stamped("data/cards", "card"), _stamped("receipts", "receipt")
    stages = (name.partition("@") for name in receipts)
    banks = [faqs.read_faq(key) for kind, _, key in stages if kind == "faq_evaluate"]
    for name in (*params, *(bank.name for bank in banks)):
        _require_true_scores(Path("runs", name))
    sections = [
        _faq_section(name, [bank for bank in banks if bank.metrics["dataset"] == name])
        for name in dict.fromkeys(bank.metrics["dataset"] for bank in banks)
    ]
    sections += [
        _section([run for run in runs if run.params.dataset == name], cards[name])
        for name in progress(dict.fromkeys(run.params.dataset for run in runs), "resampling")
    ]
    scores = Path("runs/labeler.json")
    content = {
        "about": about(receipts, cards),
        "sections": sections,
        "runs": runs,
        "faqs": banks,
        "labeler": tables.labeler(read_json(scores)) if scores.exists() else None,
        "cards": {
            name: [*check_tables(name, receipts), *card_tables(card)]
            for name, card in cards.items()
        },
        "graph": diagram.lay_out(receipts),
        "row_height": diagram.HEIGHT,
        "charts": charts,
        "trust": thresholds.trust,
        "faq_charts": faqs.faq_charts,
        "faq_tables": faqs.faq_tables,
    }
    Path("reports").mkdir(exist_ok=True)
    for name in ("index.html", "index.md"):
        Path("reports", name).write_text(render(name, **content), encoding="utf-8")
    job.count_rows(len(runs) + len(banks), len(runs) + len(banks))


def _require_true_scores(folder: Path) -> None:
    metrics, predictions = folder / "metrics.json", folder / "predictions.parquet"
    table = read_table(predictions, kind_of(predictions))
    for difference in differences(*rescored(read_json(metrics), table)):
        raise UserError(f"{metrics} is not of its predictions: {difference}. Run `pairflow audit`.")


def _stamped(folder: str, kind: str) -> dict[str, dict[str, Any]]:
    paths = sorted(Path(folder).glob("*.json"))
    return {path.stem: checked(read_json(path), kind, path) for path in paths}


def _section(runs: list[Run], card: dict[str, Any]) -> dict[str, Any]:
    draws = {run.name: resample(run.test) for run in runs}
    if baseline := next((run.baseline for run in runs if run.baseline), None):
        draws[tables.BASELINE] = resample(baseline)
    if untrained := runs[0].untrained:
        draws[UNTRAINED] = resample(untrained.test)
    return {
        "dataset": runs[0].params.dataset,
        "verdict": pair_verdict(runs, draws),
        "tables": [
            tables.results(runs, draws, card),
            *tables.ablations(runs, draws),
            tables.training(runs),
            *tables.stage_shares(runs),
        ],
        "sweeps": list(charts.sweeps(runs)),
    }


def _faq_section(dataset: str, banks: list[faqs.Faq]) -> dict[str, Any]:
    return {
        "dataset": dataset,
        "verdict": faqs.faq_verdict(banks),
        "tables": [faqs.faq_results(bank) for bank in banks],
        "sweeps": [],
    }
