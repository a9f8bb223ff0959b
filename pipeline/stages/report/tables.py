"""The report's tables as plain text cells, from which the page and the Markdown are both made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.core.params import read_yaml
from pipeline.learning.bootstrap import DRAWS, TITLES, Draws, compare, interval
from pipeline.learning.untrained import TITLE as UNTRAINED
from pipeline.stages.report.runs import Run

NOTHING = "–"
BASELINE = "word overlap"


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""


@dataclass(frozen=True)
class Line:
    cells: list[Cell]
    kind: str = ""
    """`best`, `baseline` or `published`."""


@dataclass(frozen=True)
class Table:
    title: str
    head: list[str]
    lines: list[Line]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    texts: bool = False
    """Whether the cells hold users' texts, which wrap, and not figures."""


def plain(*texts: object) -> Line:
    return Line([Cell(str(text)) for text in texts])


def percent(value: float | None) -> str:
    return NOTHING if value is None else f"{100 * value:.2f}"


def bounds(low: float, high: float) -> str:
    return f"[{percent(low)}, {percent(high)}]"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def headline(run: Run) -> str:
    """The score to choose by. Dev has no MAP if none of its questions has a right answer."""
    return run.test.deciding if run.test.deciding in run.metrics["dev"] else "accuracy"


def by_dev(runs: Sequence[Run]) -> list[Run]:
    """The best first."""
    return sorted(runs, key=lambda run: -run.metrics["dev"][headline(run)])


def results(runs: Sequence[Run], draws: dict[str, Draws], card: dict[str, Any]) -> Table:
    """`draws` are by run, and under BASELINE if its answers were stored."""
    chosen, best = headline(runs[0]), by_dev(runs)[0]
    hidden = "weighted_f1" if len(best.classes) == 2 else "f1"
    names = [name for name in TITLES if name in best.metrics["test"] and name != hidden]

    def against_best(key: str) -> Cell:
        return Cell(p_value(compare(draws[key], draws[best.name], chosen).p))

    lines = []
    for run in runs:
        cells = [_score(run.metrics["test"][n], n, draws[run.name], run.spread(n)) for n in names]
        last = Cell("best on dev") if run is best else against_best(run.name)
        seeds = len(run.params.seeds)
        first = Cell(run.name, f"{seeds} seeds" if seeds > 1 else "")
        lines.append(Line([first, *cells, last], "best" if run is best else ""))
    untrained = runs[0].untrained
    baselines = {BASELINE: card["overlap_baseline"], UNTRAINED: untrained and untrained.scores}
    for title, scores in baselines.items():
        if scores:
            cells = [_score(scores["test"].get(name), name, draws.get(title)) for name in names]
            last = against_best(title) if title in draws else Cell("")
            lines.append(Line([Cell(title, "baseline"), *cells, last], "baseline"))
    units = f"{len(draws[best.name].parts):,} " + (
        "questions"
        if best.test.groups is not None
        else "groups of rows that share a text"
        if best.test.clusters is not None
        else "rows"
    )
    notes = [
        f"Percent, on {len(best.test.labels):,} test rows. Brackets hold 95% intervals from "
        f"{DRAWS:,} bootstrap draws of the {units}; ± is the standard deviation over seeds. p is "
        f"a paired randomisation test of {TITLES[chosen]} against the run that is best on dev, "
        "with no correction for the number of runs."
    ]
    for row in read_yaml(Path(__file__).with_name("published.yaml")).get(card["dataset"], []):
        mark = f"†{len(notes)}"
        cells = [Cell(f"{row[name]:.2f}" if name in row else NOTHING) for name in names]
        lines.append(
            Line([Cell(f"{row['model']} {mark}", row["by"]), *cells, Cell("")], "published")
        )
        notes.append(f"{mark} Published, with another set-up: {row['differs']}.")
    head = ["run", *(TITLES[name] for name in names), "p"]
    return Table("Results", head, lines, notes, _warnings(runs))


def ablations(runs: Sequence[Run], draws: dict[str, Draws]) -> Iterator[Table]:
    """`DATASET-MODEL-VARIANT` against `DATASET-MODEL`."""
    for base in runs:
        variants = [run for run in runs if run.name.startswith(f"{base.name}-")]
        if not base.name.endswith(f"-{base.params.model}") or not variants:
            continue
        name = headline(base)
        whole = base.metrics["test"][name]
        lines = [
            Line([Cell(base.name), Cell(""), Cell(percent(whole)), Cell(""), Cell("")], "best")
        ]
        for run in variants:
            paired, score = (
                compare(draws[run.name], draws[base.name], name),
                run.metrics["test"][name],
            )
            changed = [f"{k}: {v}" for k, v in run.settings.items() if base.settings.get(k) != v]
            ends = f"[{100 * paired.low:+.2f}, {100 * paired.high:+.2f}]"
            cells = [run.name, ", ".join(changed), percent(score)]
            difference = Cell(f"{100 * (score - whole):+.2f}", ends)
            lines.append(Line([*map(Cell, cells), difference, Cell(p_value(paired.p))]))
        head = ["run", "change", TITLES[name], "difference", "p"]
        note = "Differences in points, with paired 95% bootstrap intervals."
        yield Table(f"Ablations of {base.name}", head, lines, [note])


def training(runs: Sequence[Run]) -> Table:
    lines = [
        plain(
            run.name,
            ", ".join(f"{e['best']} of {e['run']}" for e in run.receipt["epochs"].values()),
            percent(run.metrics["dev"][headline(run)]),
            percent(run.receipt["truncated_rows"] / run.receipt["rows"]["in"]),
            f"{run.receipt['unknown_words']:,}",
            f"{run.receipt['device']}, {run.receipt['precision']}",
            duration(run.receipt["duration_s"]),
        )
        for run in runs
    ]
    head = ["run", "epoch kept", f"dev {TITLES[headline(runs[0])]}", "rows truncated, %"]
    return Table("Training", [*head, "words with no vector", "device", "time"], lines)


def stage_shares(runs: Sequence[Run]) -> Iterator[Table]:
    shares = {run.name: run.metrics["test"].get("first_stage_share") for run in runs}
    lines = [plain(run, percent(s), percent(1 - s)) for run, s in shares.items() if s is not None]
    if lines:
        note = "Percent of the test rows. A pair takes the answer of the stage that is surer of it."
        yield Table("Which stage answered", ["run", "first stage", "second stage"], lines, [note])


def labeler(scores: dict[str, Any]) -> Table:
    names = ["span_precision", "span_recall", "span_f1", "predicate_f1"]
    lines = [
        plain(split, *(percent(by_name[n]) for n in names)) for split, by_name in scores.items()
    ]
    head = ["split", *(name.replace("_", " ").replace("f1", "F1") for name in names)]
    return Table("Role labeler", head, lines, ["Spans are scored with gold predicates, less V."])


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:.1f} min"


def _score(
    value: float | None, name: str, draws: Draws | None, spread: float | None = None
) -> Cell:
    text = percent(value) if spread is None else f"{percent(value)} ± {percent(spread)}"
    drawn = draws.scores.get(name) if draws else None
    return Cell(text, "" if drawn is None else bounds(*interval(drawn)))


def _warnings(runs: Sequence[Run]) -> list[str]:
    """Each sentence once. It names its runs unless it holds for them all."""
    holders: dict[str, list[str]] = {}
    for run in runs:
        for sentence in run.caveats:
            holders.setdefault(sentence, []).append(run.name)
    return [
        sentence if len(names) == len(runs) else f"{', '.join(names)}: {sentence}"
        for sentence, names in holders.items()
    ]
