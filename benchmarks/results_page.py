"""`make results`: writes the manual's figures from the published results and the benchmarks."""

import re
from pathlib import Path

import jinja2

from benchmarks.claims import headline, judge, unfinished
from benchmarks.interfaces import table
from pipeline.core.formats import read_json
from pipeline.core.params import read_yaml
from pipeline.stages.report.tables import TITLES, percent

ROOT = Path(__file__).resolve().parent.parent
_README_FIGURES = re.compile(r"(<!-- `make results` writes from here.*?-->\n).*?(<!--)", re.S)
_DRAWN_BY_ROW = ("bq-cross_encoder", "bq_random-overlap", "bq_random-mriim")
"""Their intervals in results/tables.json are too narrow, and so are not shown."""


def cell(entry, score):
    spread = entry.get("spread", {}).get(score)
    text = percent(entry["test"].get(score))
    if score in entry.get("intervals", {}) and score == headline(entry):
        text += " [{}, {}]".format(*map(percent, entry["intervals"][score]))
    return text + (f" ± {percent(spread)}" if spread and score == headline(entry) else "")


def epochs(entry):
    """Gives each seed's best epoch and the number that it ran, with † if one is the other."""
    counts = ", ".join(f"{seed['best']} of {seed['run']}" for seed in entry["epochs"].values())
    return counts + " †" * unfinished(entry)


def trial_grid(trials, dataset, *scores):
    """Gives a Markdown table of a dataset's trials, with a row a setting and a column a model."""
    cells = {}
    for name, trial in trials.items():
        if trial["run"]["dataset"] == dataset:
            _, model, setting = name.split("-")
            text = " / ".join(percent(trial["outcome"][f"dev_{score}"]) for score in scores)
            cells.setdefault(setting, {})[model] = text
    models = sorted({model for row in cells.values() for model in row})
    rows = [["trial", *models], ["---", *["--:"] * len(models)]]
    rows += [[f"`{name}`", *(row.get(m, "") for m in models)] for name, row in cells.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def figures():
    def published(name):
        return {entry["run"]: entry for entry in read_json(ROOT / "results" / f"{name}.json")}

    tables, datasets = published("tables"), {}
    for run in _DRAWN_BY_ROW:
        del tables[run]["intervals"]
    for run, params in read_yaml(ROOT / "presets/tables.yaml")["runs"].items():
        datasets.setdefault(params["dataset"], []).append(run)
    benchmarks = ("real_faqs", "pairs", "answering", "tuning", "diagnosis", "re2")
    benchmarks += ("waiting", "check_cost", "upkeep", "kernels", "scale", "feeds", "interfaces")
    return {
        "tables": tables,
        "laptop": published("laptop"),
        "distilled": published("distilled"),
        "faqs": published("faq"),
        "speed": read_json(ROOT / "benchmarks/results.json"),
        **{name: read_json(ROOT / f"benchmarks/{name}.json") for name in benchmarks},
        "datasets": datasets,
        "claims": read_yaml(ROOT / "results/claims.yaml"),
        "titles": TITLES,
        "interface_table": table.markdown,
        **{f.__name__: f for f in (judge, cell, epochs, percent, headline, unfinished, trial_grid)},
    }


def pages():
    """Gives the text of each page, by its path."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "benchmarks"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["percent"] = percent
    templates.tests["mentions"] = str.__contains__
    templates.globals |= figures()
    headlines = templates.get_template("results_readme.md").render()
    readme = (ROOT / "README.md").read_text()
    return {
        "docs/results.md": templates.get_template("results_page.md").render(),
        "docs/performance.md": templates.get_template("performance_page.md").render(),
        "README.md": _README_FIGURES.sub(lambda marks: marks[1] + headlines + marks[2], readme),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        (ROOT / path).write_text(text)
