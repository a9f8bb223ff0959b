import json
import pkgutil
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

from pipeline.core.errors import UserError
from pipeline.core.job import Job
from pipeline.core.params import NONE
from pipeline.core.progress import say
from pipeline.core.tables import SPLITS, write_table
from pipeline.readers import corpora
from pipeline.readers.corpus import Corpus, Pair
from pipeline.readers.params import IngestParams
from pipeline.readers.resplit import resplit
from pipeline.readers.sources.fetch import Files
from pipeline.readers.spelling import spaced

_PLACE = {"source_file": pa.string(), "source_line": pa.int64()}
_TEXT = pa.string()
PAIRS = pa.schema(
    {"split": _TEXT, "left": _TEXT, "right": _TEXT, "label": pa.int64(), "group": _TEXT, **_PLACE}
)
ANSWERS = pa.schema({"text": _TEXT, **_PLACE})
ENTRIES = pa.schema(
    {"text": _TEXT, **_PLACE, "id": _TEXT, "fields": _TEXT, "origin": _TEXT, "appended": pa.bool_()}
    | dict.fromkeys(["aliases", "former", "public"], pa.list_(_TEXT))
    | {"expires": _TEXT}
)
ASKED = pa.schema({"text": _TEXT, "entry": _TEXT, "kind": _TEXT, **_PLACE})
WORDINGS = pa.schema(
    {"row": pa.int64()} | dict.fromkeys(["split", "left", "right", "group", "entry"], _TEXT)
)


def reader_named(name: str) -> ModuleType:
    known = [module.name for module in pkgutil.iter_modules(corpora.__path__)]
    if name not in known:
        raise UserError(
            f"params.yaml: there is no reader '{name}'. Choose from {', '.join(known)}."
        )
    return import_module(f"{corpora.__name__}.{name}")


def run(job: Job) -> None:
    params = job.params(IngestParams, f"datasets.{job.key}.ingest")
    reader = reader_named(params.reader)
    files = Files(reader.ORIGIN, params)
    corpus: Corpus = reader.read(files)
    if not corpus.is_cut:
        files.reconcile(Counter(pair.split for pair in corpus.pairs))
    pairs = corpus.pairs
    if params.resplit and not corpus.is_cut:
        pairs = resplit(pairs, params.resplit)
    counts = Counter(pair.split for pair in pairs)
    # A small FAQ's only held-out question may be retired. It is scored by cross-validation anyway.
    if empty := [split for split in SPLITS[: 1 if corpus.entries else 3] if not counts[split]]:
        raise UserError(
            f"{job.key} has no {' or '.join(empty)} rows. Check its files, or cut the split from "
            f"the training rows with datasets.{job.key}.ingest.resplit."
        )

    about: dict[str, Any] = {
        "task": corpus.task,
        "language": corpus.language,
        "classes": corpus.classes,
    }
    if corpus.entries:
        about["entries"] = len(corpus.entries)
    if corpus.directed and corpus.task == "pairs":
        about["directed"] = True
    if corpus.caveats:
        about["caveats"] = corpus.caveats
    table = _table(pairs, PAIRS)
    for name in ("entry", "origin"):
        if any(column := [getattr(pair, name) for pair in pairs]):
            table = table.append_column(name, pa.array(column, _TEXT))
    write_table(Path(f"data/pairs/{job.key}.parquet"), "pairs", table, **about)
    entries = [(*e[:4], json.dumps(e.fields, ensure_ascii=False), *e[5:]) for e in corpus.entries]
    answers = _table(entries, ENTRIES) if entries else _table(corpus.unpaired, ANSWERS)
    write_table(Path(f"data/answers/{job.key}.parquet"), "answers", answers)
    write_table(Path(f"data/asked/{job.key}.parquet"), "asked", _table(corpus.asked, ASKED))
    _write_wordings(Path(f"data/wordings/{job.key}.parquet"), corpus, pairs)
    job.count_rows(
        len(corpus.pairs), len(pairs), {"replaced by a new split": len(corpus.pairs) - len(pairs)}
    )
    job.note(
        sources=list(files.used.values()) if params.path == NONE else [{"folder": params.path}],
        splits={split: counts[split] for split in SPLITS},
        unpaired_answers=len(corpus.unpaired),
    )
    if corpus.notes:
        job.note(reading=corpus.notes)
    if warnings := corpus.warnings + corpus.caveats:
        job.note(warnings=warnings)
    for warning in warnings:
        say(f"warning: {warning}")


def _write_wordings(path: Path, corpus: Corpus, pairs: Sequence[Pair]) -> None:
    """Writes each question with its right answer as that was before any correction.

    A FAQ's encoder is tuned on this table alone, so a corrected answer trains nothing.
    """
    pairs = pairs if corpus.task == "qa" else []
    originals = {entry.id: entry.original for entry in corpus.entries}
    rows = [
        (n, p.split, p.left, originals.get(p.entry or "") or p.right, p.group, p.entry)
        for n, p in enumerate(pairs)
        if p.label == len(corpus.classes) - 1
    ]
    texts = chain((pair.right for pair in pairs), (answer.text for answer in corpus.unpaired))
    answers = len(corpus.entries) or len({*map(spaced, set(texts))})
    about: dict[str, Any] = {"task": corpus.task, "language": corpus.language, "answers": answers}
    write_table(path, "wordings", _table(rows, WORDINGS), **about)


def _table(rows: Sequence[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    columns = [[row[index] for row in rows] for index in range(len(schema))]
    return pa.Table.from_arrays(columns, schema=schema)
