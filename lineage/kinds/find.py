"""Tells a run's kind."""

from pathlib import Path
from typing import TypeVar

from lineage.kinds.faq import FaqRun
from lineage.kinds.pairs import PairRun
from lineage.kinds.run import Run
from lineage.recorded import Recorded
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.serving.manifest import MANIFEST

R = TypeVar("R", bound=Run)

KINDS: tuple[type[PairRun], type[FaqRun]] = (PairRun, FaqRun)


def runs_of(recorded: Recorded) -> list[Run]:
    params = recorded.snapshot.params
    return [kind(name, recorded) for kind in KINDS for name in params.get(kind.SECTION) or ()]


def in_both(old: Recorded, new: Recorded) -> list[tuple[Run, Run]]:
    """Pairs up the runs that both records have scored."""
    before = {run.scoring: run for run in runs_of(old) if run.is_scored}
    return [(before[r.scoring], r) for r in runs_of(new) if r.is_scored and r.scoring in before]


def find_run(name: str, recorded: Recorded | None) -> Run:
    """Finds a run in a record. With no record, `name` is an exported folder."""
    if recorded is None:
        about = read_json(path) if (path := Path(name, MANIFEST)).is_file() else None
        for kind in KINDS:
            if isinstance(about, dict) and about.get("format") == f"pairflow/{kind.EXPORT}":
                return kind(name, None)
        raise UserError(f"{name} is no exported model. `pairflow export RUN DIR` makes one.")
    if name not in (runs := {run.name: run for run in runs_of(recorded)}):
        others = f"those are {', '.join(runs)}" if runs else "`pairflow add` makes one"
        raise UserError(f"'{name}' is no run; {others}.")
    return runs[name]


def require_kind(run: Run, kind: type[R], refusal: str | None = None) -> R:
    """Guards a command that only one kind has."""
    if not isinstance(run, kind):
        raise UserError((refusal or run.REFUSAL).format(run.name))
    return run
