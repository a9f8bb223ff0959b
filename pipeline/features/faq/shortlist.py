"""Finds the answers that are worth ranking for a question."""

import numpy as np

from pipeline.features.faq.entries import Entries
from pipeline.features.faq.filters import Chosen
from pipeline.features.faq.heads import Heads
from pipeline.features.faq.index import FLOORS, Index, Query, best_of
from pipeline.features.faq.ranking import Shortlist

_SCANNED = 2000  # a filter that leaves no more than so many entries has them all scored


def shortlist(
    index: Index,
    heads: Heads | None,
    query: Query,
    among: Chosen | None = None,
    entries: Entries | None = None,
) -> Shortlist:
    """Lists the answers that the index, a classifier or a whole entry puts among its best."""
    wanted = np.flatnonzero(among.entries if among else [])
    wanted, wide = (wanted[:0], among) if len(wanted) > _SCANNED else (wanted, None)
    classes, unanswerable = heads(query) if heads else {}, None
    if heads and heads.outside is not None:
        unanswerable = {name: scores[-1] for name, scores in classes.items()}
        unanswerable["question_cosine"] = (heads.outside @ query.vector).max()
        classes = {name: scores[:-1] for name, scores in classes.items()}
    classes |= entries(query) if entries else {}
    wanted = np.concatenate([wanted, *map(best_of, classes.values())])
    answers, indexed = index.search(query, wanted, wide)
    raw = dict(zip(FLOORS, indexed, strict=True))
    raw |= {name: scores[answers] for name, scores in classes.items()}
    return Shortlist(answers, raw, unanswerable, among.entries[answers] if among else None)
