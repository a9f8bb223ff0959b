"""Hard negatives: the texts nearest to a question that share no right answer with it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.core.progress import progress
from pipeline.features.faq.bank import Bank
from pipeline.features.faq.encoder import Floats
from pipeline.readers.spelling import folded

_AT_ONCE = 256
_SAME_ANSWER = 0.97  # an answer this near a right one is most likely a copy of it


def training_texts(bank: Bank) -> list[int]:
    """Numbers, among `bank.texts`, the answers of training questions and then those questions.

    Other answers stay out. They could only ever be negatives, which would teach to avoid them.
    """
    train = bank.numbers(["train"])
    answers = sorted({answer for n in train for answer in bank.questions[n].answers})
    return [*answers, *(len(bank.answers) + n for n in train)]


def mine(bank: Bank, vectors: Floats, count: int) -> Iterator[dict[str, Any]]:
    """Gives each training question's answers and negatives, from `training_texts`' vectors."""
    pool, offset = training_texts(bank), len(bank.answers)
    entries: list[Any] = [
        bank.answers[n] if n < offset else bank.questions[n - offset] for n in pool
    ]
    place = {n: position for position, n in enumerate(pool)}
    first = sum(n < offset for n in pool)
    spelt, related = defaultdict(list), defaultdict(set)
    for position, entry in enumerate(entries):
        spelt[folded(entry.text)].append(position)
    for position, entry in enumerate(entries):
        for answer in entry.answers if position >= first else [pool[position]]:
            related[answer].update(spelt[folded(entry.text)])

    for start in progress(range(first, len(pool), _AT_ONCE), "mining"):
        cosines = vectors[start : start + _AT_ONCE] @ vectors.T
        for question, scores in zip(entries[start : start + _AT_ONCE], cosines, strict=True):
            right = [place[answer] for answer in question.answers]
            barred = set().union(*(related[answer] for answer in question.answers))
            scores[list(barred)] = -np.inf
            if sum(position >= first for position in barred) == 1:
                scores[first:] = -np.inf  # with no other wording, its rivals are answers alone
            nearest = np.argpartition(-scores, min(4 * count, len(pool) - 1))[: 4 * count]
            wrong = [
                n
                for n in nearest[np.lexsort((nearest, -scores[nearest]))].tolist()
                if scores[n] > -np.inf and (vectors[right] @ vectors[n]).max() < _SAME_ANSWER
            ]
            for rank, n in [*((None, n) for n in right), *enumerate(wrong[:count], 1)]:
                yield {
                    "split": "train",
                    "left": question.text,
                    "right": entries[n].text,
                    "label": int(rank is None),
                    "group": f"train-{question.row}",
                    "source_file": entries[n].file,
                    "source_line": entries[n].line,
                    "rank": rank,
                    "score": None if rank is None else float(scores[n]),
                    "question_file": question.file,
                    "question_line": question.line,
                }
