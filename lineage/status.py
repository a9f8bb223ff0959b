"""Which stages are stale, and why. DVC decides, in this process."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from pipeline.core.declarations import Declaration, read_graph
from pipeline.core.dvc_adapter import Repo, Stages, dvc_repo
from pipeline.core.errors import UserError

__all__ = ["Plan", "Status", "dvc_repo", "parents_of", "stages_named", "with_ancestors"]


def parents_of(graph: dict[str, Declaration]) -> dict[str, set[str]]:
    """Each stage's direct sources. A dependency may be a folder above outputs, or lie in one."""
    makers: dict[str, set[str]] = {}
    exact = {}
    for stage in graph.values():
        for path in stage.outs:
            exact[path] = stage.name
            for folder in (path, *_folders_above(path)):
                makers.setdefault(folder, set()).add(stage.name)

    def making(path: str) -> set[str]:
        above = {exact[folder] for folder in _folders_above(path) if folder in exact}
        return makers.get(path, set()) | above

    return {
        name: set().union(*map(making, (*stage.deps, *stage.param_files))) - {name}
        for name, stage in graph.items()
    }


@cache
def _folders_above(path: str) -> tuple[str, ...]:
    """Most stages share most of their dependencies, and pathlib is slow."""
    return tuple(map(str, Path(path).parents))


def with_ancestors(names: Iterable[str], parents: dict[str, set[str]]) -> list[str]:
    """Upstream first."""
    order: dict[str, None] = {}

    def visit(name: str) -> None:
        if name not in order:
            for parent in sorted(parents[name]):
                visit(parent)
            order[name] = None

    for name in names:
        visit(name)
    return list(order)


def stages_named(targets: Sequence[str], graph: dict[str, Declaration]) -> list[str]:
    """Expands targets as DVC does: `train` is every `train@…`, and none is every stage."""
    chosen = []
    for target in targets:
        if not (found := [name for name in graph if target in (name, name.partition("@")[0])]):
            raise UserError(f"There is no stage '{target}'. `dvc stage list` shows the stages.")
        chosen += found
    return chosen or list(graph)


class Plan:
    """The stages that lead to some targets. As it stands, all of them are to run, stale or not."""

    forced = True

    def __init__(self, root: Path, targets: Sequence[str], graph: dict[str, Declaration]) -> None:
        self.root, self.graph = root, graph
        self.parents = parents_of(graph)
        self.followed = {n: set() if graph[n].frozen else p for n, p in self.parents.items()}
        """Each stage's parents, but none for a frozen one."""
        self.order = with_ancestors(stages_named(targets, graph), self.followed)
        self.stale = {name: ["it is forced"] for name in self.order}

    def to_run(self) -> dict[str, list[str]]:
        return self.stale

    def is_stale(self, name: str) -> bool:
        return True


class Status(Plan):
    """A plan in which only the stale stages are to run."""

    forced = False

    def __init__(self, repo: Repo, targets: Sequence[str] = ()) -> None:
        self._stages = Stages(repo)
        super().__init__(self._stages.root, targets, read_graph(self._stages.root))
        self.stale = {name: why for name in self.order if (why := self._stages.reasons(name))}
        """The stages that are out of date now, with the reasons."""

    def to_run(self) -> dict[str, list[str]]:
        """The stale stages, and those that they may make stale; upstream first."""
        found: dict[str, list[str]] = {}
        for name in self.order:
            waits = sorted(self.parents[name] & found.keys())
            if name in self.stale:
                found[name] = self.stale[name]
            elif waits and not self.graph[name].frozen:
                found[name] = [f"if the outputs of {', '.join(waits)} change"]
        return found

    def is_stale(self, name: str) -> bool:
        """Says whether a stage must run, once its sources have all finished."""
        return self._stages.is_stale(name)
