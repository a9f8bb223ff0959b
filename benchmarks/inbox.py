"""`python -m benchmarks.inbox`: what a reviewer's decisions gain, in the inbox's order and by lot.

Half of Curekart's real questions are labelled, and the other half scores the result, in five draws.
A group is one decision, and takes its commonest true label. Each model has the heads and the
shipped prior of a small FAQ. It is not calibrated again, in either order.
"""

import os
import random
from collections import Counter
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.faq_corpora import NO_ANSWER, rows_of
from pairflow.datasets.language import segmentation
from pairflow.projects.faq_recipe import ENGLISH
from pairflow.review import grouping
from pairflow.review.inbox import DRAWN_SHARE
from pipeline.core.formats import write_json
from pipeline.core.machine import processor
from pipeline.core.progress import progress
from pipeline.features.faq.bank import Bank, Question, ServedEntry
from pipeline.features.faq.conversion import SentenceEncoder
from pipeline.features.faq.params import FaqEncoderParams
from pipeline.features.faq.ranking import Ranker
from pipeline.features.faq.shortlist import shortlist
from pipeline.features.faq.texts import terms_of
from pipeline.features.faq.vectors import encode_tokens
from pipeline.features.pretrained.hub import locate
from pipeline.features.pretrained.params import pinned
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.tokens.segmenter import Segmenter
from pipeline.learning.faq.encoded import EncodedFaq
from pipeline.learning.faq.priors import prior_for

RESULTS = Path(__file__).with_suffix(".json")
DECISIONS, DRAWS = (25, 50, 100, 150), 5


class Replay:
    def __init__(self, data, bot, encoder):
        rows, real = (rows_of(data / f"hint3/{bot}_{part}.csv") for part in ("train", "test"))
        names = list(dict.fromkeys(name for _, name in rows))
        known = [Question(text, "train", [names.index(name)], 0, "", 0) for text, name in rows]
        self.bank = Bank([ServedEntry(name, "", 0) for name in names], known)
        self.labels = [() if name == NO_ANSWER else (names.index(name),) for _, name in real]
        self.real = [text for text, _ in real]
        segment, texts = Segmenter(SegmentParams(**segmentation("en"))), self.bank.texts + self.real
        self.terms = [terms_of(segment(text)) for text in texts]
        vectors, self.tokens, _ = encode_tokens(encoder, texts)
        self.vectors, self.own = {"": vectors}, len(known)

    def replies(self, taught):
        """Gives each real question's first answer and confidence, once those labels are learnt."""
        others = [
            Question(t, "dev", [*taught.get(n, ())], 0, "", 0) for n, t in enumerate(self.real)
        ]
        faq = EncodedFaq(self.bank, others, self.terms, self.vectors)
        faq.tokens = self.tokens
        known = faq.fit("", (*range(self.own), *(self.own + n for n in taught)))
        prior, self.floor = prior_for(ENGLISH, "several wordings"), faq.floors[""]
        ranker, sure = Ranker(weights=prior.weights, floor=self.floor), prior.calibration(0.1)
        queries = faq.queries(range(self.own, len(faq.questions)), "")
        rankings = [ranker.rank(shortlist(known.index, known.heads, query)) for query in queries]
        return [(int(ranking.answers[0]), sure(known.signals(ranking))) for ranking in rankings]

    def inbox(self, pool, first, draw):
        drawn = [[n] for n in pool if draw.random() < DRAWN_SHARE]
        rest = [n for n in pool if [n] not in drawn]
        worths = grouping.worth(np.ones(len(rest)), np.array([first[n][1] for n in rest]))
        vectors = self.vectors[""][len(self.bank.texts) :][rest]
        groups = [[rest[n] for n in one] for one in grouping.groups(vectors, worths, self.floor)]
        return grouping.interleaved(groups, drawn)

    def accuracy(self, cards, held):
        taught = {}
        for card in cards:
            [(label, _)] = Counter(self.labels[n] for n in card).most_common(1)
            taught |= dict.fromkeys(card, label)
        said = self.replies(taught)
        return np.mean(
            [((said[n][0],) if said[n][1] >= 0.5 else ()) == self.labels[n] for n in held]
        )

    def curves(self, orders=("inbox", "random"), decisions=DECISIONS):
        first, found = self.replies({}), {order: [] for order in orders}
        for seed in progress(range(DRAWS), "draws"):
            shuffled = (draw := random.Random(seed)).sample(range(len(self.real)), len(self.real))
            pool, held = shuffled[::2], shuffled[1::2]
            cards = {"inbox": self.inbox(pool, first, draw), "random": [[n] for n in pool]}
            for order in orders:
                found[order].append([self.accuracy(cards[order][:n], held) for n in decisions])
        return {order: np.mean(rows, 0).round(4).tolist() for order, rows in found.items()}


if __name__ == "__main__":
    data = Path(os.environ["PAIRFLOW_DATA"]).resolve()
    with TemporaryDirectory() as scratch, chdir(scratch):
        params, folder = FaqEncoderParams(**pinned(ENGLISH)), Path("encoder")
        SentenceEncoder(locate(params), params).write(folder)
        replay = Replay(data, "curekart", folder)
        figures = {"decisions": [0, *DECISIONS], **replay.curves(decisions=(0, *DECISIONS))}
    write_json(RESULTS, figures | {"hardware": processor()})
    print(figures)
