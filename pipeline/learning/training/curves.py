"""Writes a training's curves as its epochs end."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pipeline.learning.curves import add_epoch
from pipeline.learning.training.trainer import Listener


@contextmanager
def live_curves(folder: Path) -> Iterator[Listener]:
    yield partial(add_epoch, folder)
