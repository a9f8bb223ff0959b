"""The rules by which an unattended run's result is accepted, and goes into production."""

from dataclasses import dataclass
from pathlib import Path

from lineage import releases, rivalry
from lineage.kinds.find import find_run, in_both
from lineage.kinds.run import Run
from lineage.promotion import OutdatedError, promote
from lineage.recorded import Recorded
from pipeline.core.errors import UserError
from pipeline.learning.bootstrap import SIGNIFICANT


@dataclass(frozen=True)
class Verdict:
    run: str
    promoted: bool
    reason: str

    def __str__(self) -> str:
        return f"{self.run} is {'promoted' if self.promoted else 'not promoted'}: {self.reason}."


def falls(accepted: Recorded, now: Recorded, margin: float) -> list[str]:
    """Lists the scores that fell by more than `margin`, on the rows that both versions have."""
    return [
        f"{new.name}'s {split} {name} fell from {before:.4f} to {after:.4f} on the same "
        f"{rows:,} rows"
        for old, new in in_both(accepted, now)
        if accepted.hash_of(path := f"runs/{new.name}/predictions.parquet") != now.hash_of(path)
        for split, rows, name, before, after in rivalry.shared_scores(old, new)
        if before - after > margin
    ]


def decide(root: Path, run: str, commit: str, gain: float, margin: float) -> Verdict | None:
    """Promotes the run as `commit` has it, if the rule allows. None if it is in production.

    Only dev rows decide, so that the test score stays one that nothing was chosen by.
    """
    new, current = find_run(run, Recorded(root, commit)), releases.production(root, run)
    model = new.recorded.model(run)
    if current and Recorded(root, current.commit).model(run) == model:
        return None
    for earlier in (before := releases.taken_back(root, run)):
        if Recorded(root, earlier.commit).model(run) == model:
            how = "withdrawn" if earlier.withdrawn else "rolled back"
            return Verdict(run, False, f"it is {earlier.version}, which was {how}")
    if current is None and before:
        return Verdict(run, False, "its versions were withdrawn, so decide by hand")
    if current is None:
        better, reason = _first(new, gain)
    else:
        better, reason = _challenge(
            find_run(run, Recorded(root, current.commit)), new, gain, margin
        )
        reason = f"beside {current.version}, {reason}"
    if not better:
        return Verdict(run, False, reason)
    try:
        return Verdict(
            run, True, f"it is now {promote(root, run, commit, reason).version}; {reason}"
        )
    except OutdatedError as error:  # the night ran only some stages
        return Verdict(run, False, str(error).rstrip("."))


def _first(new: Run, gain: float) -> tuple[bool, str]:
    first = rivalry.against_the_commonest(new)
    assert first
    reason = f"it has {first}, beside always giving the commonest answer"
    if first.gain <= gain or first.p >= SIGNIFICANT:
        return False, f"{reason}, which is no clear gain"
    if first.new < new.LEAST:
        return False, f"{reason}, and a first model needs {new.LEAST:g}, so decide by hand"
    return True, reason


def _challenge(old: Run, new: Run, gain: float, margin: float) -> tuple[bool, str]:
    """Spoilt data spoils today's dev rows too, so the old ones have a veto."""
    try:
        trusted, objection = rivalry.on_its_rows(old, new), new.objection(old)
        if trusted and -trusted.gain > margin:
            veto = f"it has {trusted} of that version's dev split, which is past the margin"
            return False, veto + (f"; {objection}" if objection else "")
        if objection:
            return False, f"{objection}, so decide by hand"
        today, revised = rivalry.on_todays_rows(old, new), new.content() != old.content()
    except UserError as error:
        return False, f"it cannot be compared, so decide by hand. {str(error).rstrip('.')}"
    if trusted is None or today is None:
        return False, "it has no dev row in common, so decide by hand"
    reason = f"it has {today} of today's dev split"
    if today.gain > gain:
        return True, reason
    if not revised:
        return False, f"{reason}, and must gain more than {gain:g}"
    if -today.gain > margin:
        return False, f"{reason}, which is past the margin"
    return True, f"its content has changed, and {reason}"
