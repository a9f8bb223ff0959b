"""A dataset with further training pairs of the texts that it has."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline.core.tables import read_about
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.origins import feature_path

_COLUMNS = ["split", "left", "right", "label", "group"]


def extended(dataset: Dataset, pairs: pa.Table, name: str) -> Dataset:
    """Appends pairs to the dataset `name`. Of its features, only WordNet's belong to a pair."""
    given = dataset.pairs.select(_COLUMNS)
    similarity = dataset.similarity
    if similarity is not None and len(pairs):
        from pipeline.features.wordnet.params import WordNetParams
        from pipeline.features.wordnet.similarity import Similarity

        params = WordNetParams(**read_about(Path(feature_path("wordnet", name)), "similarity"))
        matrices = Similarity(chain.from_iterable(dataset.words.values()), params)
        parts = [similarity]
        for part in pairs.to_batches(10_000):
            sides = ([dataset.words[t] for t in part[s].to_pylist()] for s in ("left", "right"))
            parts.append(matrices.cells(zip(*sides, strict=True)).astype(np.float32))
        similarity = np.concatenate(parts)
    table = pa.concat_tables([given, pairs.select(_COLUMNS).cast(given.schema)])
    return replace(dataset, pairs=table, similarity=similarity)
