"""Caches what an encoder gives, outside the stages' outputs: texts' vectors, and its int8 form."""

import hashlib
import shutil
import sqlite3
from collections.abc import Callable, Container, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import onnxruntime

from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.core.hashing import remembered_md5
from pipeline.core.machine import processor
from pipeline.core.progress import progress
from pipeline.features.faq.encoder import (
    PREFIXES,
    Floats,
    Network,
    Side,
    Tokens,
    copy_network,
    place_of,
)
from pipeline.features.faq.texts import readable
from pipeline.features.runtime import UNFUSED, on_all_cores

_FOLDER = Path(".pairflow/vectors")
_ENCODERS_KEPT = 16
_SAVE_EVERY = 500


def encode(
    encoder: Path, texts: Sequence[str], documents: Container[int] = ()
) -> tuple[Floats, int]:
    """Gives [texts, size] vectors, and how many were new. `documents` numbers the answers."""
    vectors, new = _cached(encoder, "vectors", texts, documents, Network.__call__)
    return np.stack(vectors), new


def encode_tokens(
    encoder: Path, texts: Sequence[str], documents: Container[int] = ()
) -> tuple[Floats, list[Tokens], int]:
    """Gives the same, and each text's tokens, whose states must be as long as the vectors."""

    def packed(network: Network, text: str) -> Floats:
        [(vector, tokens)] = network.read([text])
        assert tokens
        return np.concatenate([[len(tokens.ids)], tokens.ids, vector, *tokens.states], dtype="f4")

    records, new = _cached(encoder, "tokens", texts, documents, packed)
    vectors, tokens = [], []
    for record in records:
        ids, states = np.split(record[1:], [int(record[0])])
        vectors.append((states := states.reshape(len(ids) + 1, -1))[0])
        tokens.append(Tokens(ids.astype(np.int64), states[1:]))
    return np.stack(vectors), tokens, new


def _cached(
    encoder: Path,
    table: Literal["vectors", "tokens"],
    texts: Sequence[str],
    documents: Container[int],
    work_out: Callable[[Network, str], Floats],
) -> tuple[list[Floats], int]:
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
            store.execute(f"CREATE TABLE IF NOT EXISTS {table} (key BLOB PRIMARY KEY, vector BLOB)")
            cached = dict(store.execute(f"SELECT key, vector FROM {table}"))
            new = {key: text for key, text in zip(keys, sided, strict=True) if key not in cached}
            networks = {side: Network(encoder, side) for side in {side for side, _ in new.values()}}
            made = on_all_cores(lambda item: work_out(networks[item[0]], item[1]), [*new.values()])
            rows = []
            for key, vector in zip(new, progress(made, "encoding", len(new)), strict=True):
                rows.append((key, cached.setdefault(key, vector.tobytes())))
                if len(rows) == _SAVE_EVERY or key == next(reversed(new)):
                    with store:
                        store.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)
                    rows = []
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"Cannot use {path} ({error}). Check the disk's free space; if the file is damaged, "
            "delete it."
        ) from None
    return [np.frombuffer(cached[key], np.float32) for key in keys], len(new)


def in_int8(encoder: Path) -> Path:
    """Gives a folder with the encoder's quantised form, which takes seconds to make."""
    if not (folder := _store_of(encoder).with_suffix(".int8")).exists():
        with TemporaryDirectory(dir=_FOLDER) as scratch:
            copy_network(encoder, draft := Path(scratch, "draft"), int8=True)
            with suppress(OSError):  # another run with this encoder was first
                draft.rename(folder)
    return folder


def _store_of(encoder: Path) -> Path:
    """Each training makes another encoder, so those that were used longest ago make room."""
    parts = [remembered_md5(file) for file in sorted(encoder.rglob("*")) if file.is_file()]
    runtime = onnxruntime.__version__, UNFUSED, processor()
    name = hashlib.sha256(repr([parts, runtime]).encode()).hexdigest()
    _FOLDER.mkdir(parents=True, exist_ok=True)
    (path := _FOLDER / f"{name[:32]}.sqlite").touch()
    for old in sorted(_FOLDER.glob("*.sqlite"), key=lambda p: p.stat().st_mtime)[:-_ENCODERS_KEPT]:
        shutil.rmtree(old.with_suffix(".int8"), ignore_errors=True)
        old.unlink(missing_ok=True)
    return path
