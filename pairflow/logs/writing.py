"""This writes the log as JSON Lines. A file has one writer, one day and a few megabytes."""

import json
import os
import re
import secrets
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from pairflow.logs.masking import Masker
from pairflow.logs.retention import DAY, DEFAULT_DAYS, FILES, RECORD, day_of, expire, record_days
from pipeline.core.errors import UserError
from pipeline.core.progress import say

_REPLY_ID = re.compile(r"([0-9]{8}-[0-9a-f]{12})-[0-9a-f]{16}")
_CHARACTERS_KEPT = 1000
_MOST_WAITING = 100_000
_WRITE_EVERY_S, _TIDY_EVERY_S = 0.25, 600
_A_LINE = 200  # bytes, beside its question


@dataclass(frozen=True)
class LogSettings:
    folder: Path
    days: int = DEFAULT_DAYS
    megabytes: int = 500
    mask: bool = True


class Log:
    """`record` only queues, so that no answer waits for the disk, or fails with it."""

    def __init__(self, settings: LogSettings) -> None:
        self.settings, self.dropped = settings, 0
        self.masker = Masker()
        """The service gives it the masker of each FAQ that it takes up."""
        self._waiting = deque[tuple[str, dict[str, Any]]]()
        self._file, self._day, self._size = "", 0, 0
        self._writing, self._closed, self._failing = threading.Lock(), threading.Event(), False
        try:
            settings.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _keep_out_of_git(settings.folder)
            record_days(settings.folder, settings.days)
            self._tidy()
        except OSError as error:
            raise UserError(f"Cannot keep a log in {settings.folder}: {error.strerror}.") from None
        threading.Thread(target=self._work, daemon=True).start()

    def record(self, reply: dict[str, Any], version: str, where: Any = None) -> str:
        """Queues a reply, and returns its id. Only one thread may call this."""
        now, question = time.time(), reply["question"][: 2 * _CHARACTERS_KEPT]
        if now // DAY != self._day or self._size > min(2**22, self.settings.megabytes * 2**17):
            self._file = f"{day_of(now)}-{secrets.token_hex(6)}"
            self._day, self._size = int(now // DAY), 0
        self._size += _A_LINE + len(question)
        reply_id = f"{self._file}-{secrets.token_hex(8)}"
        line = {"reply_id": reply_id, "time": int(now), "version": version, "question": question}
        line |= {"ids": [answer["id"] for answer in reply["answers"][:3]], "where": where}
        line |= {key: reply[key] for key in ("confident", "confidence")}
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append((self._file, line))
        else:
            self.dropped += 1
        return reply_id

    def feedback(self, reply_id: str, right: str | None) -> bool:
        """Writes feedback beside its question, and says whether the log has that reply."""
        if not (named := _REPLY_ID.fullmatch(reply_id)):
            return False
        self.flush()
        path = self._path(named[1])
        if not path.exists() or f'"{reply_id}"'.encode() not in path.read_bytes():
            return False
        with self._writing:
            _append(path, [{"reply_id": reply_id, "time": time.time(), "right": right}], True)
        return True

    def flush(self) -> None:
        with self._writing:
            taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
            for name, group in groupby(taken, lambda item: item[0]):
                lines = [self._as_kept(line) for _, line in group]
                try:
                    if is_new := not (path := self._path(name)).exists():
                        self._tidy()
                    _append(path, lines, is_new)
                    self._failing = False
                except OSError as error:
                    self.dropped += len(lines)
                    if not self._failing:
                        say(f"error: the log cannot be written ({error.strerror}). Answers go on.")
                    self._failing = True

    def close(self) -> None:
        self._closed.set()
        self.flush()

    def _as_kept(self, line: dict[str, Any]) -> dict[str, Any]:
        text = self.masker(line["question"]) if self.settings.mask else line["question"]
        kept = line | {"question": text[:_CHARACTERS_KEPT]}
        if where := kept.pop("where"):
            kept["where"] = self.masker(json.dumps(where, ensure_ascii=False))[:_CHARACTERS_KEPT]
        return kept

    def _work(self) -> None:
        tidied = time.monotonic()
        while not self._closed.wait(_WRITE_EVERY_S):
            self.flush()
            if time.monotonic() > tidied + _TIDY_EVERY_S:
                tidied = time.monotonic()
                with suppress(OSError):  # the next write says so
                    self._tidy()

    def _tidy(self) -> None:
        """Deletes the files that are too old; and the oldest, until one more has room."""
        room, files = self.settings.megabytes * 2**20 * 3 // 4, []
        for path in expire(self.settings.folder, self.settings.days):
            with suppress(FileNotFoundError):  # another service has just deleted it
                about = path.stat()
                files.append((path.name.split("-")[1], about.st_mtime, about.st_size, path))
        for *_, size, path in sorted(files, reverse=True):
            if (room := room - size) < 0:
                path.unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.settings.folder / FILES.replace("*", name)


def _append(path: Path, lines: list[dict[str, Any]], durably: bool) -> None:
    """Appends lines. Each write begins a new one, so a write cut short spoils no other."""
    data = "".join(f"\n{json.dumps(line, ensure_ascii=False)}" for line in lines)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data.encode(errors="replace")[not file.tell() :])
        if durably:
            file.flush()
            os.fsync(file.fileno())
            os.fsync(folder := os.open(path.parent, os.O_RDONLY))
            os.close(folder)


def _keep_out_of_git(folder: Path) -> None:
    rules = folder / ".gitignore"
    had = rules.read_bytes().split() if rules.exists() else None
    wanted = [FILES, f"/{RECORD}"] if had is not None else [".gitignore", FILES, f"/{RECORD}"]
    if missing := [pattern for pattern in wanted if pattern.encode() not in (had or ())]:
        with rules.open("a", encoding="utf-8") as file:
            file.write("\n" * bool(had) + "".join(f"{pattern}\n" for pattern in missing))
