"""This erases questions from a log's file, while a service may be appending to it."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def erase_questions(path: Path, holds: Callable[[str], bool], dry_run: bool = False) -> int:
    """Overwrites those lines with empty ones, so that no other byte moves, and counts them."""
    start, count = 0, 0
    with path.open("rb" if dry_run else "r+b") as file:
        for line in file.read().split(b"\n"):
            texts = [line.decode(errors="replace")]  # of a line that was cut short
            with suppress(ValueError):
                texts = [text for text in json.loads(line).values() if isinstance(text, str)]
            if any(map(holds, texts)):
                count += 1
                if not dry_run:
                    file.seek(start)
                    file.write(b"\n" * len(line))
            start += len(line) + 1
    return count
