"""Helpers for tests against a real Prefect server."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import requests

from tests.support import Project, preset


def wait_for(condition, what, seconds=300):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if result := condition():
                return result
        time.sleep(0.5)
    raise TimeoutError(what)


@contextmanager
def background(project, *command, log, env=None):
    """Ends as at a terminal: Ctrl-C goes to the whole group."""
    with log.open("ab") as output:
        process = psutil.Popen(
            command,
            cwd=project.root,
            env=os.environ | (env or {}),
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
        psutil.wait_procs([process], timeout=60)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        print(log.read_text()[-6000:])


def api(method, url, **body):
    """Asks again after a 503, as Prefect's client does.

    A server on SQLite gives that answer, and does nothing, when another write gets in first.
    It may then drop the connection, so each try has its own.
    """
    for _ in range(120):
        if (reply := requests.request(method, url, json=body)).status_code != 503:
            break
        time.sleep(0.5)
    assert reply.ok, f"{reply.status_code} from {url}: {reply.text}"
    return reply.json() if reply.content else None


def query(url, kind, **filters):
    return api("POST", f"{url}/{kind}/filter", **filters)


def working_in(folder, text=""):
    """The live processes in `folder` whose command holds `text`."""
    return [
        process
        for process in psutil.process_iter(["cwd", "cmdline"])
        if (process.info["cwd"] or "").startswith(str(folder))
        and text in " ".join(process.info["cmdline"] or [])
    ]


def quick_project(folder):
    """The sample's whole graph, with one epoch of everything."""
    subprocess.run(["pairflow", "init", folder], check=True)
    project = Project(folder)
    for section in ("srl_train", *(f"runs.{run}" for run in preset("sample")["runs"])):
        project.set(f"{section}.epochs", 1)
    project.drop_baselines()
    project.commit()
    return project
