"""Serves the flows, on schedules that outlast a restart."""

import hashlib
import os
import platform
import re
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout
from prefect import get_client
from prefect import serve as serve_deployments
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.types.entrypoint import EntrypointType
from pydantic import BaseModel, ValidationError

from flows.abandoned import SERVED_BY, end_killed_runs, end_run, is_watched
from flows.audit import audit
from flows.notify import keep
from flows.rebuild import rebuild
from flows.reproduce import MARGIN, reproduce
from flows.server import prefect_server
from flows.silence import expect_success, usual_wait
from flows.start import choose_start, current_branch
from lineage.kinds.find import runs_of
from lineage.nights import Branches
from lineage.recorded import Recorded
from lineage.status import dvc_repo
from lineage.tools import git
from pipeline.core.dvc_adapter import RemoteStore
from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json, stamped, write_json
from pipeline.core.progress import say
from pipeline.readers.sources.fetch import public_form


class Plan(BaseModel):
    cron: str
    audit_cron: str | None = None
    timezone: str = "UTC"
    jobs: int | None = None
    workers: bool = False
    push: bool = False
    margin: float = MARGIN
    port: int | None = None
    promote: list[str] = []
    gain: float = 0
    git_remote: str | None = None
    branch: str | None = None
    notify: list[str] = []
    """Prefect blocks. `serve` puts an address into one before the plan is saved."""
    notify_after: float | None = None
    """The hours without a successful night after which they are told."""

    def schedules(self, cron: str | None) -> list[CronSchedule]:
        try:
            return [CronSchedule(cron=cron, timezone=self.timezone)] if cron is not None else []
        except ValidationError as error:
            if error.errors()[0]["loc"] == ("timezone",):
                raise UserError(
                    f"'{self.timezone}' is no time zone such as Asia/Shanghai."
                ) from None
            raise UserError(f"'{cron}' is no cron expression such as '0 2 * * *'.") from None


def saved_plan(root: Path) -> Plan:
    if not (path := root / ".pairflow" / "serve.json").exists():
        raise UserError("Say when to run, as in: pairflow serve --cron '0 2 * * *'")
    return Plan.model_validate(checked(read_json(path), "schedule", path))


def serve(root: Path, plan: Plan) -> None:
    """Serves the flows until it is interrupted."""
    if git(root, "rev-parse", "--show-prefix"):
        raise UserError("Unattended runs need the project to be a git repository of its own.")
    nightly, audits = plan.schedules(plan.cron), plan.schedules(plan.audit_cron)
    if plan.push:
        with dvc_repo(root) as repo:
            RemoteStore(repo)
    runs = [run.name for run in runs_of(Recorded(root))]
    if unknown := [run for run in plan.promote if run not in runs]:
        raise UserError(f"'{unknown[0]}' is no run; those are {', '.join(runs)}.")
    if plan.git_remote and plan.git_remote not in git(root, "remote").split():
        raise UserError("--git-remote takes a remote's name, as `git remote` lists them.")
    if plan.notify_after is not None and not plan.notify:
        raise UserError("--notify-after needs somebody to tell. Give --notify too.")
    plan = plan.model_copy(update={"branch": plan.branch or current_branch(root)})
    lock = FileLock(root / ".pairflow" / "serve.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise UserError("This project is being served already. Stop that first.") from None
    with lock, prefect_server(root, lasting=True, port=plan.port) as url:
        names = (f"{deployment_name(root)}-notify-{number}" for number in count(1))
        plan = plan.model_copy(update={"notify": list(map(keep, plan.notify, names))})
        write_json(root / ".pairflow" / "serve.json", stamped("schedule", plan.model_dump()))
        shared = {"unattended": True} | plan.model_dump(include={"push", "git_remote", "branch"})
        options = plan.model_dump(
            include={"jobs", "workers", "margin", "promote", "gain", "notify"}
        )
        deployments = [
            RunnerDeployment.from_flow(
                served,
                name=deployment_name(root),
                schedules=list(schedules),
                parameters=parameters,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            for served, schedules, parameters in (
                (reproduce, nightly, shared | options),
                (rebuild, [], shared),
                (audit, audits, {"notify": plan.notify}),
            )
        ]
        end_abandoned_runs(deployment_name(root))
        hours = plan.notify_after or (usual_wait(plan.cron) if plan.notify else 1)
        expect_success(deployment_name(root), hours, plan.notify)
        os.environ[SERVED_BY] = str(os.getpid())
        _preview(root, plan)
        say(f"Serving reproduce at '{plan.cron}' ({plan.timezone}), rebuild and audit.")
        say(f"Prefect's API is at {public_form(url)}, and its pages are beside it. Ctrl-C stops.")
        serve_deployments(
            *deployments, pause_on_shutdown=False, limit=1, print_starting_message=False
        )


def _preview(root: Path, plan: Plan) -> None:
    """Says what a night would start from. A remote that is away now may be back by then."""
    try:
        start = choose_start(root, plan.branch, plan.git_remote)
        Branches(root).predecessors(start.commit, shared=bool(plan.git_remote))
    except UserError as error:
        say(f"warning: A night would fail as things are. {error}")
    else:
        say("\n".join([f"Each night builds {start.branch}.", *start.remarks]))


def end_abandoned_runs(deployment: str) -> None:
    """Prefect would show a run as pending or running for ever, if its server stopped first."""
    end_killed_runs()
    under_way = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(
            deployment_filter=DeploymentFilter.model_validate({"name": {"any_": [deployment]}}),
            flow_run_filter=FlowRunFilter.model_validate({"state": {"type": {"any_": under_way}}}),
        ):
            if not is_watched(run.id):
                end_run(run.id)


def deployment_name(root: Path) -> str:
    """Two projects on one server must not take each other's runs, even if named alike."""
    place = hashlib.sha256(f"{platform.node()}:{root}".encode()).hexdigest()[:6]
    return re.sub(r"[^\w-]+", "-", f"{root.name}-{place}")
