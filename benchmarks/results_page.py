"""`make results`: writes docs/results.md from results/, through results_page.md."""

from pathlib import Path

import jinja2

from pipeline.core.formats import read_json
from pipeline.core.params import read_yaml
from pipeline.stages.report.tables import TITLES, percent

ROOT = Path(__file__).resolve().parent.parent
SIGNIFICANT = 0.05
_DRAWN_BY_ROW = (
    *("bq-overlap", "bq-esim-characters", "bq-cross_encoder"),
    *("bq_random-overlap", "bq_random-mriim", "chip2018-overlap"),
)
"""Their intervals in results/tables.json are too narrow, and so are not shown."""


def headline(entry):
    return "accuracy" if len(entry["test"]["classes"]) == 2 else "macro_f1"


def judge(claim, entries):
    """A verdict, and its evidence. Each part of a claim is true, false, or None for unclear."""
    parts, evidence, unrun = [], [], False
    for run, score, figure in claim.get("at_least", []):
        if unrun := unrun or run not in entries:
            continue
        value = entries[run]["test"][score]
        parts.append(value >= figure)
        evidence.append(f"`{run}` {TITLES[score]} {percent(value)}")
    for first, second in claim.get("ahead", []) + claim.get("not_ahead", []):
        if first not in entries or second not in entries:
            unrun = True
            continue
        score, p = headline(entries[first]), entries[first]["p"].get(second)
        gap = entries[first]["test"][score] - entries[second]["test"][score]
        ahead = gap > 0 if p is not None and p < SIGNIFICANT else None
        parts.append(ahead if "ahead" in claim else not ahead)
        names = " − ".join(run.partition("-")[2] for run in (first, second))
        chance = "not tested" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        evidence.append(f"{names}: {100 * gap:+.2f} ({chance})")
    if False in parts:
        verdict = "**does not hold**"
    elif unrun:
        verdict = "partly run" if parts else "not run"
    else:
        verdict = "**holds**" if all(parts) else "holds in part" if any(parts) else "not shown"
    return verdict, "; ".join(evidence)


def cell(entry, score):
    spread = entry.get("spread", {}).get(score)
    text = percent(entry["test"].get(score))
    if score in entry.get("intervals", {}) and score == headline(entry):
        text += " [{}, {}]".format(*map(percent, entry["intervals"][score]))
    return text + (f" ± {percent(spread)}" if spread and score == headline(entry) else "")


def page():
    def published(name):
        return {entry["run"]: entry for entry in read_json(ROOT / "results" / f"{name}.json")}

    tables, datasets = published("tables"), {}
    for run in _DRAWN_BY_ROW:
        del tables[run]["intervals"]
    for run, params in read_yaml(ROOT / "presets/tables.yaml")["runs"].items():
        datasets.setdefault(params["dataset"], []).append(run)
    pages = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    pages.filters["percent"] = percent
    pages.tests["mentions"] = str.__contains__
    return pages.from_string(Path(__file__).with_suffix(".md").read_text()).render(
        tables=tables,
        laptop=published("laptop"),
        distilled=published("distilled"),
        faqs=published("faq"),
        **{
            name: read_json(ROOT / f"benchmarks/{name}.json")
            for name in ("real_faqs", "inbox", "pairs")
        },
        datasets=datasets,
        claims=read_yaml(ROOT / "results/claims.yaml"),
        titles=TITLES,
        **{f.__name__: f for f in (judge, cell, percent, headline)},
    )


if __name__ == "__main__":
    (ROOT / "docs/results.md").write_text(page())
