"""The `audit` flow."""

from dataclasses import asdict

from filelock import FileLock
from prefect import flow
from prefect.artifacts import create_table_artifact

from flows import ROOT, pages
from flows.abandoned import watched
from flows.checkout import Checkout
from flows.notify import on_failure
from flows.outcomes import as_state
from flows.processes import alone
from flows.reproduce import skip_overdue_runs
from flows.start import Start
from lineage import audit as lineage
from lineage.git_files import files_at
from lineage.nights import BRANCH, Branches
from pipeline.core.errors import UserError


@flow(name="audit", persist_result=False, on_failure=[on_failure], on_crashed=[on_failure])
@as_state
@watched()
def audit(replay: list[str] | None = None, notify: list[str] | None = None) -> str:
    """Verifies the last accepted result's files, cache and receipts. A finding fails the run."""
    with alone(ROOT), FileLock(ROOT / ".pairflow" / "copied.lock"):  # the project may be edited
        skip_overdue_runs()
        if not (commit := Branches(ROOT).accepted):
            return f"There is nothing to audit, as {BRANCH} has no result yet."
        pages.tag(f"result:{commit[:7]}")
        if not (checkout := Checkout(ROOT)).holds(commit):  # a later run failed, or was rejected
            checkout.refresh(Start(commit, files_at(ROOT, commit)))
            checkout.settle(commit)
        result = lineage.audit(checkout.folder, replay or [])
    if rows := [asdict(finding) for finding in (*result.findings, *result.warnings)]:
        create_table_artifact(rows, key="audit", description="Findings, then warnings.")
    said = f"{BRANCH} is at {commit[:10]}, and its files are in {checkout.folder}.\n{result}"
    if result.findings:
        raise UserError(said)
    return said
