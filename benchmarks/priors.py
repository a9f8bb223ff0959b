"""`python -m benchmarks.priors`: fits what a small FAQ starts from, and writes priors.json.

Those are the weights of the ranking and of the confidence for each default encoder, and the weights
of the near-miss check. `drawn_faqs` says on what. PAIRFLOW_DATA must have `bq` and `curai/mqp.csv`.
"""

import os
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.drawn_faqs import drawn_faqs
from pairflow.datasets.language import segmentation
from pairflow.projects.faq_recipe import ENGLISH, FOR_PASSAGES, GRANITE
from pairflow.projects.recipes import MULTILINGUAL
from pipeline.core.formats import stamped, write_json
from pipeline.core.progress import progress
from pipeline.features.faq.bank import Bank, Question, ServedEntry
from pipeline.features.faq.check.conversion import Inference
from pipeline.features.faq.check.model import INFERENCE_MODEL, Inspector, doubt, near_miss
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.conversion import SentenceEncoder
from pipeline.features.faq.entries import Letters
from pipeline.features.faq.heads import grams_of
from pipeline.features.faq.params import FaqEncoderParams
from pipeline.features.faq.ranking import Ranker, Shortlist
from pipeline.features.faq.signals import SignalReader
from pipeline.features.faq.texts import terms_of
from pipeline.features.faq.vectors import encode
from pipeline.features.pretrained.hub import locate
from pipeline.features.pretrained.params import EncoderParams, pinned
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.tokens.segmenter import Segmenter
from pipeline.learning.faq.calibration import MOST_TRUST, WeightedReply, fit
from pipeline.learning.faq.encoded import MANY_ENTRIES, ONE_WORDING, EncodedFaq
from pipeline.learning.faq.prevalence import answerability
from pipeline.learning.faq.priors import FILE, OTHER
from pipeline.learning.faq.trials import fit_softmax

CHECKED = (ENGLISH, FOR_PASSAGES)
SHARES = [0.02, 0.1, 0.3, 0.6]
USED = ("dense", "bm25", "lead")
"""The heads' own scores grow with the number of answers, and so do not carry over."""
HARM, WORTH_WRITTEN = 0.5, 3
"""A near miss's weight; and that of the few written rows, in the check's own fit."""
PARTS = {
    ONE_WORDING: ["dense", "bm25", "head", "words", "entry"],
    "several wordings": ["dense", "bm25", "head", "words"],
    MANY_ENTRIES: ["dense", "bm25", "entry", "letters"],
    "no heads": ["dense", "bm25"],
}


class Sitting(NamedTuple):
    """One question that was put to a drawn FAQ."""

    corpus: str
    question: str
    right: list
    is_near_miss: bool
    floor: float
    listed: Shortlist
    wordings: dict
    answers: list


class Reply(NamedTuple):
    corpus: str
    signals: dict
    evidence: dict
    """For a near miss. It is empty where the check does not run."""
    right: bool
    answerable: bool
    is_near_miss: bool


def sittings(folder, data, multilingual):
    """Asks each drawn FAQ its questions, and lists those by the kind of FAQ."""
    by_regime = defaultdict(list)
    for drawn in progress(list(drawn_faqs(data, multilingual)), folder.name):
        answers = list(dict.fromkeys(answer for _, answer in drawn.rows))
        known = [Question(q, "train", [answers.index(a)], 0, "", 0) for q, a in drawn.rows]
        bank = Bank([ServedEntry(answer, "", 0) for answer in answers], known)
        put = [*drawn.asked, *((text, []) for text in drawn.near_misses)]
        asked = [Question(q, "test", [*map(answers.index, right)], 0, "", 0) for q, right in put]
        texts = [*bank.texts, *(question.text for question in asked)]
        segment = Segmenter(SegmentParams(**segmentation(drawn.language)))
        terms = [terms_of(segment(text)) for text in texts]
        faq = EncodedFaq(bank, asked, terms, {"": encode(folder, texts)[0]})
        faq.encode_entries(folder)
        fitted = faq.fit("", tuple(range(len(known))))
        grams = [*map(grams_of, bank.texts, terms)]
        for number, question in enumerate(known, len(answers)):
            grams[question.answers[0]] += grams[number]
        letters = Letters.of(grams[: len(answers)])
        regimes = [faq.regime, *([MANY_ENTRIES, "no heads"] if faq.regime == ONE_WORDING else [])]
        for n, query in enumerate(faq.queries(range(len(known), len(faq.questions)), "")):
            listed = fitted.shortlist(query)
            cosines = letters.cosines(grams_of(query.text, query.terms), len(answers))
            listed.raw["letters"] = cosines[listed.answers]
            facts = (
                drawn.corpus,
                query.text,
                asked[n].answers,
                n >= len(drawn.asked),
                faq.floors[""],
            )
            for regime in regimes:
                by_regime[regime].append(Sitting(*facts, listed, fitted.signals.wordings, answers))
    return by_regime


