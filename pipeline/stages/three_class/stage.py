from collections import Counter
from pathlib import Path

import pyarrow as pa

from pipeline.core.errors import UserError
from pipeline.core.job import Job
from pipeline.core.tables import SPLITS, read_about, read_table, write_table
from pipeline.features.retrieval.params import RetrievalParams, ThreeClassParams
from pipeline.features.retrieval.search import Engine
from pipeline.features.tokens.words import read_words, tokens_path
from pipeline.stages.three_class.build import ADEQUATE, CLASSES, Builder

_ADDED = pa.schema(
    {
        "rank": pa.int64(),
        "score": pa.float32(),
        "question_file": pa.string(),
        "question_line": pa.int64(),
    }
)


def run(job: Job) -> None:
    params = job.params(ThreeClassParams, f"three_class.{job.key}")
    engine = _engine(job.params(RetrievalParams, "retrieval"), params, job)
    source = Path(f"data/pairs/{params.dataset}.parquet")
    about = read_about(source, "pairs")
    if about["task"] != "qa" or len(about["classes"]) != 2:
        raise UserError(
            f"{job.key} needs questions with right and wrong answers, which {params.dataset} "
            "does not hold. Check its `dataset`."
        )
    pairs = read_table(source, "pairs")
    pairs = pairs.drop_columns([n for n in ("entry", "origin") if n in pairs.column_names])
    unpaired = read_table(Path(f"data/answers/{params.dataset}.parquet"), "answers")
    builder = Builder(pairs.to_pylist(), read_words(params.dataset), params)
    rows = list(builder.build(unpaired.rename_columns({"text": "right"}).to_pylist(), engine))
    counts = Counter((row["split"], row["label"]) for row in rows)
    if empty := set(SPLITS) - {split for split, _ in counts}:
        raise UserError(f"{job.key} would have no {' or '.join(sorted(empty))} rows.")
    if params.stable:
        _require_classes(job, counts)

    derived = pa.Table.from_pylist(rows, pa.unify_schemas([pairs.schema, _ADDED]))
    about.pop("entries", None)
    about |= {"classes": CLASSES, "derived_from": params.dataset}
    write_table(Path(f"data/pairs/{job.key}.parquet"), "pairs", derived, **about)
    tokens = read_table(tokens_path(params.dataset), "tokens")
    used = {row[side] for row in rows for side in ("left", "right")}
    write_table(
        tokens_path(job.key),
        "tokens",
        tokens.filter([text in used for text in tokens["text"].to_pylist()]),
        **read_about(tokens_path(params.dataset), "tokens"),
    )
    right = sum(counts[split, ADEQUATE] for split in SPLITS)
    job.count_rows(len(pairs), len(rows), {"a wrong answer of the source": len(pairs) - right})
    job.note(
        retrieved_rows=len(rows) - right,
        labels={split: [counts[split, label] for label in range(3)] for split in SPLITS},
        retrieval=dict(builder.counts),
    )


def _require_classes(job: Job, counts: Counter[tuple[str, int]]) -> None:
    """Says why a stable set lacks a class, which the dataset's check could not."""
    lacking = [
        f"no {name} answer in {split}"
        for split in SPLITS
        for label, name in enumerate(CLASSES)
        if not counts[split, label]
    ]
    if lacking:
        raise UserError(
            f"{job.key} has {' and '.join(lacking)}. Each split takes its wrong answers from its "
            "own rows, and train takes none that is right in dev or test. Too few are left, or "
            "none shares a word with another question. Add rows; or set "
            f"three_class.{job.key}.stable to false, which shares the answers between the splits."
        )


def _engine(retrieval: RetrievalParams, params: ThreeClassParams, job: Job) -> Engine:
    job.note(engine=retrieval.engine)
    if retrieval.engine == "server":
        from pipeline.features.retrieval.server.connection import Connection
        from pipeline.features.retrieval.server.engine import ServerEngine

        engine = ServerEngine(Connection(), params.analyzer)
        job.note(server=engine.facts)
        return engine
    if params.analyzer != "whitespace":
        raise UserError(f"The {params.analyzer} analyzer needs `retrieval.engine: server`.")
    from pipeline.features.retrieval.embedded import search

    return search
