"""What an encoder scores with no training: a logistic regression on its cosine alone."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.linear_model import LogisticRegression

from pipeline.compute.device import Compute, choose
from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest
from pipeline.core.job import Job
from pipeline.core.progress import progress
from pipeline.core.tables import read_about, read_table, write_table
from pipeline.features.faq.conversion import SentenceEncoder
from pipeline.features.faq.encoder import Floats, Side, plain
from pipeline.features.faq.params import UntrainedParams
from pipeline.features.pretrained.hub import locate
from pipeline.learning.scores import score
from pipeline.learning.untrained import untrained_path

_FITTED_ON = 3000  # rows, which are plenty for one slope and one cut
_AT_ONCE = 1024


def run(job: Job) -> None:
    params = job.params(UntrainedParams, f"untrained.{job.key}")
    about = read_about(source := Path(f"data/pairs/{job.key}.parquet"), "pairs")
    table = read_table(source, "pairs", ["split", "left", "right", "label", "group"])
    splits, left, right, labels, groups = (np.array(c.to_pylist(), object) for c in table.columns)
    rows = {split: np.flatnonzero(splits == split) for split in ("train", "dev", "test")}
    rows["train"] = np.random.default_rng(1).permutation(rows["train"])[:_FITTED_ON]
    labels, ranks = labels.astype(int), about["task"] == "qa"
    if len({*labels[rows["train"]]}) < 2:
        raise UserError(f"{job.key} has one label, so it needs no entry under `untrained`.")
    compute, pretrained = choose(params.device, "fp32"), locate(params)
    encoder = SentenceEncoder(pretrained, params)

    right_side: Side = "document" if ranks else "query"
    used = np.concatenate([*rows.values()])
    wanted: dict[Side, list[str]] = {"query": [*left[used]]}
    wanted.setdefault(right_side, []).extend(right[used])
    encoded = {side: _encode(encoder, texts, side, compute) for side, texts in wanted.items()}

    def vectors(texts: np.ndarray, side: Side) -> np.ndarray:
        return np.stack([encoded[side][text] for text in texts])

    cosines = {
        split: np.einsum(
            "ij,ij->i",
            vectors(left[indices], "query"),
            vectors(right[indices], right_side),
        ).astype(float)[:, None]
        for split, indices in rows.items()
    }
    line = LogisticRegression(C=1000, max_iter=1000).fit(cosines["train"], labels[rows["train"]])
    scores, answers = {}, []
    for split in ("dev", "test"):
        chances = np.zeros((len(indices := rows[split]), len(about["classes"])))
        chances[:, line.classes_] = line.predict_proba(cosines[split])
        scores[split] = score(labels[indices], chances, groups[indices] if ranks else None)
        answers += [{"split": split, "probabilities": row} for row in chances.tolist()]
    facts = {"pairs": file_digest(source), "scores": scores}
    write_table(Path(untrained_path(job.key)), "untrained", pa.Table.from_pylist(answers), **facts)
    job.count_rows(len(labels), len(answers), {"train split": len(labels) - len(answers)})
    job.note(pretrained=[pretrained.describe()], **compute.describe())


def _encode(
    encoder: SentenceEncoder, texts: list[str], side: Side, compute: Compute
) -> dict[str, Floats]:
    """Encodes each distinct text once, beside others of as many tokens, so that none is padded.

    The library's own batches go by the number of characters.
    """
    reader, by_length = encoder.sides[side], defaultdict(list)
    for text in sorted(set(texts)):
        by_length[reader.length(plain(text))].append(text)
    parts = [
        alike[start : start + _AT_ONCE]
        for _, alike in sorted(by_length.items())
        for start in range(0, len(alike), _AT_ONCE)
    ]
    vectors: dict[str, Floats] = {}
    for part in progress(parts, "encoding"):
        vectors.update(
            zip(part, encoder.encode([*map(plain, part)], side, compute.device), strict=True)
        )
    return vectors
