"""Draws the small FAQs that the priors are fitted on. None is scored with the encoder it fits."""

import json
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.faq_corpora import curai, rows_of, with_ids
from benchmarks.faqs import bq_rows

ONE = [(1, 20), (1, 40), (1, 58)]
SEVERAL = [(2, 40), (3, 15), (5, 30), (8, 20)]
"""Wordings an answer, and answers."""
INTENTS, WORDINGS, ASKED = 70, 12, 4
DOCTORS, PROBE_DOCTORS = ("1", "3", "4"), ("2", "5", "6", "7", "8", "9")
"""The first count in every fit. The others teach only the check's probe, or Curai would prevail."""
NEAR_MISSES = Path(__file__).with_name("near_misses.csv")
"""Invented and model-labelled entries, each with two rewrites and two near misses."""


class Drawn(NamedTuple):
    corpus: str
    language: str
    rows: list
    """Questions with their answers."""
    asked: list
    """Questions, each with the list of its right answers."""
    near_misses: list = ()


def grouped(rows, draw):
    by_answer = defaultdict(list)
    for question, answer in draw.sample(rows, len(rows)):
        by_answer[answer].append(question)
    names = draw.sample(sorted(by_answer), min(150, len(by_answer)))
    return {answer: by_answer[answer][:WORDINGS] for answer in sorted(names)[:INTENTS]}


def mistyped(text):
    """Drops, doubles or exchanges a letter, in a third of the texts."""
    if (draw := random.Random(text)).random() > 1 / 3 or len(text) <= 8:
        return text
    at = draw.randrange(1, len(text) - 1)
    a, b = text[at : at + 2]
    return text[:at] + draw.choice((b, a + a + b, b + a)) + text[at + 2 :]


def of_intents(corpus, language, rows, others, draw):
    """Half of the unanswerable questions are of the FAQ's own field, and half are `others`."""
    groups = grouped(rows, random.Random(1))
    for wordings, size in (*ONE, *SEVERAL):
        names, known, asked = draw.sample(sorted(groups), size + size // 5), [], []
        for number, name in enumerate(names):
            texts, right = draw.sample(groups[name], len(groups[name])), [name] * (number < size)
            known += [(text, name) for text in texts[:wordings] if right]
            asked += [(text, right) for text in texts[wordings : wordings + ASKED]]
        outside = draw.sample(others, min(len(others), sum(not right for _, right in asked)))
        asked += [(text, []) for text in outside]
        yield Drawn(corpus, language, known, [(mistyped(text), right) for text, right in asked])


def with_answers(corpus, faq, draw):
    """Leaves out a sixth of a real FAQ's entries, so that some questions have no answer."""
    rows = draw.sample(faq.rows, len(faq.rows) * 5 // 6)
    kept = {answer for _, answer in rows}
    asked = [(text, [answer for answer in right if answer in kept]) for text, right in faq.asked]
    return Drawn(corpus, "en", rows, asked[:500])


def of_doctors(data, doctors):
    for doctor in doctors:
        faq = curai(data, [doctor])
        rewrites, misses = ([q for q in faq.asked if bool(q[1]) == same] for same in (True, False))
        yield Drawn("curai", "en", faq.rows, rewrites, [text for text, _ in misses])


def drawn_faqs(data, multilingual):
    draw, clinc = random.Random(1), json.loads((data / "clinc150/data_full.json").read_bytes())
    others = [text for text, _ in clinc["oos_train"]]
    yield from of_intents("banking", "en", rows_of(data / "banking77/train.csv"), others, draw)
    yield from of_intents("clinc", "en", clinc["train"], others, draw)
    yield from of_doctors(data, DOCTORS)
    written = rows_of(NEAR_MISSES)
    for wordings in ((0,), (0, 2), (0, 3)):
        known = [(row[n], row[1]) for row in written for n in wordings]
        asked = [(row[n], [row[1]]) for row in written for n in (2, 3) if n not in wordings]
        yield Drawn("written", "en", known, asked, [text for row in written for text in row[4:]])
    if multilingual:
        yield from of_intents("bq", "zh", bq_rows(data), [], draw)
        for name in ("covid_faq", "vira"):
            yield with_answers(name, with_ids(data / name), draw)
