"""Hands stages to Prefect's workers, which share no disk with this machine or each other."""

import json
import os
import threading
from collections.abc import Callable
from pathlib import Path

from flows.handover import await_outputs, hand_over
from flows.processes import Children
from flows.remote import Remote
from flows.resources import Resources, Share, gpu_wish
from lineage.snapshot import CODE
from lineage.status import dvc_repo
from lineage.tools import dvc, git
from pipeline.core.declarations import Declaration, is_address
from pipeline.core.errors import UserError


class Workers:
    def __init__(self, root: Path, folder: Path, jobs: int) -> None:
        """`root` is the git repository, and `folder` where the results go."""
        self.folder = folder
        self.resources = Resources(jobs, jobs, {})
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
        deps = [path for path in stage.deps if not is_address(path)]
        if outside := [p for p in deps if Path(p).is_absolute() or ".." in Path(p).parts]:
            raise UserError(f"Workers cannot be sent {outside[0]}. Move it into the project.")
        with self._transfer:
            inputs = {
                path: self.remote.hash_of(path) if path.startswith(CODE) else self.remote.send(path)
                for path in deps
            }
        queue = "gpu" if gpu_wish(stage) else "cpu"
        parameters = {
            "name": stage.name,
            "inputs": inputs,
            "params": json.dumps(stage.params, default=str),
        }
        run = hand_over(queue, parameters, self.commit)
        log(f"Handed to the {queue} queue.")
        outputs = await_outputs(run, self.patience, self.children.stopping, log)
        with self._transfer:
            for path in stage.outs:
                self.remote.fetch(path, outputs[path])
            if {path: self.remote.hash_of(path) for path in deps} != inputs:
                raise UserError(f"An input changed while {stage.name} ran. Run it again.")
            dvc(self.folder, "--wait-for-lock", "commit", "--force", stage.name)
        return True


def _patience() -> int:
    seconds = os.environ.get("PAIRFLOW_WORKER_PATIENCE", "180")
    if not seconds.isdigit():
        raise UserError("PAIRFLOW_WORKER_PATIENCE must be a whole number of seconds.")
    return int(seconds)
