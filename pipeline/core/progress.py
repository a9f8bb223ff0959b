"""Progress on standard error: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

LOG_EVERY_S = 20


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    if total is None and isinstance(items, Sized):
        total = len(items)
    if sys.stderr.isatty():
        yield from tqdm(items, desc=label, total=total, leave=False, delay=1)
        return
    started = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - reported >= LOG_EVERY_S:
            reported = now
            say(f"{label}: {done:,}{f' of {total:,}' if total else ''} in {now - started:.0f} s")
