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

from benchmarks.drawn_faqs import PROBE_DOCTORS, drawn_faqs, of_doctors
from benchmarks.faq_corpora import rows_of
from benchmarks.priors_check import USED, Probe, Reply, fit_check, weights_at
from pairflow.datasets.language import segmentation
from pairflow.projects.faq_recipe import ENGLISH, FOR_PASSAGES, GRANITE
from pairflow.projects.recipes import MULTILINGUAL
from pipeline.core.formats import stamped, write_json
from pipeline.core.progress import progress
from pipeline.features.faq.bank import Bank, Question, ServedEntry
from pipeline.features.faq.check.conversion import Inference
from pipeline.features.faq.check.model import INFERENCE_MODEL, Inspector
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.conversion import SentenceEncoder
from pipeline.features.faq.entries import Letters
from pipeline.features.faq.heads import grams_of
from pipeline.features.faq.params import FaqEncoderParams
from pipeline.features.faq.ranking import Ranker, Shortlist
from pipeline.features.faq.signals import SignalReader
from pipeline.features.faq.texts import terms_of
from pipeline.features.faq.vectors import encode, encode_tokens, in_int8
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
INT8_COSINE = 0.985
"""MiniLM has 0.99, and loses no P@1 on the large FAQs."""
SHARES = [0.02, 0.1, 0.3, 0.6]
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


def sittings(folder, faqs, with_tokens=False):
    """Asks each drawn FAQ its questions, and lists those by the kind of FAQ."""
    by_regime = defaultdict(list)
    for drawn in progress(list(faqs), folder.name):
        answers = list(dict.fromkeys(answer for _, answer in drawn.rows))
        known = [Question(q, "train", [answers.index(a)], 0, "", 0) for q, a in drawn.rows]
        bank = Bank([ServedEntry(answer, "", 0) for answer in answers], known)
        put = [*drawn.asked, *((text, []) for text in drawn.near_misses)]
        asked = [Question(q, "test", [*map(answers.index, right)], 0, "", 0) for q, right in put]
        texts = [*bank.texts, *(question.text for question in asked)]
        segment = Segmenter(SegmentParams(**segmentation(drawn.language)))
        terms = [terms_of(segment(text)) for text in texts]
        vectors, *tokens, _ = (encode_tokens if with_tokens else encode)(folder, texts)
        faq = EncodedFaq(bank, asked, terms, {"": vectors})
        faq.tokens = tokens[0] if with_tokens else []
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


def ranked(regime, rows, inspect=None, weights=None):
    """Fits the ranking, unless its `weights` are given. Gives those, and each question's reply."""
    parts, inside = PARTS[regime], [row for row in rows if row.right]
    if "head" in parts and all("tokens" in row.listed.raw for row in rows):
        parts = [*parts, "tokens"]
    if not weights:
        inputs = [Ranker(weights={}, floor=r.floor).part_scores(r.listed, parts) for r in inside]
        best, _ = fit_softmax(inputs, [np.isin(row.listed.answers, row.right) for row in inside])
        weights = dict(zip(parts, np.round(best, 3).tolist(), strict=True))
    replies = []
    for row in progress(rows, regime):
        seen = [None]

        def note(question, answer, dense, row=row, seen=seen):
            seen.append(inspect(question, row.wordings[answer], dense))
            return 0.0

        ranker = Ranker(weights=weights, floor=row.floor)
        ranking = ranker.rank(row.listed, row.question, check=inspect and note)
        marks = ranking.answers[0] in row.right, bool(row.right), row.is_near_miss
        replies.append(Reply(row.corpus, row.question, SignalReader([])(ranking), seen[-1], *marks))
    return weights, replies


def fit_confidence(replies, check, probe):
    """Gives each signal's weight at each of SHARES."""
    used = [{name: reply.signals[name] for name in USED} for reply in replies]
    for signals, reply in zip(used, replies, strict=True):
        signals["near_miss"] = check.near_miss(probe.evidence(reply))
    checked, confidence = any(reply.inspection for reply in replies), defaultdict(list)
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


def survives_int8(folder, data):
    """Compares each question's vector with its int8 form, on the scale of `dense`."""
    texts = [text for text, _ in rows_of(data / "banking77/train.csv")[::100]]
    exact, rounded = (encode(encoder, texts)[0] for encoder in (folder, in_int8(folder)))
    floor = (exact @ exact.T).mean()
    return (np.vecdot(exact, rounded).mean() - floor) / (1 - floor) >= INT8_COSINE


def write_priors(by_encoder, for_probe, inspect, survivors):
    """`by_encoder` has the sittings of each default encoder. Only the English ones are checked."""
    pooled = {r: [row for rows in by_encoder.values() for row in rows[r]] for r in PARTS}
    fitted = {
        name: {r: ranked(r, rows[r], inspect if name in CHECKED else None) for r in PARTS}
        for name, rows in (by_encoder | {OTHER: pooled}).items()
    }
    checked = [fitted[ENGLISH][r][1] for r in (ONE_WORDING, "several wordings")]
    _, doctors = ranked(ONE_WORDING, for_probe, inspect, fitted[ENGLISH][ONE_WORDING][0])
    check = fit_check(checked, probe := Probe([*checked[0], *checked[1], *doctors]))
    encoders = {
        name: {
            regime: {"weights": weights, "shares": SHARES}
            | {"confidence": fit_confidence(replies, check, probe)}
            | {"answerable": fit_answerable(replies)}
            for regime, (weights, replies) in by_regime.items()
        }
        for name, by_regime in fitted.items()
    }
    content = {"encoders": encoders, "survive_int8": survivors, "check": check.model_dump()}
    write_json(FILE, stamped("faq_priors", content, 2))
    return fitted, doctors, probe


if __name__ == "__main__":
    data, by_encoder = Path(os.environ["PAIRFLOW_DATA"]).resolve(), {}
    with TemporaryDirectory() as scratch, chdir(scratch):
        for name in (*CHECKED, GRANITE, MULTILINGUAL):
            params = FaqEncoderParams(**pinned(name))
            SentenceEncoder(locate(params), params).write(Path(name))
            faqs = drawn_faqs(data, multilingual=name not in CHECKED)
            # The other encoders' tokens add nothing to their rankings.
            by_encoder[name] = sittings(Path(name), faqs, with_tokens=name == ENGLISH)
        for_probe = sittings(Path(ENGLISH), of_doctors(data, PROBE_DOCTORS), True)[ONE_WORDING]
        Inference(locate(EncoderParams(**pinned(INFERENCE_MODEL)))).write(Path("check"))
        survivors = [name for name in by_encoder if survives_int8(Path(name), data)]
        write_priors(by_encoder, for_probe, Inspector(Path("check")), survivors)
