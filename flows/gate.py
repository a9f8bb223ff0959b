"""The rules by which an unattended run's result is accepted, and goes into production."""

from dataclasses import dataclass
from pathlib import Path

from lineage import releases, rivalry, standard
from lineage.checks.finding import OTHER_CODE, UNCHECKED
from lineage.checks.result import check_result
from lineage.kinds.find import find_run, in_both, runs_of
from lineage.kinds.run import Run
from lineage.promotion import OutdatedError, promote
from lineage.recorded import Recorded
from pipeline.core.errors import UserError
from pipeline.features.faq.params import FEWEST_REAL_QUESTIONS
from pipeline.learning.bootstrap import SIGNIFICANT

_NO_MEASURE = (
    "there is no measure of how well it answers new questions, until some real ones are labelled "
    "(`pairflow append --traffic`)"
)


@dataclass(frozen=True)
class Verdict:
    run: str
    promoted: bool
    reason: str
    spoilt: bool = False
    """Whether production shows it to be damaged, and not merely no better."""

    def __str__(self) -> str:
        return f"{self.run} is {'promoted' if self.promoted else 'not promoted'}: {self.reason}."


def objections(root: Path, accepted: Recorded, now: Recorded, margin: float) -> dict[str, str]:
    """Says why each rejected run is rejected. Every run is judged by itself."""
    reasons = {}
    for run in (run for run in runs_of(now) if run.is_scored):
        # A night that runs only some stages need not have the files of the others.
        untouched = accepted.snapshot.records.get(run.scoring) == now.snapshot.records[run.scoring]
        for finding in check_result(run)[:1]:
            if not (untouched and finding.kind in (UNCHECKED, OTHER_CODE)):
                reasons[run.name] = f"it fails its check. {str(finding).rstrip('.')}"
    for old, new in in_both(accepted, now):
        path = f"runs/{new.name}/predictions.parquet"
        if new.name in reasons:
            continue
        if accepted.hash_of(path) == now.hash_of(path) and (
            accepted.model(new.name) == now.model(new.name)
        ):
            continue
        try:
            if damage := _damage(old, new, margin, new.HELD_OUT):
                reasons[new.name] = damage
            elif decay := standard.decay(root, old, new, margin):
                reasons[new.name] = f"over several nights, {decay}"
        except UserError as error:
            reasons[new.name] = f"it cannot be compared. {str(error).rstrip('.')}"
    return reasons


def decide(root: Path, run: str, commit: str, gain: float, margin: float) -> Verdict | None:
    """Promotes the run as `commit` has it, if the rule allows. None if it is in production.

    The test split takes no part, so that its score stays one that nothing was chosen by.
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
        old, beside = find_run(run, Recorded(root, current.commit)), f"beside {current.version}"
        try:
            if damage := _damage_beside_production(old, new, margin):
                return Verdict(run, False, f"{beside}, {damage}, so decide by hand", spoilt=True)
            better, reason = _challenge(old, new, gain, margin)
        except UserError as error:
            better = False
            reason = f"it cannot be compared, so decide by hand. {str(error).rstrip('.')}"
        reason = f"{beside}, {reason}"
    if not better:
        return Verdict(run, False, reason)
    try:
        return Verdict(
            run, True, f"it is now {promote(root, run, commit, reason).version}; {reason}"
        )
    except OutdatedError as error:  # the night ran only some stages
        return Verdict(run, False, str(error).rstrip("."))


def is_spoilt(root: Path, run: str, commit: str, margin: float) -> bool:
    """Says whether production shows the commit's run to be damaged. It promotes nothing."""
    if not (current := releases.production(root, run)):
        return False
    try:
        old, new = (find_run(run, Recorded(root, rev)) for rev in (current.commit, commit))
        return new.is_scored and bool(_damage_beside_production(old, new, margin))
    except UserError:  # the commit lacks the run, or its files
        return False


def _damage_beside_production(old: Run, new: Run, margin: float) -> str:
    return _damage(old, new, margin, tuple((split,) for split in new.DECIDING))


def _damage(old: Run, new: Run, margin: float, pools: tuple[tuple[str, ...], ...]) -> str:
    """Spoilt data spoils today's labels too, so scores are taken under the old ones."""
    fall = next(filter(None, (rivalry.fall(old, new, splits, margin) for splits in pools)), None)
    return "; ".join(filter(None, [fall, new.objection(old) or rivalry.lost_rows(old, new)]))


def _first(new: Run, gain: float) -> tuple[bool, str]:
    matches = [m for split in new.DECIDING if (m := rivalry.against_the_commonest(new, split))]
    if not matches:
        return True, _NO_MEASURE
    first = _deciding(matches)
    reason = f"it has {_listed(matches)}, beside always giving the commonest answer"
    stored = sum(row.is_stored for row in new.outcomes("dev"))
    if first.rows < min(stored, FEWEST_REAL_QUESTIONS):  # most answers have a single wording
        reason += "; those are too few rows to measure it by"
    elif first.gain <= gain or first.p >= SIGNIFICANT:
        return False, f"{reason}, which is no clear gain"
    if first.new < new.LEAST:
        return False, f"{reason}, and a first model needs {new.LEAST:g}, so decide by hand"
    return True, reason


def _challenge(old: Run, new: Run, gain: float, margin: float) -> tuple[bool, str]:
    """New content goes live unless it does clear harm. A mere retraining must be better."""
    matches = [m for split in new.DECIDING if (m := rivalry.on_todays_rows(old, new, split))]
    reason = f"it has {_listed(matches)}" if matches else _NO_MEASURE
    if new.content() != old.content():
        if any(-match.gain > margin and match.p < SIGNIFICANT for match in matches):
            return False, f"{reason}, which is past the margin"
        gained = matches and _deciding(matches).gain > gain
        return True, reason if gained else f"its content has changed, and {reason}"
    trusted = [m for split in new.DECIDING if (m := rivalry.on_its_rows(old, new, split))]
    if not trusted or not matches:
        return False, "they were scored on no row in common, so decide by hand"
    if -(earlier := _deciding(trusted)).gain > margin:
        return False, f"by that version's labels it has {_listed([earlier])}, past the margin"
    if _deciding(matches).gain <= gain:
        return False, f"{reason}, and must gain more than {gain:g}"
    return True, reason


def _deciding(matches: list[rivalry.Match]) -> rivalry.Match:
    """Takes the first that has enough rows, and else the largest."""
    return max(matches, key=lambda match: min(match.rows, FEWEST_REAL_QUESTIONS))


def _listed(matches: list[rivalry.Match]) -> str:
    return ", and ".join(f"{match} of {rivalry.SPLIT_TITLES[match.split]}" for match in matches)
