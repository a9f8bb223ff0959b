"""Tags by sentence, so that nothing is tagged twice. It lies outside the stage's outputs."""

import hashlib
import json
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.progress import progress
from pipeline.features.roles.texts import Frames

SAVE_EVERY_S = 20
_FIRST_PART = 64

Label = Callable[[Sequence[list[str]]], list[Frames]]


class CachedLabels:
    def __init__(self, label: Label, identity: Any) -> None:
        """Opens the cache for `identity`: all that tags depend on, but for the sentence."""
        name = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]
        self.path = Path(".pairflow/roles", f"{name}.sqlite")
        self.counts = {"tagged": 0, "cached": 0}
        self._label = label

    def __call__(self, sentences: Sequence[list[str]]) -> list[Frames]:
        keys = [hashlib.sha256(json.dumps(words).encode()).digest()[:16] for words in sentences]
        distinct = dict(zip(keys, sentences, strict=True))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as store:
                store.execute("CREATE TABLE IF NOT EXISTS frames (key BLOB PRIMARY KEY, json TEXT)")
                query = "SELECT json FROM frames WHERE key = ?"
                rows = ((key, store.execute(query, [key]).fetchone()) for key in distinct)
                tagged = {key: _parsed(row[0]) for key, row in rows if row}
                # By length, so that each part fills its batches.
                new = sorted(distinct.keys() - tagged, key=lambda key: (len(distinct[key]), key))
                self.counts = {"tagged": len(new), "cached": len(tagged)}
                tagged.update(progress(self._tag(new, distinct, store), "sentences", len(new)))
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"Cannot use {self.path} ({error}). Check the disk's free space; if the file is "
                "damaged, delete it."
            ) from None
        return [tagged[key] for key in keys]

    def _tag(
        self, keys: list[bytes], sentences: dict[bytes, list[str]], store: sqlite3.Connection
    ) -> Iterator[tuple[bytes, Frames]]:
        """Tags sentences in parts, each sized by the pace of the last."""
        done, size = 0, _FIRST_PART
        while part := keys[done : done + size]:
            started = time.monotonic()
            labelled = self._label([sentences[key] for key in part])
            with store:
                rows = zip(part, map(json.dumps, labelled), strict=True)
                store.executemany("INSERT OR IGNORE INTO frames VALUES (?, ?)", rows)
            done += len(part)
            pace = SAVE_EVERY_S / max(time.monotonic() - started, 1e-3)
            size = max(1, int(size * min(pace, 16)))
            yield from zip(part, labelled, strict=True)


def _parsed(text: str) -> Frames:
    predicates, frames = json.loads(text)
    return predicates, [list(map(sys.intern, tags)) for tags in frames]
