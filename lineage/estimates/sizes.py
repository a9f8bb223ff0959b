"""The size of a dataset, whether or not it has been built or downloaded."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import regex

from pipeline.core.errors import UserError
from pipeline.core.params import NONE
from pipeline.core.tables import read_table
from pipeline.features.retrieval.params import ThreeClassParams
from pipeline.readers.params import IngestParams
from pipeline.readers.sources.fetch import Files
from pipeline.stages.ingest import reader_named

_WORD = regex.compile(r"\p{Han}{1,2}|[^\W\p{Han}]+|[^\w\s]")  # near enough to the segmenters' words


@dataclass(frozen=True)
class Size:
    train: float
    dev: float
    test: float
    left: float
    """The mean number of words in a row's left text."""
    right: float
    questions: float
    """The number of distinct left texts."""
    words: float
    """The number of words in all its distinct texts."""

    @property
    def rows(self) -> float:
        return self.train + self.dev + self.test


_INSURANCEQA = Size(18_500, 1_450, 2_600, 7, 100, 15_700, 2_600_000)
_PUBLIC = {
    "afqmc": Size(30_900, 3_400, 4_300, 8, 8, 37_000, 600_000),
    "bq": Size(100_000, 10_000, 10_000, 7, 7, 27_600, 254_000),
    "chip2018": Size(16_000, 2_000, 2_000, 7, 7, 14_900, 154_000),
    "insuranceqa_pairs": Size(2_850, 500, 3_300, 7, 113, 4_000, 780_000),
    "insuranceqa_v1": _INSURANCEQA,
    "insuranceqa_v2": _INSURANCEQA,
    "wikiqa": Size(20_400, 2_700, 6_200, 7, 25, 3_000, 679_000),
}
"""Round figures by reader, for a corpus that has not been ingested."""


def size_of(dataset: str, params: Mapping[str, Any]) -> Size:
    """Reads the dataset's rows as last built, or else its source. `params` is params.yaml."""
    if (built := Path(f"data/pairs/{dataset}.parquet")).exists():
        return _measured(
            *read_table(built, "pairs", ["split", "left", "right"]).to_pydict().values()
        )
    if dataset in params["three_class"]:
        rule = ThreeClassParams(**params["three_class"][dataset])
        return _derived(size_of(rule.dataset, params), rule)
    ingest = IngestParams(**params["datasets"][dataset]["ingest"])
    if ingest.path == NONE:
        if ingest.reader not in _PUBLIC:
            raise UserError(f"{dataset} has not been ingested")
        return _PUBLIC[ingest.reader]
    reader = reader_named(ingest.reader)
    pairs = reader.read(Files(reader.ORIGIN, ingest)).pairs
    return _measured(*zip(*((pair.split, pair.left, pair.right) for pair in pairs), strict=True))


def treebank_sentences(path: str) -> int:
    """Counts the sentences that the labeler learns from: EWT's, or those in the user's folder."""
    if path == NONE:
        return 12_500
    return sum(file.read_bytes().count(b"\n1\t") for file in Path(path).rglob("*.conllu"))


def _measured(splits: Sequence[str], lefts: Sequence[str], rights: Sequence[str]) -> Size:
    lengths = {text: len(_WORD.findall(text)) for text in {*lefts, *rights}}
    left, right = (fmean(map(lengths.__getitem__, side)) for side in (lefts, rights))
    rows = Counter(splits)
    train, dev, test = rows["train"], rows["dev"], rows["test"]
    return Size(train, dev, test, left, right, len(set(lefts)), sum(lengths.values()))


def _derived(source: Size, rule: ThreeClassParams) -> Size:
    """Each question gets its retrieved answers and, as a rule, one right one."""
    rows = source.questions * (rule.related.count + rule.unrelated.count + 1)
    train, dev, test = (n * rows / source.rows for n in (source.train, source.dev, source.test))
    words = min(source.words, 0.6 * rows * source.right)  # answers are retrieved again and again
    return replace(source, train=train, dev=dev, test=test, words=words)
