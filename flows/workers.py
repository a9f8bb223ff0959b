"""Hands stages to Prefect's workers, which share no disk with this machine or each other."""

import json
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from flows.processes import Children
from flows.remote import Remote
from flows.resources import Resources, Share, wants_gpu
from flows.stage import BEAT, PASSING
from lineage.snapshot import CODE
from lineage.status import dvc_repo
from lineage.tools import dvc, git
from pipeline.core.errors import PassingError, UserError
from pipeline.core.formats import read_json
from pipeline.core.graph import Declaration

_POLL_S = 1
_REMIND_S = 60


class Workers:
    def __init__(self, root: Path, folder: Path, jobs: int) -> None:
        """`root` is the git repository, and `folder` where the results go."""
        self.folder = folder
        self.resources = Resources(jobs, jobs, [])
        self.children = Children()
        self.patience = _patience()
        self.commit = git(root, "rev-parse", "HEAD")
        shared = (*CODE, "flows", "lineage", "dvc.yaml", "params.yaml", ".dvc/config")
        if git(root, "status", "--porcelain", "--", *shared):
            raise UserError(
                "Workers get the code and params from git. Commit your edits, and push."
            )
        if not git(root, "branch", "--remotes", "--contains", self.commit):
            raise UserError("Workers get the code and params from git. Push your last commit.")
        with dvc_repo(root) as repo:
            self.remote = Remote(repo, folder)
        self._transfer = threading.Lock()

    def run(
        self, stage: Declaration, share: Share, force: bool, log: Callable[[str], None]
    ) -> bool:
        if outside := [p for p in stage.deps if Path(p).is_absolute() or ".." in Path(p).parts]:
            raise UserError(f"Workers cannot be sent {outside[0]}. Move it into the project.")
        with self._transfer:
            inputs = {
                path: self.remote.hash_of(path) if path.startswith(CODE) else self.remote.send(path)
                for path in stage.deps
            }
        queue = "gpu" if wants_gpu(stage) and not stage.name.startswith("evaluate") else "cpu"
        try:
            run = run_deployment(
                f"stage/{queue}",
                parameters={
                    "name": stage.name,
                    "inputs": inputs,
                    "params": json.dumps(stage.params),
                },
                flow_run_name=stage.name,
                job_variables={"env": {"PAIRFLOW_COMMIT": self.commit}},
                timeout=0,
            )
        except ObjectNotFound:
            raise UserError("The stage flow is not deployed. Run `pairflow deploy`.") from None
        assert isinstance(run, FlowRun)
        log(f"Handed to the {queue} queue.")
        outputs = self._await(run.id, queue, log)
        with self._transfer:
            for path in stage.outs:
                self.remote.fetch(path, outputs[path])
            now = {path: self.remote.hash_of(path) for path in stage.deps}
            if read_json(self.folder / stage.receipt)["inputs"] != now:
                raise UserError(f"An input changed while {stage.name} ran. Run it again.")
            dvc(self.folder, "--wait-for-lock", "commit", "--force", stage.name)
        return True

    def _await(self, run: UUID, queue: str, log: Callable[[str], None]) -> dict[str, str]:
        """A killed worker leaves its run Running for ever, so silence counts as a crash."""
        sign: Any = None
        with get_client(sync_client=True) as client:
            while not self.children.stopping.wait(_POLL_S):
                found = client.read_flow_run(run)
                state = found.state
                assert state
                if state.is_completed():
                    mine = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run]}})
                    rows = json.loads(str(client.read_artifacts(artifact_filter=mine)[0].data))
                    return {row["path"]: row["md5"] for row in rows}
                if state.is_final():
                    passing = state.is_crashed() or state.name == PASSING
                    raise (PassingError if passing else UserError)(state.message or state.name)
                if sign != (sign := (state.type, (found.labels or {}).get(BEAT))):
                    heard = time.monotonic()
                elif state.is_scheduled() and time.monotonic() - heard > _REMIND_S:
                    heard = time.monotonic()
                    log(f"Waiting for a free worker on the {queue} queue.")
                elif not state.is_scheduled() and time.monotonic() - heard > self.patience:
                    cause = f"Its worker was silent for {self.patience} s."
                    client.set_flow_run_state(run, Crashed(message=cause), force=True)
                    raise PassingError(cause)
            client.set_flow_run_state(run, Cancelled(message="Its flow was stopped."), force=True)
        raise UserError("The run was stopped.")


def _patience() -> int:
    seconds = os.environ.get("PAIRFLOW_WORKER_PATIENCE", "180")
    if not seconds.isdigit():
        raise UserError("PAIRFLOW_WORKER_PATIENCE must be a whole number of seconds.")
    return int(seconds)
