"""Which stages are stale, and why. DVC decides, in this process."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.graph import Declaration, read_graph


@contextmanager
def dvc_repo(root: Path) -> Iterator[Any]:
    """DVC names paths from the working folder, so this enters `root`."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        with chdir(root), Repo(str(root), _wait_for_lock=True) as repo:
            yield repo
    except DvcException as error:
        raise UserError(f"DVC: {' '.join(str(error).split())}") from None


def parents_of(graph: dict[str, Declaration]) -> dict[str, set[str]]:
    """Each stage's direct sources. A dependency may be a folder above outputs, or lie in one."""
    makers: dict[str, set[str]] = {}
    exact = {}
    for stage in graph.values():
        for path in stage.outs:
            exact[path] = stage.name
            for folder in (path, *map(str, Path(path).parents)):
                makers.setdefault(folder, set()).add(stage.name)

    def making(path: str) -> set[str]:
        above = {exact[str(folder)] for folder in Path(path).parents if str(folder) in exact}
        return makers.get(path, set()) | above

    return {name: set().union(*map(making, stage.deps)) for name, stage in graph.items()}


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
    """As in DVC, `train` stands for every `train@…`, and no target for every stage."""
    chosen = []
    for target in targets:
        if not (found := [name for name in graph if target in (name, name.partition("@")[0])]):
            raise UserError(f"There is no stage '{target}'. `dvc stage list` shows the stages.")
        chosen += found
    return chosen or list(graph)


class Status:
    def __init__(self, repo: Any, targets: Sequence[str] = ()) -> None:
        self.root = Path(repo.root_dir)
        self.graph = read_graph(self.root)
        self.parents = parents_of(self.graph)
        self.order = with_ancestors(stages_named(targets, self.graph), self.parents)
        reported = repo.status()
        self._stages = {stage.addressing: stage for stage in repo.index.stages}
        self.stale = {
            name: _reasons(reported[name]) if self._has_run(name) else ["has not run yet"]
            for name in self.order
            if name in reported
        }
        """The stages that are out of date now, with the reasons."""

    def to_run(self) -> dict[str, list[str]]:
        """The stale stages, and those that they may make stale; upstream first."""
        found: dict[str, list[str]] = {}
        for name in self.order:
            waits = sorted(self.parents[name] & found.keys())
            if name in self.stale:
                found[name] = self.stale[name]
            elif waits and not self._stages[name].frozen:
                found[name] = [f"if the outputs of {', '.join(waits)} change"]
        return found

    def is_stale(self, name: str) -> bool:
        """For a stage whose sources have all finished."""
        stage = self._stages[name]
        changed = any(path.status() for path in (*stage.deps, *stage.outs))
        return bool(changed or stage.changed_stage() or stage.always_changed)

    def _has_run(self, name: str) -> bool:
        return any(out.hash_info for out in self._stages[name].outs)


def _reasons(changes: list[Any]) -> list[str]:
    reasons = []
    for change in changes:
        if isinstance(change, str):
            reasons.append(change)
            continue
        for kind, paths in change.items():
            for path, state in paths.items():
                if isinstance(state, dict):
                    reasons += [f"param {key} is {how}" for key, how in state.items()]
                else:
                    reasons.append(f"{'output' if 'outs' in kind else 'input'} {path} is {state}")
    return reasons
