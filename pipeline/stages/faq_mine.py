"""Mines the dataset that a FAQ's encoder is tuned on: right answers, and hard negatives."""

import shutil
from pathlib import Path

import pyarrow as pa

from pipeline.core.errors import UserError
from pipeline.core.job import Job
from pipeline.core.params import NONE
from pipeline.core.tables import read_about, read_table, write_table
from pipeline.features.faq.bank import Bank, read_tuning_bank
from pipeline.features.faq.params import MineParams
from pipeline.features.faq.vectors import encode
from pipeline.learning.faq.mining import mine, training_texts
from pipeline.readers.spelling import wording

_TEXT, _NUMBER = pa.string(), pa.int64()
_SCHEMA = pa.schema(
    {"split": _TEXT, "left": _TEXT, "right": _TEXT, "label": _NUMBER, "group": _TEXT}
    | {"source_file": _TEXT, "source_line": _NUMBER, "rank": _NUMBER, "score": pa.float32()}
    | {"question_file": _TEXT, "question_line": _NUMBER}
)


def run(job: Job) -> None:
    params = job.params(MineParams, f"faqs.{job.key}.mine")
    dataset = job.params(str, f"faqs.{job.key}.dataset")
    bank, target = read_tuning_bank(dataset), Path(f"data/pairs/{job.key}_mined.parquet")
    if params.keep != NONE:
        kept = _require_unasked(Path(params.keep), bank, job.key)
        shutil.copyfile(params.keep, target)
        job.count_rows(kept, kept)
        return
    numbers = training_texts(bank)
    texts = [bank.texts[n] for n in numbers]
    documents = {at for at, n in enumerate(numbers) if n < len(bank.answers)}
    vectors, new = encode(Path("data/faq", job.key, "untrained"), texts, documents)
    rows = list(mine(bank, vectors, params.negatives))
    about = read_about(Path(f"data/wordings/{dataset}.parquet"), "wordings")
    about = {"task": "qa", "language": about["language"], "classes": ["wrong", "right"]}
    about |= {"derived_from": dataset, "too_small": bank.too_small}
    write_table(target, "pairs", pa.Table.from_pylist(rows, _SCHEMA), **about)
    right = sum(row["label"] for row in rows)
    job.count_rows(right, len(rows))
    job.note(retrieved_rows=len(rows) - right, encoded=new, cached=len(texts) - new)


def _require_unasked(path: Path, bank: Bank, run: str) -> int:
    """Checks that a kept dataset has no held-out question, and counts its rows."""
    taught = read_table(path, "pairs", ["left"])["left"]
    known = set(map(wording, taught.unique().to_pylist()))
    for question in bank.questions:
        if question.split != "train" and wording(question.text) in known:
            raise UserError(
                f"{question.text!r:.80} is now a {question.split} question, and the kept encoder "
                f"was tuned on it. Run `pairflow reindex {run} --retrain`."
            )
    return len(taught)
