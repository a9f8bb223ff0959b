"""A log records how long questions are kept, so that all who open it can keep to that."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.core.formats import checked, read_json, stamped, write_json

FILES = "questions-*.jsonl"
RECORD = "retention.json"
DAY = 86_400
DEFAULT_DAYS = 30
_NOTED = ".pairflow/logs-kept"


def oldest_kept(days: int) -> int:
    """Gives the time before which questions go. Whole days go at once, today being the first."""
    return max(0, int(time.time()) // DAY - (days - 1)) * DAY


def day_of(seconds: float) -> str:
    """Names a day as the log's files do."""
    return time.strftime("%Y%m%d", time.gmtime(seconds))


def record_days(folder: Path, days: int) -> None:
    write_json(part := folder / f"{RECORD}.{time.time_ns()}", stamped("retention", {"days": days}))
    part.replace(folder / RECORD)


def recorded_days(folder: Path) -> int | None:
    """Reads the last service's `--log-days`; None if that was of a release that recorded none."""
    path = folder / RECORD
    return int(checked(read_json(path), "retention", path)["days"]) if path.exists() else None


def expire(folder: Path, days: int | None) -> list[Path]:
    """Deletes the log's files whose time is up, and lists the others."""
    oldest, kept = day_of(oldest_kept(days)) if days else "", []
    for path in sorted(folder.glob(FILES)):
        if path.name.split("-")[1] >= oldest:
            kept.append(path)
        else:
            with suppress(OSError):  # a log that is only lent, or that a service is tidying too
                path.unlink()
    return kept


def note_log(root: Path, folder: Path) -> None:
    """Tells a project where one of its logs lies, so that its other commands can expire that."""
    with suppress(OSError):  # the project is read-only
        (root / _NOTED).mkdir(parents=True, exist_ok=True)
        name = hashlib.sha256(bytes(folder := folder.resolve())).hexdigest()[:16]
        (root / _NOTED / name).write_bytes(bytes(folder))


def noted_logs(root: Path) -> Iterator[Path]:
    for note in (root / _NOTED).glob("*"):
        with suppress(OSError):
            yield Path(os.fsdecode(note.read_bytes()))
