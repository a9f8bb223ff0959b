"""The routes of the service and of the review page, called on loopback as their pages call them."""

import base64
import os
import secrets
import socket
import time
from contextlib import contextmanager, suppress

import psutil
import requests

from benchmarks.interfaces.commands import PROGRAMS
from benchmarks.interfaces.inputs import QUESTIONS

FILES = "GET /*.css, /*.js"
"""Styles and scripts are all sent from memory by one function, so one of them is timed."""

# A route's body is made from the texts at hand, and from the earlier replies by route.
FAQ_SERVICE = {
    "GET /health": None,
    "GET /": None,
    "GET /page.json": None,
    FILES: None,
    "GET /docs": None,
    "GET /openapi.json": None,
    "POST /ask (one question)": lambda at: {"questions": at["questions"][:1]},
    "POST /ask (a batch)": lambda at: {"questions": at["questions"][: at["batch"]]},
    "POST /feedback": lambda at: {"reply_id": at["POST /ask (a batch)"][0]["reply_id"], "id": None},
    "GET /metrics": None,
}
PAIR_SERVICE = {"POST /predict": lambda at: {"pairs": at["pairs"]}}
REVIEW = {
    "GET /login": None,
    "POST /login": lambda at: {"name": "benchmark", "password": at["password"]},
    "GET /": None,
    FILES: None,
    "POST /about": None,
    "POST /ask": lambda at: {"text": at["questions"][0]},
    "POST /inbox (first look)": None,
    "POST /entries": None,
    "POST /entries (a search)": lambda at: {"text": at["questions"][1]},
    "POST /entry": lambda at: {"text": "kb-5"},
    "POST /problems": None,
    "POST /upload-preview": lambda at: at["upload"],
    "POST /upload": lambda at: at["upload"],
    "POST /upload-undo": lambda at: {"number": at["POST /upload"]["number"]},
    "POST /decide (a skip)": lambda at: {"kind": "skip", "questions": at["questions"][2:3]},
    "POST /undo": lambda at: at["POST /decide (a skip)"],
    "POST /decide (a label)": lambda at: (
        {"kind": "label", "id": "kb-5", "questions": at["questions"][3:4]}
    ),
    "POST /inbox (next look)": None,
    "POST /decided": None,
    "POST /changes": None,
    "POST /apply": None,
    "POST /calibrate": None,
    "POST /threshold": lambda at: {"threshold": 0.5},
    "POST /promote": None,
    "POST /version": lambda at: {"text": at["POST /changes"]["versions"][-1]["version"]},
    "POST /logout": None,
}
_JOBS = {f"POST /{name}" for name in ("apply", "calibrate", "threshold", "promote", "version")}
"""These reply at once, and are timed until the page says that their work is done."""
_POLL_S, _MOST_ITEMS = 0.25, 200


def route_of(name):
    return name.partition(" (")[0]


def time_faq_servers(meter, folder, inputs):
    project, questions = folder / "faq", inputs.questions(QUESTIONS * inputs.scale)
    at = {"questions": questions, "batch": 2 * inputs.scale, "password": secrets.token_hex()}
    with _started(meter, "FAQ", project, "api", "../faq-model", "--log", "../log") as server:
        _call_all(meter, "service", FAQ_SERVICE, server, at)
        for start in range(0, len(questions), _MOST_ITEMS):  # for the review page's inbox
            body = {"questions": questions[start : start + _MOST_ITEMS]}
            requests.post(f"{server[0]}/ask", json=body).raise_for_status()
    data = base64.b64encode((folder / "uploaded.csv").read_bytes()).decode()
    at["upload"] = {"name": "uploaded.csv", "data": data}
    password, command = {"PAIRFLOW_REVIEW_PASSWORD": at["password"]}, ("review", "help-faq")
    with _started(meter, "FAQ", project, *command, "--log", "../log", **password) as server:
        _call_all(meter, "review", REVIEW, server, at)


def time_pair_service(meter, folder, inputs):
    at = {"pairs": [pair[:2] for pair in inputs.pairs(2 * inputs.scale)]}
    with _started(meter, "pairs", folder / "pairs", "api", "../pair-model") as server:
        _call_all(meter, "service", PAIR_SERVICE, server, at)


def _call_all(meter, title, routes, server, at):
    (url, process), session = server, requests.Session()
    for name, make_body in routes.items():
        method, path = ("GET", "/style.css") if name == FILES else route_of(name).split()
        body = make_body(at) if make_body else {} if method == "POST" else None
        with meter.watching(f"{title}: {name}", process) as sample:
            reply = session.request(method, url + path, json=body)
            if not reply.ok:
                raise RuntimeError(f"{name} failed: {reply.text}")
            if name in _JOBS:
                _wait_for_job(session, url, sample)
        at[name] = reply.json() if "json" in reply.headers["content-type"] else None


def _wait_for_job(session, url, sample):
    while (state := session.post(f"{url}/changes", json={}).json())["busy"]:
        sample()
        time.sleep(_POLL_S)
    if state["error"]:
        raise RuntimeError(state["error"])


@contextmanager
def _started(meter, kind, project, *words, **variables):
    """Times a server until its first reply, and gives its address and its process."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, started = f"http://127.0.0.1:{port}", time.perf_counter()
    command, environment = [PROGRAMS / "pairflow", *words, f"--port={port}"], os.environ | variables
    with (project.parent / "servers.log").open("a") as output:
        process = psutil.Popen(command, cwd=project, env=environment, stdout=output, stderr=output)
    try:
        while process.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(url)
                break
            time.sleep(0.02)
        else:
            raise RuntimeError(f"pairflow {words[0]} did not start. See servers.log.")
        meter.since(f"pairflow {words[0]} ({kind}, until it answers)", process, started)
        yield url, process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()
