"""Further pairs for a teacher to score: training texts that retrieval finds for each other."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pipeline.features.retrieval.embedded import search
from pipeline.features.retrieval.search import passage
from pipeline.learning.distillation.params import MinedParams

Row = dict[str, Any]


def mine(
    rows: Sequence[Row], words: Mapping[str, list[str]], params: MinedParams, passed: Counter[str]
) -> Iterator[Row]:
    """Pairs each left text of train with its right texts. `passed` counts the hits left out.

    A hit's chance falls with its rank, so that near misses are many and far ones still occur. No
    pair of any split comes again, whichever way round. The labels are never read.
    """
    keys = {text: " ".join(row).lower() for text, row in words.items()}
    partners: dict[str, set[str]] = defaultdict(set)
    lefts: dict[str, Row] = {}
    rights: dict[str, Row] = {}
    for row in rows:
        left, right = keys[row["left"]], keys[row["right"]]
        partners[left].add(right)
        partners[right].add(left)
        if row["split"] == "train":
            lefts.setdefault(left, row)
            rights.setdefault(right, row)
    pool = sorted(rights)
    hits = search(
        [passage(key, words[rights[key]["right"]]) for key in pool],
        [passage(key, words[row["left"]]) for key, row in lefts.items()],
        params.depth,
    )
    for (key, row), documents, scores in zip(
        lefts.items(), hits.documents, hits.scores, strict=True
    ):
        ranked = [pool[document] for document in documents.tolist() if document >= 0]
        new = [at for at, hit in enumerate(ranked) if hit != key and hit not in partners[key]]
        passed["a known pair, or the text itself"] += len(ranked) - len(new)
        # Seeded by the text, so that an append changes few of the other texts' pairs.
        waits = np.random.default_rng(zlib.crc32(key.encode())).exponential(size=len(new))
        drawn = np.argsort(waits * np.arange(1, len(new) + 1), kind="stable")[: params.count]
        for at in sorted(new[place] for place in drawn):
            partners[ranked[at]].add(key)
            yield origins(row, rights[ranked[at]]) | {"rank": at + 1, "score": float(scores[at])}


def origins(left: Row, right: Row) -> Row:
    """Pairs one row's left text with another's right text, and gives the lines of both."""
    return {
        **{column: left[column] for column in ("split", "left", "group")},
        **{column: right[column] for column in ("right", "source_file", "source_line")},
        "question_file": left.get("question_file", left["source_file"]),
        "question_line": left.get("question_line", left["source_line"]),
    }
