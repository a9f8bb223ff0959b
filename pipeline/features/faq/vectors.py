"""Texts' vectors, kept outside the stages' outputs so that nothing is encoded twice."""

import hashlib
import sqlite3
from collections.abc import Container, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime

from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.core.hashing import remembered_md5
from pipeline.core.machine import processor
from pipeline.core.progress import progress
from pipeline.features.faq.encoder import PREFIXES, Floats, Network, Side, place_of
from pipeline.features.faq.texts import readable
from pipeline.features.runtime import on_all_cores

_FOLDER = Path(".pairflow/vectors")
_ENCODERS_KEPT = 16
_SAVE_EVERY = 500


def encode(
    encoder: Path, texts: Sequence[str], documents: Container[int] = ()
) -> tuple[Floats, int]:
    """[texts, size], and how many of them had to be computed. `documents` numbers the answers."""
    path, prefixes = _store_of(encoder), read_json(encoder / PREFIXES)
    alike = prefixes["query"] == prefixes["document"] and place_of(encoder, "document") == encoder
    sided: list[tuple[Side, str]] = [
        ("document" if n in documents and not alike else "query", text)
        for n, text in enumerate(texts)
    ]
    keys = [
        hashlib.sha256(f"{side}{readable(text)}".encode()).digest()[:16] for side, text in sided
    ]
    try:
        with closing(sqlite3.connect(path, timeout=120)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            found = dict(store.execute("SELECT key, vector FROM vectors"))
            new = {key: text for key, text in zip(keys, sided, strict=True) if key not in found}
            networks = {side: Network(encoder, side) for side in {side for side, _ in new.values()}}
            made = on_all_cores(lambda one: networks[one[0]](one[1]), list(new.values()))
            rows = []
            for key, vector in zip(new, progress(made, "encoding", len(new)), strict=True):
                rows.append((key, found.setdefault(key, vector.tobytes())))
                if len(rows) == _SAVE_EVERY or key == next(reversed(new)):
                    with store:
                        store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                    rows = []
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"Cannot use {path} ({error}). Check the disk's free space; if the file is damaged, "
            "delete it."
        ) from None
    return np.stack([np.frombuffer(found[key], np.float32) for key in keys]), len(new)


def _store_of(encoder: Path) -> Path:
    """Each training makes another encoder, so those that were used longest ago make room."""
    parts = [remembered_md5(file) for file in sorted(encoder.rglob("*")) if file.is_file()]
    name = hashlib.sha256(repr([parts, onnxruntime.__version__, processor()]).encode()).hexdigest()
    _FOLDER.mkdir(parents=True, exist_ok=True)
    (path := _FOLDER / f"{name[:32]}.sqlite").touch()
    for old in sorted(_FOLDER.glob("*.sqlite"), key=lambda p: p.stat().st_mtime)[:-_ENCODERS_KEPT]:
        old.unlink(missing_ok=True)
    return path
