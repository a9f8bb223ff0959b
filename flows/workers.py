"""Hands stages to Prefect's workers, which share no disk with this machine or each other."""

import json
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

from flows.cargo import CargoPlanner, write_scores
from flows.handover import await_outputs, hand_over
from flows.processes import Children
from flows.remote import Remotes
from flows.resources import Resources, Share, gpu_wish
from lineage.nights import FETCHED
from lineage.snapshot import CODE
from lineage.sources import record_edits
from lineage.status import dvc_repo
from lineage.tools import dvc, git
from pipeline.core.declarations import DEFINITION, PARAMS, WIRING, Declaration, is_address
from pipeline.core.errors import UserError


class Workers:
    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder = folder
        self.resources = Resources(jobs, jobs, {})
        self.children = Children()
        self.patience = _patience()
        self.commit = git(folder, "rev-parse", "HEAD")
        shared = (*CODE, "flows", "lineage", DEFINITION, PARAMS, WIRING, ".dvc/config")
        if git(folder, "status", "--porcelain", "--", *shared):
            raise UserError(
                "Workers get the code and params from git. Commit your edits, and push."
            )
        if not git(folder, "for-each-ref", "--contains", self.commit, "refs/remotes", FETCHED):
            raise UserError("Workers get the code and params from git. Push your last commit.")
        record_edits(folder)  # so that a source's pointer says whether it is as committed
        self.planner = CargoPlanner(folder, self.commit)
        with dvc_repo(folder) as repo:
            self.remotes = Remotes(repo, folder)
            for remote in set(self.planner.allowed.values()):  # while the repository is open
                self.remotes.store(remote)
        self._transfer, self._here = threading.Lock(), threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.children.stop()

    def record(self) -> None:
        """Each stage was recorded as it ended."""

    def run(
        self, stage: Declaration, share: Share, force: bool, log: Callable[[str], None]
    ) -> bool:
        if (cargo := self.planner.cargo_for(stage)).obstacle:
            log(f"It runs on this machine, as {cargo.obstacle}.")
            with self._here:
                return self.children.repro(self.folder, stage.name, {}, log, force)
        hash_of = self.remotes.hash_of
        with self._transfer:
            inputs = {path: hash_of(path) for path in stage.deps if not is_address(path)}
            sent = {p: [self.remotes.send(p, name), name] for p, name in cargo.remotes.items()}
        queue = "gpu" if gpu_wish(stage) else "cpu"
        parameters = {
            "name": stage.name,
            "inputs": inputs,
            "params": json.dumps(stage.params, default=str),
            "sent": sent,
            "scores": cargo.scores,
        }
        run = hand_over(queue, parameters, self.commit)
        log(f"Handed to the {queue} queue.")
        outputs = await_outputs(run, self.patience, self.children.stopping, log)
        with self._transfer:
            for path in stage.outs:
                if path in stage.remotes:
                    self.remotes.fetch(path, outputs[path], stage.remotes[path])
                else:
                    write_scores(self.folder, path, outputs[path])
            if {path: hash_of(path) for path in inputs} != inputs:
                raise UserError(f"An input changed while {stage.name} ran. Run it again.")
            dvc(self.folder, "--wait-for-lock", "commit", "--force", stage.name)
        return True


def _patience() -> int:
    seconds = os.environ.get("PAIRFLOW_WORKER_PATIENCE", "180")
    if not seconds.isdigit():
        raise UserError("PAIRFLOW_WORKER_PATIENCE must be a whole number of seconds.")
    return int(seconds)