def ranked(regime, rows, inspect=None):
    """Fits the ranking. Gives its weights, and each question's reply."""
    parts, inside = PARTS[regime], [row for row in rows if row.right]
    inputs = [Ranker(weights={}, floor=r.floor).part_scores(r.listed, parts) for r in inside]
    best, _ = fit_softmax(inputs, [np.isin(row.listed.answers, row.right) for row in inside])
    weights, replies = dict(zip(parts, np.round(best, 3).tolist(), strict=True)), []
    for row in progress(rows, regime):
        evidence = {}

        def note_evidence(question, answer, row=row, evidence=evidence):
            evidence |= inspect(question, row.wordings[answer])
            return 0.0

        ranker = Ranker(weights=weights, floor=row.floor)
        ranking = ranker.rank(row.listed, row.question, check=inspect and note_evidence)
        marks = ranking.answers[0] in row.right, bool(row.right), row.is_near_miss
        replies.append(Reply(row.corpus, SignalReader([])(ranking), evidence, *marks))
    return weights, replies


def fit_check(replies_by_regime):
    """Fits the check together with each regime's confidence, since the two are multiplied."""
    replies = [reply for some in replies_by_regime for reply in some]
    regimes = np.repeat(range(len(replies_by_regime)), [*map(len, replies_by_regime)])
    names = [*next(reply.evidence for reply in replies if reply.evidence)]
    signals = np.array([[*(reply.signals[name] for name in USED), 1] for reply in replies])
    evidence = np.array([[*(reply.evidence.get(n, 0) for n in names), 1] for reply in replies])
    right, checked = np.array([(reply.right, bool(reply.evidence)) for reply in replies]).T
    weights = np.array(weights_at(0.1, replies, checked=True))
    weights *= [WORTH_WRITTEN if reply.corpus == "written" else 1 for reply in replies]

    def loss(step):
        rows = step[len(names) + 1 :].reshape(-1, len(USED) + 1)[regimes]
        passes = 1 - MOST_TRUST * checked * doubt(evidence @ step[: len(names) + 1])
        chances = (expit((signals * rows).sum(1)) * passes).clip(1e-6, 1 - 1e-6)
        return 0.05 * step @ step - weights @ np.log(np.where(right, chances, 1 - chances))

    start = [*[3] * len(names), -3, *[*[0] * len(USED), -1] * len(replies_by_regime)]
    bounds = [(0 if value >= 0 else None, None) for value in start]
    best = minimize(loss, start, bounds=bounds).x
    return dict(zip([*names, "bias"], best.round(3).tolist(), strict=False))


def weights_at(share, replies, checked):
    """Makes unanswerable questions `share` of the weight. Near misses count apart, where there is a
    check to notice them: they are far rarer among real questions than here, but do most harm."""
    inside = sum(reply.answerable for reply in replies)
    others = sum(not (reply.answerable or reply.is_near_miss) for reply in replies)
    outside, harm = share / (1 - share) * inside / others, checked * HARM * min(share / 0.1, 1)
    return [1 if r.answerable else harm if r.is_near_miss else outside for r in replies]


def fit_confidence(replies, check):
    """Gives each signal's weight at each of SHARES."""
    used = [{name: reply.signals[name] for name in USED} for reply in replies]
    for signals, reply in zip(used, replies, strict=True):
        signals["near_miss"] = near_miss(reply.evidence, check)
    checked, confidence = any(reply.evidence for reply in replies), defaultdict(list)
    for share in SHARES:
        weighted = [
            WeightedReply(signals, reply.right, weight, reply.answerable)
            for signals, reply, weight in zip(
                used, replies, weights_at(share, replies, checked), strict=True
            )
        ]
        calibration = fit(weighted, Calibration(weights={}, bias=0, trust=MOST_TRUST), 0.1)
        for name, value in (calibration.weights | {"bias": calibration.bias}).items():
            confidence[name].append(round(value, 3))
    return confidence


def fit_answerable(replies):
    weights = weights_at(0.5, replies, checked=False)
    fitted = answerability(
        [
            WeightedReply(reply.signals, reply.right, weight, reply.answerable)
            for reply, weight in zip(replies, weights, strict=True)
        ],
        {},
    )
    return {name: round(w, 3) for name, w in (fitted.weights | {"bias": fitted.bias}).items()}


def write_priors(by_encoder, inspect):
    """`by_encoder` has the sittings of each default encoder. Only the English ones are checked."""
    pooled = {r: [row for rows in by_encoder.values() for row in rows[r]] for r in PARTS}
    fitted = {
        name: {r: ranked(r, rows[r], inspect if name in CHECKED else None) for r in PARTS}
        for name, rows in (by_encoder | {OTHER: pooled}).items()
    }
    check = fit_check([fitted[ENGLISH][r][1] for r in (ONE_WORDING, "several wordings")])
    encoders = {
        name: {
            regime: {"weights": weights, "shares": SHARES}
            | {"confidence": fit_confidence(replies, check), "answerable": fit_answerable(replies)}
            for regime, (weights, replies) in by_regime.items()
        }
        for name, by_regime in fitted.items()
    }
    write_json(FILE, stamped("faq_priors", {"encoders": encoders, "check": check}, 2))
    return fitted


if __name__ == "__main__":
    data, by_encoder = Path(os.environ["PAIRFLOW_DATA"]).resolve(), {}
    with TemporaryDirectory() as scratch, chdir(scratch):
        for name in (*CHECKED, GRANITE, MULTILINGUAL):
            params = FaqEncoderParams(**pinned(name))
            SentenceEncoder(locate(params), params).write(Path(name))
            by_encoder[name] = sittings(Path(name), data, multilingual=name not in CHECKED)
        Inference(locate(EncoderParams(**pinned(INFERENCE_MODEL)))).write(Path("check"))
        write_priors(by_encoder, Inspector(Path("check")))
