"""These threads run the model. Requests take turns, so a large one holds up no small one."""

import math
import queue
import threading
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pairflow.service.served import Served
from pipeline.core.machine import cores
from pipeline.features.faq.filters import Where

MOST_WAITING = 256
_QUESTIONS_AT_ONCE, _PAIRS_AT_ONCE, _PAIRS_A_TURN = 8, 256, 16


@dataclass(eq=False)
class Request:
    items: Sequence[Any]
    """These are pairs, or questions if there is a `top`."""
    top: int | None = None
    where: Where | None = None
    reply: Future[tuple[Served, list[Any]]] = field(default_factory=Future)
    """To cancel it drops the items that are left."""
    served: Served | None = None
    """This model began the request, and so finishes it."""
    taken: int = 0
    answers: dict[int, Any] = field(default_factory=dict)


class _Turn(NamedTuple):
    request: Request
    places: range


class Batcher:
    """A FAQ has a thread for each core, each with a few questions. Pairs go in batches, on one."""

    def __init__(self, served: Served) -> None:
        self.served, self._asks = served, served.ask is not None
        self._changed, self._waiting = threading.Condition(), deque[Request]()
        self._idle, self._users = threading.Condition(), Counter[int]()
        self._resting = 0
        for _ in range(cores() if self._asks else 1):
            threading.Thread(target=self._work, daemon=True).start()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def submit(self, request: Request) -> Future[tuple[Served, list[Any]]]:
        """Raises `queue.Full` at once if too many wait."""
        with self._changed:
            if len(self._waiting) >= MOST_WAITING:
                self._waiting = deque(other for other in self._waiting if not other.reply.done())
            if len(self._waiting) >= MOST_WAITING:
                raise queue.Full
            self._waiting.append(request)
            self._changed.notify(len(request.items) or 1)
        return request.reply

    def take_up(self, served: Served) -> None:
        """Returns once the old model has finished its requests, and is closed."""
        with self._changed:
            old, self.served = self.served, served
        with self._idle:
            self._idle.wait_for(lambda: not self._users[id(old)])
            del self._users[id(old)]
        old.held.close()

    def _work(self) -> None:
        while True:
            self._answer(self._turns())

    def _turns(self) -> list[_Turn]:
        turns, size = list[_Turn](), 1 if self._asks else _PAIRS_A_TURN
        with self._changed:
            self._resting += 1
            while not turns:
                self._changed.wait_for(lambda: self._waiting)
                room = self._room()
                for _ in range(len(self._waiting)):
                    request = self._waiting[0]
                    if room <= 0 or (turns and not self._go_together(turns[0].request, request)):
                        break
                    if self._waiting.popleft().reply.done():
                        continue
                    start, request.taken = request.taken, request.taken + size
                    places = range(len(request.items))[start : request.taken]
                    turns.append(_Turn(self._begun(request), places))
                    room -= len(places)
                    if request.taken < len(request.items):
                        self._waiting.append(request)
            self._resting -= 1
        return turns

    def _room(self) -> int:
        """Gives the most items that one thread takes at once. It leaves idle ones their share."""
        if not self._asks:
            return _PAIRS_AT_ONCE
        return min(_QUESTIONS_AT_ONCE, math.ceil(len(self._waiting) / self._resting))

    def _go_together(self, begun: Request, other: Request) -> bool:
        is_alike = (begun.top, begun.where) == (other.top, other.where)
        return is_alike and begun.served is (other.served or self.served)

    def _begun(self, request: Request) -> Request:
        if request.served is None:
            request.served, key = self.served, id(self.served)
            self._count(key, 1)
            request.reply.add_done_callback(lambda _: self._count(key, -1))
        return request

    def _count(self, model: int, change: int) -> None:
        with self._idle:
            self._users[model] += change
            self._idle.notify_all()

    def _answer(self, turns: list[_Turn]) -> None:
        first = turns[0].request
        items = [request.items[n] for request, places in turns for n in places]
        served = first.served
        assert served
        try:
            served.require_model()
            if served.ask:
                answers = iter(served.ask(items, first.top or 1, first.where))
            else:
                assert served.predict
                answers = iter(served.predict(items).tolist())
        except Exception as error:
            if len(turns) == 1:
                with suppress(InvalidStateError):  # its client has left
                    first.reply.set_exception(error)
            for turn in turns if len(turns) > 1 else ():  # one request's fault is not the others'
                self._answer([turn])
            return
        for request, places in turns:
            request.answers.update({n: next(answers) for n in places})
            if len(request.answers) == len(request.items):
                in_order = [answer for _, answer in sorted(request.answers.items())]
                with suppress(InvalidStateError):
                    request.reply.set_result((served, in_order))
