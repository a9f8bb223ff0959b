"""Reads public FAQs from PAIRFLOW_DATA, each with the questions that it is scored on."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass, field

NO_ANSWER = "NO_NODES_DETECTED"
SCORED_DOCTORS = ("10", "11")
"""Curai's doctors whose questions are scored. Nothing is fitted on them."""


@dataclass
class Faq:
    rows: list
    """Questions with their answers."""
    asked: list
    """Questions, each with the list of its right answers. An unanswerable one has none."""
    traffic: list = field(default_factory=list)


def rows_of(path, header=True):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[header:]


def labelled(rows):
    return [(text, [] if label == NO_ANSWER else [label]) for text, label in rows]


def first_five(rows):
    by_answer = defaultdict(list)
    for row in rows:
        by_answer[row[1]].append(row)
    return [row for wordings in by_answer.values() for row in wordings[:5]]


def with_ids(folder):
    """Reads faq.csv and asked.csv. A question with several right entries has a row for each."""
    entries, right = {row[0]: row[1:3] for row in rows_of(folder / "faq.csv")}, defaultdict(list)
    for text, key, *_ in rows_of(folder / "asked.csv"):
        right[text] += [entries[key][1]] if key else []
    return Faq(list(entries.values()), list(right.items()))


def hint3(data, bot):
    rows, real = (rows_of(data / f"hint3/{bot}_{part}.csv") for part in ("train", "test"))
    return Faq(rows, labelled(real))


def xsid(data, code):
    rows, asked = (rows_of(data / f"xsid/{code}_{part}.csv") for part in ("valid", "test"))
    return Faq(first_five(rows), labelled(asked))


def aia_bde(data):
    """Asks the rewrites by volunteers and by crowd workers."""
    faq, question, rewrites = Faq([], []), "", []
    for line in (data / "aia_bde/AIA-BDE_v2.1.txt").read_text(encoding="utf-8").splitlines():
        kind, _, text = map(str.strip, line.partition(":"))
        if kind == "P":
            question, rewrites = text, []
        elif kind in ("VUC", "VMT") and text:
            rewrites.append(text)
        elif kind == "R":
            faq.rows.append((question, text))
            faq.asked += [(rewrite, [text]) for rewrite in rewrites]
    return faq


def localgov(data):
    """Asks the questions that have an entry of the highest grade."""
    corpus, queries, grades = (
        json.loads((data / f"localgovfaq/{name}.json").read_bytes())
        for name in ("corpus", "queries", "qrels")
    )
    entries = {
        key: [part.strip() for part in text.removeprefix("Question:").split("\nAnswer:", 1)]
        for key, text in corpus.items()
    }
    asked = [
        (queries[key], [entries[entry][1] for entry, grade in graded.items() if grade == 2])
        for key, graded in grades.items()
    ]
    return Faq(list(entries.values()), [(text, right) for text, right in asked if right])


def curai(data, doctors=SCORED_DOCTORS):
    """Makes entries of patients' questions. Doctors gave each a rewrite and a near miss."""
    pairs = [row[1:] for row in rows_of(data / "curai/mqp.csv", False) if row[0] in doctors]
    answers = {left: f"Answer {n}" for n, left in enumerate(dict.fromkeys(p[0] for p in pairs))}
    asked = [(right, [answers[left]] * (same == "1")) for left, right, same in pairs]
    return Faq(list(answers.items()), asked)


def clinc30(data):
    clinc = json.loads((data / "clinc150/data_full.json").read_bytes())
    intents = sorted({intent for _, intent in clinc["train"]})[::5]
    rows, asked = ([row for row in clinc[part] if row[1] in intents] for part in ("train", "test"))
    return Faq(first_five(rows), labelled(asked) + [(text, []) for text, _ in clinc["oos_test"]])
