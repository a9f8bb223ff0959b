"""This starts the service."""

import os
import threading
from collections.abc import Sequence
from typing import Any

from lineage.kinds.faq import FaqRun
from lineage.kinds.find import require_kind
from lineage.kinds.run import Run
from lineage.releases import PRODUCTION, production
from pairflow.logs.masking import Masker
from pairflow.logs.retention import note_log
from pairflow.logs.writing import Log, LogSettings
from pairflow.releases.finding import find_model
from pairflow.service import web
from pairflow.service.batching import Batcher
from pairflow.service.guard import is_loopback
from pairflow.service.memory import keep_memory_lean
from pairflow.service.routes import make_app
from pairflow.service.served import Served, follow, load
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.serving.faq.store import read_entries, read_known_questions

TOKEN = "PAIRFLOW_API_TOKEN"
_SHORTEST_TOKEN = 16


def serve(
    name: str,
    host: str,
    port: int,
    revision: str | None,
    device: Any,
    settings: LogSettings | None = None,
    origins: Sequence[str] = (),
    contact: str | None = None,
) -> None:
    """Answers over HTTP until it is interrupted."""
    origins = [web.origin_of(address, "--allow-origin") for address in origins]
    token = os.environ.get(TOKEN, "").strip() or None
    if not is_loopback(host) and len(token or "") < _SHORTEST_TOKEN:
        raise UserError(
            f"Other machines can reach {host}, so set {TOKEN} to a secret of {_SHORTEST_TOKEN} "
            "characters or more. Clients send it as `Authorization: Bearer TOKEN`."
        )
    run = find_model(name, revision)
    if release := production(run.recorded.root, name) if revision == PRODUCTION else None:
        run = find_model(name, release.commit)
    log = _open_log(settings, run) if settings else None
    keep_memory_lean()
    batcher = Batcher(load(run, device, release.version if release else None))
    listener, address = web.listen(host, port)
    stopping = threading.Event()

    def take_up(served: Served) -> None:
        if log and served.ask:
            log.masker = _masker_of(find_model(name, served.version))
        batcher.take_up(served)

    if release:
        task = (run.recorded.root, release, device, take_up, stopping)
        threading.Thread(target=follow, args=task, daemon=True).start()
    say(f"Serving {name} {batcher.served.version} at {address}. Try it at {address}/docs.")
    if settings:
        how = "masked" if settings.mask else "not masked"
        say(
            f"Questions are kept in {settings.folder} for {settings.days} days, "
            f"up to {settings.megabytes} MB, {how}."
        )
    try:
        web.run(make_app(name, batcher, token, log, origins, contact), listener)
    finally:
        stopping.set()
        batcher.served.held.close()


def _open_log(settings: LogSettings, run: Run) -> Log:
    masker, log = _masker_of(run), Log(settings)
    log.masker = masker
    if not run.exported:
        note_log(run.recorded.root, settings.folder)
    return log


def _masker_of(run: Run) -> Masker:
    faq = require_kind(run, FaqRun, "{} is no FAQ, and --log records a FAQ's questions.")
    return Masker([*read_known_questions(faq.folder)["text"], *read_entries(faq.folder)["text"]])
