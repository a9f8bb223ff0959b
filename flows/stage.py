"""The `stage` flow, which prefect.yaml deploys: one stage, in a worker's fresh clone."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from itertools import count
from pathlib import Path
from typing import Any
from uuid import UUID

from httpx import HTTPError
from prefect import flow, get_client, get_run_logger, runtime
from prefect.artifacts import create_table_artifact
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from flows.cargo import write_scores
from flows.outcomes import server_faults
from flows.processes import Children
from flows.remote import Remotes
from lineage.snapshot import is_score_file
from lineage.status import dvc_repo
from pipeline.core.declarations import is_address, read_graph
from pipeline.core.errors import PassingError, UserError

BEAT = "pairflow.beat"
PASSING = "PassingFault"
"""The name of the failed state that is worth another try."""
_BEAT_S = 5


@flow(name="stage", flow_run_name="{name}", persist_result=False)
def stage(
    name: str,
    inputs: dict[str, str],
    params: str,
    sent: dict[str, list[str]],
    scores: dict[str, str],
) -> State[Any]:
    """Fetches the inputs that git lacks, runs the stage, and pushes its outputs.

    `inputs` has each dependency's hash. `sent` has the hash and the DVC remote of each file to
    fetch, and `scores` the text of each score file.
    """
    root, children, logger = Path(__file__).resolve().parent.parent, Children(), get_run_logger()
    try:
        with _beating(children), dvc_repo(root) as repo:
            declared, remotes = read_graph(root).get(name), Remotes(repo, root)
            for path, (md5, remote) in sent.items():
                remotes.fetch(path, md5, remote)
            for path, text in scores.items():
                write_scores(root, path, text)
            if (
                declared is None
                or json.dumps(declared.params, default=str) != params
                or {p for p in declared.deps if not is_address(p)} != inputs.keys()
                or any(remotes.hash_of(path) != md5 for path, md5 in inputs.items())
            ):
                raise UserError("Its code or params differ in git. Commit them, and push.")
            worker = os.environ.get("PREFECT__WORKER_NAME", "")
            logger.info("%s has the inputs of %s.", worker or "The worker", name)
            children.repro(root, name, {}, lambda line: logger.info("%s", line), force=True)
            outputs = [
                {"path": path, "md5": remotes.send(path, remote)}
                for path, remote in declared.remotes.items()
            ]
            outputs += [
                {"path": path, "scores": (root / path).read_bytes().decode()}
                for path in filter(is_score_file, declared.uncached)
            ]
        with server_faults():
            create_table_artifact(outputs, description=f"The outputs of {name}.")
    except UserError as error:
        passing = isinstance(error, PassingError)
        return Failed(name=PASSING if passing else "Failed", message=str(error))
    finally:
        children.stop()
    return Completed(message=f"Sent {len(outputs)} outputs.")


@contextmanager
def _beating(children: Children) -> Iterator[None]:
    """Shows that this run is alive, and stops it once it is cancelled or given up for lost."""
    done, run = threading.Event(), UUID(runtime.flow_run.id)

    def beat() -> None:
        with get_client(sync_client=True) as client:
            for number in count():
                with suppress(HTTPError):  # a few missed beats do no harm
                    client.update_flow_run_labels(run, {BEAT: number})
                    if (state := client.read_flow_run(run).state) and not state.is_running():
                        children.stop()
                if done.wait(_BEAT_S):
                    return

    threading.Thread(target=copy_context().run, args=[beat], daemon=True).start()
    try:
        yield
    finally:
        done.set()
