"""Compares a project's test scores with the published ones."""

from dataclasses import dataclass
from pathlib import Path

from lineage.checks.finding import OTHER_CODE, UNCHECKED
from lineage.checks.result import refuse, require_sound
from lineage.kinds.find import runs_of
from lineage.published import Published
from lineage.recorded import Recorded
from lineage.results import current_runs, own_files, recipe, reference_files
from pipeline.core.errors import UserError
from pipeline.core.formats import damaged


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
    """Gives the comparisons; and for each other run, why there is none."""
    titles = {path: Path(path).stem for path in own_files(root)}
    titles |= {path: f"{Path(path).stem} (reference)" for path in reference_files(root)}
    published = Published(root)
    files = {path: published.read(path) for path in titles if name in (None, Path(path).stem)}
    if name and not files:
        raise UserError(
            f"There is no results/{name}.json. Choose from {', '.join(titles.values())}."
        )
    runs = runs_of(recorded := Recorded(root))
    entries = []
    for path, held in files.items():
        if held is None:
            raise damaged(Path(path), "it is no list of published runs")
        if path in own_files(root):
            # Whoever reproduces a result in a clone may well have no access to its stored files.
            refuse(path, published.check(path, held, held), tolerated=(UNCHECKED, OTHER_CODE))
        entries += [(titles[path], entry) for entry in held.values()]
    comparisons, passed_over, current = [], {}, current_runs(runs)
    for run in runs:
        named = [(title, entry) for title, entry in entries if entry["run"] == run.name]
        ours = recipe(run.name, recorded.snapshot.graph, recorded.snapshot.parents)
        if not (alike := [(title, entry) for title, entry in named if entry.get("recipe") == ours]):
            passed_over[run.name] = "published with other params" if named else "not published"
        elif run not in current:
            passed_over[run.name] = "out of date" if run.is_scored else "not run yet"
        else:
            require_sound(run)
            test = recorded.scores(run.name)["test"]
            allowed = {s: t if tolerance is None else tolerance for s, t in run.TOLERANCES.items()}
            comparisons += [
                Comparison(run.name, title, s, test[s], entry["test"][s], allowed[s])
                for title, entry in alike
                for s in allowed
                if s in entry["test"]
            ]
    return comparisons, passed_over
