"""BQ, WeBank's customer questions (CCKS 2018)."""

from collections.abc import Iterator

from pipeline.core.errors import UserError
from pipeline.readers.corpus import SAME_OR_NOT, Corpus, pair_at, tab_separated_pairs
from pipeline.readers.records import csv_records, lines_of
from pipeline.readers.sources.fetch import Files, Origin
from pipeline.readers.sources.lines import SourceLine

ORIGIN = Origin(
    folder="bq",
    terms="BQ corpus (Chen et al., 2018): non-commercial research only; the Harbin Institute of "
    "Technology asks users to apply. The test labels are a third party's copy.",
    may_be_passed_on=False,
    urls={
        "bq_corpus.zip": "https://bj.bcebos.com/paddlenlp/datasets/bq_corpus.zip",
        "test.csv": "https://raw.githubusercontent.com/IceFlameWorm/NLP_Datasets/"
        "a2203a7361b6386dd8d8b64f5d600aa1ec730d0d/BQ_corpus/test.csv",
    },
)


def read(files: Files) -> Corpus:
    def lines(name: str) -> Iterator[SourceLine]:
        if name in files:
            return lines_of(files[name])
        return lines_of(files["bq_corpus.zip"], f"bq_corpus/{name}")

    pairs = tab_separated_pairs(lines("train.tsv"), "train")
    pairs += tab_separated_pairs(lines("dev.tsv"), "dev")
    # The official test split has no labels. They come from a copy, whose texts differ in spacing
    # and, in four rows, in one text's symbols; so one text of each row must match.
    official = list(lines("test.tsv"))
    labelled = list(csv_records(files["test.csv"], "sentence1", "sentence2", "label"))
    if len(official) != len(labelled):
        raise UserError(
            f"BQ's test.csv has {len(labelled):,} rows, and test.tsv {len(official):,}."
        )
    for original, (line, (*copied, label)) in zip(official, labelled, strict=True):
        left, right = original.fields(2)
        if _letters(left) != _letters(copied[0]) and _letters(right) != _letters(copied[1]):
            raise line.fault(f"it is not the pair on line {original.number} of {original.file}")
        pair = pair_at(line, "test", left, right, label)
        pairs.append(pair._replace(source_file=original.file, source_line=original.number))
    return Corpus("pairs", "zh", SAME_OR_NOT, pairs)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
