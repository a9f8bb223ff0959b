"""This loads the model that answers, and exchanges it for each newly promoted one."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any, cast

from lineage.kinds.find import find_run
from lineage.kinds.run import Ask, Run
from lineage.recorded import Recorded
from lineage.releases import Release, production, releases
from pairflow.service.memory import release_memory
from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest
from pipeline.core.progress import say
from pipeline.serving.manifest import MANIFEST

_LOOK_EVERY_S = 1
_RETRY_S = 30


class WithdrawnError(Exception):
    """The production version was withdrawn, and none has taken its place."""


@dataclass(frozen=True)
class Served:
    """A model answers by `predict` or by `ask`. With neither, nothing is in production."""

    version: str
    classes: Sequence[str] = ()
    predict: Callable[[Sequence[tuple[str, str]]], Any] | None = None
    ask: Ask | None = None
    held: ExitStack = field(default_factory=ExitStack)
    check: Callable[[], object] = lambda: None
    has_entry: Callable[[str], bool] = lambda _: False

    def require_model(self) -> None:
        if not (self.predict or self.ask):
            raise WithdrawnError


def load(run: Run, device: Any, version: str | None = None) -> Served:
    """Opens a model and has it answer once, so that a fault shows now and no client waits."""
    with ExitStack() as stack:
        model = stack.enter_context(run.open(device=device))
        model.warm_up()
        classes = model.classes() if model.predict else ()
        parts = model.predict, model.ask, stack.pop_all(), model.check, model.has_entry
        return Served(version or _version(run), classes, *parts)


def _version(run: Run) -> str:
    """Gives the start of a hash of the model."""
    if run.exported:
        return file_digest(Path(run.name, MANIFEST))[:12]
    if run.is_scored:
        return "-".join(md5[:12] for md5 in run.recorded.model(run.name).values())
    return str(run.recorded.snapshot.hash_of(f"runs/{run.name}/model"))[:12]


def follow(
    root: Path,
    current: Release,
    device: Any,
    take_up: Callable[[Served], None],
    stopping: threading.Event,
) -> None:
    """Loads each new production version beside the one that answers.

    If that fails the old one stays, unless it was withdrawn.
    """
    run, serving, retry = current.run, cast("Release | None", current), 0.0
    while not stopping.wait(_LOOK_EVERY_S):
        try:
            latest = production(root, run)
            if latest and latest.commit != (serving and serving.commit) and monotonic() > retry:
                retry = monotonic() + _RETRY_S
                take_up(load(find_run(run, Recorded(root, latest.commit)), device, latest.version))
                release_memory()
                say(f"Now serving {run} {latest.version}.")
                serving, retry = latest, 0
            elif serving and latest != serving and _is_withdrawn(root, serving):
                take_up(Served("none"))
                say(f"{run} {serving.version} is withdrawn, so nothing is served.")
                serving = None
        except Exception as error:  # whatever it is, this thread must live to try again
            cause = error if isinstance(error, UserError) else repr(error)
            say(f"error: the new version of {run} cannot be served: {cause}")


def _is_withdrawn(root: Path, version: Release) -> bool:
    """Says whether a version is withdrawn or gone: `gto deprecate --delete` leaves no tag."""
    tags = [tag for tag in releases(root) if (tag.run, tag.commit) == (version.run, version.commit)]
    return not tags or tags[-1].withdrawn
