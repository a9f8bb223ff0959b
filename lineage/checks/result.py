"""The check of one run's result, of either kind."""

from collections.abc import Iterator

from lineage.checks.finding import OTHER_CODE, UNCHECKED, Finding
from lineage.checks.receipts import Receipts
from lineage.kinds.faq import FaqRun
from lineage.kinds.run import Run
from lineage.recorded import Recorded
from lineage.status import with_ancestors
from pipeline.core import witness
from pipeline.core.errors import UserError
from pipeline.core.progress import say

_passed: set[str] = set()
"""The seals of the results that this process has checked in full."""


def check_result(run: Run, trusting: bool = True) -> list[Finding]:
    """Checks a run's receipts, files, scores, rows and model, and stops at the first that fails.

    With `trusting`, a result that was made or checked on this machine needs only the first two.
    """
    try:
        recorded = run.recorded
        scoring = recorded.scoring_stage(run.name)
        try:
            recorded.scores(run.name)
        except UserError as error:
            return [Finding("changed", run.name, str(error))]
        stages = with_receipts(recorded, scoring)
        receipts = Receipts(recorded.snapshot)
        if findings := check_stages(
            recorded, stages, {*run.files(), *recorded.record(run.name).outs}
        ):
            return findings
        if trusting and all(map(receipts.is_witnessed, stages)):
            return []
        if (seal := receipts.seal(stages)) not in _passed and (findings := _recomputed(run)):
            return findings
    except UserError as error:
        return [Finding(UNCHECKED, run.name, f"it cannot be checked. {error}")]
    _passed.add(seal)
    if trusting:
        witness.record(recorded.root, ((recorded.receipt(n), receipts.digest(n)) for n in stages))
    return []


def require_sound(run: Run, tolerated: tuple[str, ...] = ()) -> None:
    """Refuses a result that fails its check. The `tolerated` kinds of finding only warn."""
    refuse(run.name, check_result(run), tolerated)


def refuse(subject: str, findings: list[Finding], tolerated: tuple[str, ...] = ()) -> None:
    """Raises an error that quotes the first finding that is not tolerated, or warns of them."""
    if faults := [finding for finding in findings if finding.kind not in tolerated]:
        more = " `pairflow audit` lists more." * (len(faults) > 1)
        raise UserError(f"{subject} fails its check. {str(faults[0]).rstrip('.')}.{more}")
    for finding in findings:
        say(f"warning: {finding}")


def with_receipts(recorded: Recorded, last: str) -> list[str]:
    """Lists a stage and those of its sources that write receipts, and fetches the receipts."""
    snapshot = recorded.snapshot
    stages = with_ancestors([last], snapshot.parents)
    stages = [
        name for name in stages if name in snapshot.records and snapshot.graph[name].has_receipt
    ]
    for stage in stages:
        recorded.path(snapshot.graph[stage].receipt)
    return stages


def check_stages(recorded: Recorded, stages: list[str], paths: set[str]) -> list[Finding]:
    """Checks the stages' receipts, and the SHA-256 of their outputs among `paths`."""
    receipts = Receipts(recorded.snapshot)
    return [
        finding
        for stage in stages
        for finding in receipts.findings(
            stage, lambda p: recorded.sha256(p) if p in paths else None
        )
    ]


def _recomputed(run: Run) -> list[Finding]:
    from lineage.checks import faqs, pairs  # slow to load, and seldom needed

    for path, md5 in run.files().items():
        run.recorded.path(path, md5)
    evidence = faqs.FaqEvidence(run) if isinstance(run, FaqRun) else pairs.PairEvidence(run)
    changed = run.recorded.changed_code(run.scoring)
    findings = _collected(run, evidence.rows_and_scores())
    if not (findings or changed):
        findings = _collected(run, evidence.derived_facts())
    if findings or not (findings := _collected(run, evidence.model_answers())) or not changed:
        return findings
    cause = f"{changed[0]} has changed since it was scored, and today's code cannot confirm it"
    return [Finding(OTHER_CODE, run.name, f"{cause}: {findings[0].cause}")]


def _collected(run: Run, findings: Iterator[Finding]) -> list[Finding]:
    try:
        return list(findings)
    except OSError:
        raise
    except Exception as error:  # an edited file can break any reader, in any way
        # A finding may be sent out in a notification, and an error's text may quote a row.
        cause = str(error) if isinstance(error, UserError) else type(error).__name__
        return [Finding("unreadable", run.name, f"its files do not fit together ({cause})")]
