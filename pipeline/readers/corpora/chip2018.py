"""CHIP 2018, Ping An's patient questions. Its words are de-identified ids, separated by spaces.

Only the training pairs have labels; cut dev and test with `resplit`.
"""

from pipeline.readers.corpus import SAME_OR_NOT, Corpus, Pair, pair_at
from pipeline.readers.records import csv_records
from pipeline.readers.sources.fetch import Files, Origin

_JOINED = ("train_prepare_1w.csv", "train_prepare_h1w.csv")
ORIGIN = Origin(
    folder="chip2018",
    terms="CHIP 2018 task 2 (Ping An Health Technology): research only. There is no official "
    "download; this is a participant's copy.",
    may_be_passed_on=False,
    urls={
        name: "https://raw.githubusercontent.com/CloudandML/CHIP-2018/"
        f"8651db50e86b1e81735d62e15ed07885cfa4fa40/CHIP-2018_2/data/{name}"
        for name in _JOINED
    },
)


def read(files: Files) -> Corpus:
    if "question_id.csv" in files:
        pairs = _official(files)
    else:
        pairs = [
            pair_at(line, "train", left, right, label)
            for name in _JOINED
            for line, (left, right, label) in csv_records(files[name], "wid1", "wid2", "label")
        ]
    return Corpus("pairs", "zh", SAME_OR_NOT, pairs)


def _official(files: Files) -> list[Pair]:
    words = {key: text for _, (key, text) in csv_records(files["question_id.csv"], "qid", "wid")}
    pairs = []
    for line, (left, right, label) in csv_records(files["train.csv"], "qid1", "qid2", "label"):
        for key in (left, right):
            if key not in words:
                raise line.fault(f"question {key} is not in question_id.csv")
        pairs.append(pair_at(line, "train", words[left], words[right], label))
    return pairs
