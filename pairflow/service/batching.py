"""One thread runs the model, on all the requests that came in while it was busy."""

import queue
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pairflow.service.served import Served
from pipeline.features.faq.filters import Where

MOST_WAITING = 256
_ITEMS_AT_ONCE = 256


@dataclass(frozen=True)
class Request:
    items: Sequence[Any]
    """Pairs; or questions, if there is a `top`."""
    top: int | None = None
    where: Where | None = None
    reply: Future[tuple[Served, list[Any]]] = field(default_factory=Future)


class Batcher:
    """A batch is answered by one model, so no reply mixes two versions."""

    def __init__(self, served: Served) -> None:
        self.served = served
        self._busy = threading.Lock()
        self._waiting: queue.Queue[Request] = queue.Queue(MOST_WAITING)
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, request: Request) -> Future[tuple[Served, list[Any]]]:
        """Raises `queue.Full` at once if too many wait."""
        self._waiting.put_nowait(request)
        return request.reply

    def take_up(self, served: Served) -> None:
        with self._busy:
            old, self.served = self.served, served
        old.held.close()

    def _work(self) -> None:
        while True:
            batch = [self._waiting.get()]
            while sum(len(r.items) for r in batch) < _ITEMS_AT_ONCE and not self._waiting.empty():
                batch.append(self._waiting.get())
            batch = [request for request in batch if request.reply.set_running_or_notify_cancel()]
            with self._busy:
                kinds = defaultdict(list)
                for request in batch:
                    kinds[repr((request.top, request.where))].append(request)
                for alike in kinds.values():
                    self._answer(alike, alike[0].top)

    def _answer(self, batch: list[Request], top: int | None) -> None:
        served, items = self.served, [item for request in batch for item in request.items]
        try:
            served.require_model()
            if top is None:
                assert served.predict
                answers = iter(served.predict(items).tolist())
            else:
                assert served.ask
                answers = iter(served.ask(items, top, batch[0].where))
        except Exception as error:
            if len(batch) == 1:
                return batch[0].reply.set_exception(error)
            for request in batch:  # so that one request's fault is not the others'
                self._answer([request], top)
            return None
        for request in batch:
            request.reply.set_result((served, list(islice(answers, len(request.items)))))
        return None
