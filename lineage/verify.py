"""Holds a project's test scores against the published ones."""

from dataclasses import dataclass
from pathlib import Path

from lineage.results import is_current, recipe, run_scores
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json


@dataclass(frozen=True)
class Comparison:
    run: str
    results: str
    score: str
    ours: float
    published: float
    tolerance: float

    @property
    def holds(self) -> bool:
        return abs(self.ours - self.published) <= self.tolerance


def verify(
    root: Path, name: str | None = None, tolerance: float | None = None
) -> tuple[list[Comparison], dict[str, str]]:
    """The comparisons; and for each other run, why there is none."""
    files = {path.stem: path for path in sorted((root / "results").glob("*.json"))}
    if name is not None and name not in files:
        raise UserError(f"There is no results/{name}.json. Choose from {', '.join(files)}.")
    entries = [(file, e) for file in ([name] if name else files) for e in read_json(files[file])]
    comparisons, passed_over = [], {}
    for run, metrics in run_scores(root).items():
        named = [(file, entry) for file, entry in entries if entry["run"] == run.name]
        ours = recipe(run.name, run.recorded.snapshot.graph, run.recorded.snapshot.parents)
        if not (alike := [(file, entry) for file, entry in named if entry.get("recipe") == ours]):
            passed_over[run.name] = "published with other params" if named else "not published"
        elif metrics is None or not is_current(run):
            passed_over[run.name] = "out of date" if metrics else "not run yet"
        else:
            allowed = {s: t if tolerance is None else tolerance for s, t in run.TOLERANCES.items()}
            comparisons += [
                Comparison(run.name, file, s, metrics["test"][s], entry["test"][s], allowed[s])
                for file, entry in alike
                for s in allowed
                if s in entry["test"]
            ]
    return comparisons, passed_over
