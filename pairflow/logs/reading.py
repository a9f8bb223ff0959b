"""This reads the log, while services may be writing it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pairflow.logs.retention import expire, recorded_days
from pipeline.core.errors import UserError

Logged = dict[str, Any]
"""This is one reply. Feedback adds its time as `marked`, and `right`: an entry's id, or None."""


def is_marked_wrong(reply: Logged) -> bool:
    given = reply["ids"][0] if reply.get("confident") else None
    return bool(reply.get("right", given) != given)


class LogReader:
    """It reads a file again only once that has grown, and deletes those whose time is up."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UserError(
                f"There is no log in {folder}. `pairflow api --log {folder}` keeps one."
            )
        self.folder, self._read = folder, dict[Path, tuple[int, list[Logged]]]()

    def replies(self) -> list[Logged]:
        known, self._read = self._read, {}
        for path in expire(self.folder, recorded_days(self.folder)):
            with suppress(FileNotFoundError):  # its time is up
                size, had = path.stat().st_size, known.get(path)
                self._read[path] = had if had and had[0] == size else (size, _replies(path))
        return [reply for _, replies in self._read.values() for reply in replies]


def _replies(path: Path) -> list[Logged]:
    replies: dict[str, Logged] = {}
    for line in _lines(path.read_bytes().split(b"\n")):
        if "question" in line:
            replies[line["reply_id"]] = line
        elif line.get("reply_id") in replies:
            replies[line["reply_id"]] |= {"right": line["right"], "marked": line["time"]}
    return list(replies.values())


def _lines(lines: list[bytes]) -> Iterator[Logged]:
    """Passes over a line that a kill or a full disk has cut short."""
    try:
        yield from json.loads(b"[" + b",".join(filter(None, lines)) + b"]")
    except ValueError:
        for half in (lines[: len(lines) // 2], lines[len(lines) // 2 :]) if len(lines) > 1 else ():
            yield from _lines(half)
