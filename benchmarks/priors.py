"""`python -m benchmarks.priors`: fits what a small FAQ starts from, and writes priors.json.

It draws small FAQs from the training parts of Banking77, CLINC150 and Curai's pairs, and for the
multilingual encoder of BQ too. Each is asked new wordings, a third of them mistyped, and questions
that it has no answer to. PAIRFLOW_DATA must have `bq` and `curai/mqp.csv`.
"""

import csv
import json
import os
import random
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.faqs import bq_rows
from pairflow.datasets.language import segmentation
from pairflow.projects.faq_recipe import ENGLISH
from pairflow.projects.recipes import MULTILINGUAL
from pipeline.core.formats import stamped, write_json
from pipeline.core.progress import progress
from pipeline.features.faq.bank import Bank, Question, ServedEntry
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.conversion import SentenceEncoder
from pipeline.features.faq.params import FaqEncoderParams
from pipeline.features.faq.parts import PARTS
from pipeline.features.faq.ranking import Ranker
from pipeline.features.faq.signals import SignalReader
from pipeline.features.faq.texts import terms_of
from pipeline.features.faq.vectors import encode
from pipeline.features.pretrained.hub import locate
from pipeline.features.pretrained.params import pinned
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.tokens.segmenter import Segmenter
from pipeline.learning.faq.calibration import WeightedReply, fit
from pipeline.learning.faq.encoded import EncodedFaq
from pipeline.learning.faq.priors import FILE, OTHER
from pipeline.learning.faq.trials import fit_softmax

SHARES = [0.02, 0.1, 0.3, 0.6]
USED = ("dense", "bm25", "lead")
"""The heads' own scores grow with the number of answers, and so do not carry over."""
ONE = [(1, 20), (1, 40), (1, 60), (1, 120)]
SEVERAL = [(2, 40), (3, 15), (5, 30), (5, 60), (8, 20)]
"""Wordings an answer, and answers."""
WORDINGS, ASKED = 12, 4


def grouped(rows, draw):
    found = defaultdict(list)
    for question, answer in draw.sample(rows, len(rows)):
        found[answer].append(question)
    return {
        answer: found[answer][:WORDINGS]
        for answer in draw.sample(sorted(found), min(150, len(found)))
    }


def corpora(data, draw):
    """Gives each one's language, its answers with their questions, and unrelated questions."""
    with (data / "banking77/train.csv").open(encoding="utf-8", newline="") as file:
        banking = list(csv.reader(file))[1:]
    clinc = json.loads((data / "clinc150/data_full.json").read_bytes())
    others = [text for text, _ in clinc["oos_train"]]
    with (data / "curai/mqp.csv").open(encoding="utf-8", newline="") as file:
        pairs = list(csv.reader(file))[:800]
    curai = {left: [left, right] for _, left, right, same in pairs if same == "1"}
    unlike = [right for *_, right, same in pairs if same == "0"]
    yield "en", grouped(banking, draw), others
    yield "en", grouped(clinc["train"], draw), others
    yield "en", curai, unlike[:200]
    yield "zh", grouped(bq_rows(data), draw), []


def mistyped(text, draw):
    """Drops, doubles or exchanges a letter in one or two places."""
    for _ in range(draw.choice((1, 2)) * (len(text) > 8)):
        at = draw.randrange(1, len(text) - 1)
        a, b = text[at : at + 2]
        text = text[:at] + draw.choice((b, a + a + b, b + a)) + text[at + 2 :]
    return text


