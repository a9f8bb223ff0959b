"""Has Prefect's server schedule one stage for a worker, and waits for its outputs."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID, uuid4

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from flows.outcomes import server_faults
from flows.stage import BEAT, PASSING
from pipeline.core.errors import PassingError, UserError

_POLL_S = 2
_REMIND_S = 60
_PAGE = 200  # the most that the server returns


class _Lookout:
    """One request asks after all waiting stages. One for each would pass Prefect Cloud's limit."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._seen: dict[UUID, FlowRun] = {}
        self._asked = 0.0

    def read(self, client: SyncPrefectClient, run: UUID) -> FlowRun:
        with self._turn:
            if run not in self._seen:
                self._seen[run] = client.read_flow_run(run)
            elif time.monotonic() - self._asked >= _POLL_S:
                waiting = list(self._seen)
                fresh: dict[UUID, FlowRun] = {}
                for start in range(0, len(waiting), _PAGE):
                    ids = FlowRunFilter.model_validate({"id": {"any_": waiting[start:][:_PAGE]}})
                    fresh |= {each.id: each for each in client.read_flow_runs(flow_run_filter=ids)}
                self._seen, self._asked = fresh, time.monotonic()
            if run not in self._seen:
                raise UserError("Its flow run was deleted from the server.")
            return self._seen[run]

    @contextmanager
    def watching(self, run: UUID) -> Iterator[None]:
        try:
            yield
        finally:
            with self._turn:
                self._seen.pop(run, None)


_lookout = _Lookout()


def hand_over(queue: str, parameters: dict[str, Any], commit: str) -> UUID:
    try:
        with server_faults():
            run = run_deployment(
                f"stage/{queue}",
                parameters=parameters,
                flow_run_name=parameters["name"],
                job_variables={"env": {"PAIRFLOW_COMMIT": commit}},
                # Prefect's client sends a request again when the reply is lost.
                idempotency_key=str(uuid4()),
                timeout=0,
            )
    except ObjectNotFound:
        raise UserError("The stage flow is not deployed. Run `pairflow deploy`.") from None
    assert isinstance(run, FlowRun)
    return run.id


def await_outputs(
    run: UUID, patience: float, stopping: threading.Event, log: Callable[[str], None]
) -> dict[str, str]:
    """Gives each output's hash, or a score file's text.

    A killed worker leaves its run Running for ever, so silence counts as a crash.
    """
    sign: Any = None
    heard = answered = time.monotonic()
    with server_faults(), get_client(sync_client=True) as client, _lookout.watching(run):
        while not stopping.wait(_POLL_S):
            try:
                with server_faults():
                    flow_run = _lookout.read(client, run)
                    state = flow_run.state
                    assert state
                    if state.is_completed():
                        mine = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run]}})
                        rows = json.loads(str(client.read_artifacts(artifact_filter=mine)[0].data))
                        return {row["path"]: row.get("md5") or row["scores"] for row in rows}
            except PassingError as fault:
                if time.monotonic() - answered > patience:
                    raise
                log(f"{fault} Still waiting.")
                sign = None  # the worker could not signal either
                continue
            answered = time.monotonic()
            if state.is_final():
                passing = state.is_crashed() or state.name == PASSING
                raise (PassingError if passing else UserError)(state.message or state.name)
            if sign != (sign := (state.type, (flow_run.labels or {}).get(BEAT))):
                heard = answered
            elif state.is_scheduled() and answered - heard > _REMIND_S:
                heard = answered
                log(f"Waiting for a free worker on the {flow_run.work_queue_name} queue.")
            elif not state.is_scheduled() and answered - heard > patience:
                cause = f"Its worker was silent for {patience} s."
                client.set_flow_run_state(run, Crashed(message=cause), force=True)
                raise PassingError(cause)
        client.set_flow_run_state(run, Cancelled(message="Its flow was stopped."), force=True)
    raise UserError("The run was stopped.")
