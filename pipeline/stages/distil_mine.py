"""The pairs that a teacher will score: those of train, and more that are mined from its texts."""

from collections import Counter
from pathlib import Path

import pyarrow as pa

from pipeline.core.job import Job
from pipeline.core.tables import read_table, write_table
from pipeline.features.tokens.words import read_words
from pipeline.learning.distillation.mining import mine, origins
from pipeline.learning.distillation.params import TeacherParams

_TEXT, _NUMBER = pa.string(), pa.int64()
_SCHEMA = pa.schema(
    {"split": _TEXT, "left": _TEXT, "right": _TEXT, "label": _NUMBER, "group": _TEXT}
    | {"source_file": _TEXT, "source_line": _NUMBER, "rank": _NUMBER, "score": pa.float32()}
    | {"question_file": _TEXT, "question_line": _NUMBER, "mined": pa.bool_()}
)


def run(job: Job) -> None:
    params = job.params(TeacherParams, f"teachers.{job.key}")
    dataset = job.params(str, f"runs.{job.key}.dataset")
    job.require_wired([pairs := f"data/pairs/{dataset}.parquet"])
    rows = read_table(Path(pairs), "pairs").to_pylist()
    given = [row | origins(row, row) | {"mined": False} for row in rows if row["split"] == "train"]
    passed: Counter[str] = Counter()
    hits = mine(rows, read_words(dataset), params.mine, passed)
    mined = [row | {"mined": True} for row in hits]
    table = pa.Table.from_pylist(given + mined, _SCHEMA)
    write_table(Path(f"data/mined/{job.key}.parquet"), "mined_pairs", table)
    job.count_rows(len(rows), len(table), {"dev or test split": len(rows) - len(given)})
    job.note(retrieved_rows=len(mined), hits_passed_over=dict(passed))