def drawn_faq(groups, others, wordings, size, draw):
    """Gives a bank, and questions for it. Half of the unanswerable ones are of its own field."""
    size = min(size, len(groups) * 5 // 6)
    names = draw.sample(sorted(groups), size + size // 5)
    known, asked = [], []
    for number, name in enumerate(names):
        texts = draw.sample(groups[name], len(groups[name]))
        right = [number] if number < size else []
        known += [Question(text, "train", right, 0, "", 0) for text in texts[:wordings] if right]
        asked += [(text, right) for text in texts[wordings : wordings + ASKED]]
    asked += [
        (text, []) for text in draw.sample(others, min(len(others), sum(not r for _, r in asked)))
    ]
    asked = [(mistyped(text, draw) if draw.random() < 1 / 3 else text, r) for text, r in asked]
    # Curai's pairs have no answers, and their questions stand in for them only as names.
    texts = [f"{number}" if name in groups[name] else name for number, name in enumerate(names)]
    bank = Bank([ServedEntry(text, "", 0) for text in texts[:size]], known)
    return bank, [Question(text, "test", right, 0, "", 0) for text, right in asked]


def sittings(name, data):
    """Gives, by regime, each asked question's floor, shortlist and right answers."""
    folder, found, draw = Path(name), defaultdict(list), random.Random(1)
    SentenceEncoder(locate(params := FaqEncoderParams(**pinned(name))), params).write(folder)
    for language, groups, others in corpora(data, draw):
        if name == ENGLISH and language != "en":
            continue
        segment = Segmenter(SegmentParams(**segmentation(language)))
        most = max(map(len, groups.values()))
        for wordings, size in progress(
            [*ONE, *ONE, *(SEVERAL if most > 2 else [*ONE, *ONE])], name
        ):
            bank, asked = drawn_faq(groups, others, wordings, size, draw)
            texts = [*bank.texts, *(one.text for one in asked)]
            terms = [terms_of(segment(text)) for text in texts]
            faq = EncodedFaq(bank, asked, terms, {name: encode(folder, texts)[0]})
            own = tuple(range(len(bank.questions)))
            queries = faq.queries(range(len(own), len(faq.questions)), name)
            regimes = (
                {"one wording": True, "no heads": False}
                if wordings == 1
                else {"several wordings": True}
            )
            for regime, heads in regimes.items():
                lists = faq.fit(name, own, heads).shortlists(queries)
                found[regime] += [
                    (faq.floors[name], listed, q.answers)
                    for listed, q in zip(lists, asked, strict=True)
                ]
    return found


def fitted(regime, rows):
    parts = [name for name, part in PARTS.items() if regime != "no heads" or not part.needs_heads]
    inside = [row for row in rows if row[2]]
    inputs = [Ranker(weights={}, floor=f).part_scores(listed, parts) for f, listed, _ in inside]
    best, _ = fit_softmax(inputs, [np.isin(listed.answers, right) for _, listed, right in inside])
    weights, replies = dict(zip(parts, np.round(best, 3).tolist(), strict=True)), []
    for floor, listed, right in rows:
        ranking = Ranker(weights=weights, floor=floor).rank(listed)
        signals = {name: value for name, value in SignalReader([])(ranking).items() if name in USED}
        replies.append(WeightedReply(signals, ranking.answers[0] in right, 1, bool(right)))
    confidence = defaultdict(list)
    for share in SHARES:
        weight = share / (1 - share) * len(inside) / (len(rows) - len(inside))
        weighed = [r if r.answerable else r._replace(weight=weight) for r in replies]
        calibration = fit(weighed, Calibration(weights={}, bias=0), 0.1)
        for name, value in (calibration.weights | {"bias": calibration.bias}).items():
            confidence[name].append(round(value, 3))
    return {"weights": weights, "shares": SHARES, "confidence": confidence}


if __name__ == "__main__":
    data = Path(os.environ["PAIRFLOW_DATA"]).resolve()
    with TemporaryDirectory() as scratch, chdir(scratch):
        rows = {name: sittings(name, data) for name in (ENGLISH, MULTILINGUAL)}
    rows[OTHER] = {r: rows[ENGLISH][r] + rows[MULTILINGUAL][r] for r in rows[ENGLISH]}
    encoders = {name: {r: fitted(r, own[r]) for r in own} for name, own in rows.items()}
    write_json(FILE, stamped("faq_priors", {"encoders": encoders}, 2))
