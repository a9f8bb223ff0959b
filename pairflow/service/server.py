"""Starts the service."""

import os
import socket
import threading
from typing import Any

import uvicorn

from lineage.releases import PRODUCTION, production
from pairflow.releases.finding import find_model
from pairflow.service.batching import Batcher
from pairflow.service.guard import is_loopback
from pairflow.service.routes import make_app
from pairflow.service.served import follow, load
from pipeline.core.errors import UserError
from pipeline.core.progress import say

TOKEN = "PAIRFLOW_API_TOKEN"
_SHORTEST_TOKEN = 16


def serve(name: str, host: str, port: int, revision: str | None, device: Any) -> None:
    """Answers over HTTP until it is interrupted."""
    token = os.environ.get(TOKEN, "").strip() or None
    if not is_loopback(host) and len(token or "") < _SHORTEST_TOKEN:
        raise UserError(
            f"Other machines can reach {host}, so set {TOKEN} to a secret of {_SHORTEST_TOKEN} "
            "characters or more. Clients send it as `Authorization: Bearer TOKEN`."
        )
    run = find_model(name, revision)
    if release := production(run.recorded.root, name) if revision == PRODUCTION else None:
        run = find_model(name, release.commit)
    batcher = Batcher(load(run, device, release.version if release else None))
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UserError(f"Cannot listen on {host}:{port}: {why}. See --host and --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    stopping = threading.Event()
    if release:
        task = (run.recorded.root, release, device, batcher.take_up, stopping)
        threading.Thread(target=follow, args=task, daemon=True).start()
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    say(f"Serving {name} {batcher.served.version} at {address}. Try it at {address}/docs.")
    config = uvicorn.Config(make_app(name, batcher, token), log_level="warning")
    try:
        uvicorn.Server(config).run([listener])
    finally:
        stopping.set()
        batcher.served.held.close()
