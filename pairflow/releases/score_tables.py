"""Scores as the tables of `pairflow scores` and of a model card."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from lineage.kinds.run import Run
from pipeline.learning.untrained import TITLE, Untrained

Table = list[list[str]]
SCORED = ("traffic", "test", "dev")


def score_tables(scored: Mapping[Run, Any]) -> Iterator[Table]:
    """Gives a table for each split and kind of run."""
    for split in SCORED:
        for kind, runs in groupby(scored, lambda run: type(run)):
            by_run = {run.name: (scored[run] or {}).get(split) for run in runs}
            if split != "traffic" or any(by_run.values()):
                yield score_rows(f"{kind.TITLE}, on {split}", kind.SCORES, by_run)


def with_baselines(
    scored: Mapping[Run, Any], untrained: Mapping[Run, Untrained | None]
) -> dict[Run, Any]:
    """Puts the untrained encoder's scores under the last run of each dataset."""
    extended = dict(scored)
    for run in {run.dataset: run for run in scored if scored[run] and untrained[run]}.values():
        baseline = untrained[run]
        assert baseline
        extended[run] = scored[run] | {
            split: scored[run][split] | {"baselines": {f"{TITLE}, {run.dataset}": scores}}
            for split, scores in baseline.scores.items()
        }
    return extended


def best_on_dev(scored: Mapping[Run, Any]) -> dict[str, str]:
    """Names, for each dataset with a choice of runs, the one that the report would choose."""
    rivals: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for run, metrics in scored.items():
        if dev := metrics and metrics["dev"]:
            rivals[run.dataset, run.TITLE][run.name] = (
                dev.get(run.deciding(), dev.get("accuracy")) or 0
            )
    return {
        key[0]: max(by_run, key=by_run.__getitem__)
        for key, by_run in rivals.items()
        if len(by_run) > 1
    }


def score_rows(title: str, names: Sequence[str], scored: Mapping[str, Any]) -> Table:
    """Gives a head and a row for each, with its baselines and its interval where it has them."""
    rows = []
    for owner, scores in scored.items():
        baselines = {
            f"  {name}": figures for name, figures in (scores or {}).get("baselines", {}).items()
        }
        for name, figures in {owner: scores or {}, **baselines}.items():
            ends = " to ".join(map(figure, figures.get("intervals", {}).get(names[0], ())))
            rows.append([name, *(figure(figures.get(score)) for score in names), ends])
    width = None if any(row[-1] for row in rows) else -1
    return [row[:width] for row in ([title, *names, f"95% of {names[0]}"], *rows)]


def experiment_table(rows: Sequence[Mapping[str, Any]]) -> Table:
    """Gives a head and the rows, without the columns that are empty throughout."""

    def cell(name: str, value: Any) -> str:
        if name == "interval":
            return " to ".join(map(figure, value or ()))
        if name == "files":
            return ", ".join(value[:3]) + f" and {len(value) - 3} more" * bool(value[3:])
        return "" if value is None else figure(value) if name in SCORED else str(value)

    last = ["run", "score", "dev", "test", "interval", "note"]
    names = [*(name for name in rows[0] if name not in last), *last]
    columns = {name: [cell(name, row.get(name)) for row in rows] for name in names}
    titled = [["95% of test" if n == "interval" else n, *c] for n, c in columns.items() if any(c)]
    return [list(cells) for cells in zip(*titled, strict=True)]


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"
