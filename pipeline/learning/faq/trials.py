"""Fits the weights of some parts to dev, and scores each such trial on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from pipeline.core.progress import progress
from pipeline.features.faq.bank import Question
from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.parts import NEVER, PARTS
from pipeline.features.faq.ranking import Ranker, Reranker, Shortlist
from pipeline.learning.faq.ranks import rank_of, rank_scores

_DISCOUNTS = (0, 0.1, 0.2, 0.3, 0.4)
_FEW_WORDED = 0.2  # of the dev questions
_HARMLESS = 0.005  # of MRR
_UNLISTED = 10  # the loss of a question whose right answers miss the shortlist
_SHRINK, _TO_THE_PRIOR = 0.05, 10


@dataclass(frozen=True)
class Trial:
    encoder: str
    ranker: Ranker
    scores: dict[str, float]
    loss: float | None = None
    """The mean negative log-likelihood of the right answers. It is less noisy than P@1."""
    remark: str = ""

    @property
    def name(self) -> str:
        others = [part for part in self.ranker.weights if part != "dense"]
        dense = self.ranker.weights.keys() & {"dense", "head"}
        parts = " + ".join([f"{self.encoder} encoder", *others] if dense else others)
        return f"{parts}, {self.remark}" if self.remark else parts

    @property
    def merit(self) -> tuple[float, float]:
        return self.scores.get("p_at_1", 0), self.scores.get("mrr", 0)


@dataclass(frozen=True)
class DevSet:
    """The dev questions' shortlists, from one encoder."""

    encoder: str
    questions: Sequence[Question]
    lists: Sequence[Shortlist]
    floor: float

    def score(
        self, ranker: Ranker, loss: float | None = None, reranker: Reranker | None = None
    ) -> Trial:
        ranks = [
            rank_of(ranker.rank(listed, question.text, reranker).answers, question.answers)
            for question, listed in zip(self.questions, self.lists, strict=True)
        ]
        return Trial(self.encoder, ranker, rank_scores(ranks) if ranks else {}, loss)

    def baselines(self, heads: bool) -> dict[str, Trial]:
        """Scores each baseline with or without the known questions, whichever is better."""
        rankers = {
            "bm25": [Ranker(weights={"bm25": 20}, known_terms=known) for known in (True, False)],
            "untrained": [Ranker(weights={"dense": 20}, discount=less) for less in (0, NEVER)],
        } | ({"untrained_head": [Ranker(weights={"head": 1})]} if heads else {})
        return {
            name: max(map(self.score, two), key=lambda t: t.merit) for name, two in rankers.items()
        }

    def trials(self, heads: bool, worded: float) -> list[Trial]:
        """Starts from `dense`, and adds the part that lowers the loss most until none is left.

        `worded` is the share of the questions whose answer has a known question.
        """
        base = self._known_questions(worded)
        usable = [
            name
            for name, part in PARTS.items()
            if (heads or not part.needs_heads) and part.is_tried_on_dev
        ]
        trials = [best := self._fit(base, ["dense"])]
        while rest := [name for name in usable if name not in best.ranker.weights]:
            wider = ([n for n in usable if n == added or n not in rest] for added in rest)
            trials += (step := [self._fit(base, parts) for parts in wider])
            best = min(step, key=lambda trial: trial.loss or 0)
        return trials

    def from_prior(self, weights: dict[str, float]) -> Trial:
        """Fits all of the prior's parts. The more questions there are, the further they move."""
        return self._fit(
            Ranker(weights={}, floor=self.floor), list(weights), list(weights.values())
        )

    def reranked(self, first: Trial, reranker: Reranker, depth: int) -> tuple[Trial, float]:
        """Gives the trial with a reranker, and by how much that lowers the total loss.

        The first stage's weights stay in proportion, so that it passes on the same answers.
        """
        inputs, right = [], []
        for question, listed in zip(progress(self.questions, "reranking"), self.lists, strict=True):
            ranking = first.ranker.rank(listed)
            answers = ranking.answers[:depth].tolist()
            inputs.append(
                np.stack([ranking.scores[:depth], reranker.score(question.text, answers)])
            )
            right.append(np.isin(answers, question.answers))
        (scale, added), loss = fit_softmax(inputs, right)
        gain = (fit_softmax([scores[:1] for scores in inputs], right)[1] - loss) * len(inputs)
        weights = {part: max(scale, 0.01) * weight for part, weight in first.ranker.weights.items()}
        ranker = first.ranker.model_copy(
            update={"weights": weights | {reranker.name: added}, "depth": depth}
        )
        return self.score(ranker, reranker=reranker), gain

    def _known_questions(self, worded: float) -> Ranker:
        """Where most answers have one wording, dev's own are held out. So dev sees known questions
        only mislead, and never help as they will later: they count as far as that does no harm."""
        telling = worded >= _FEW_WORDED
        bases = [
            Ranker(weights={}, discount=less, known_terms=telling, floor=self.floor)
            for less in _DISCOUNTS
        ]
        bases.append(Ranker(weights={}, discount=NEVER, known_terms=False, floor=self.floor))
        tried = [self._fit(base, ["dense", "bm25"]) for base in bases]
        if telling:
            return min(tried, key=lambda trial: trial.loss or 0).ranker
        return next(
            t.ranker for t in tried if t.scores["mrr"] >= tried[-1].scores["mrr"] - _HARMLESS
        )

    def _fit(self, base: Ranker, parts: list[str], start: list[float] | None = None) -> Trial:
        right = [
            np.isin(listed.answers, question.answers)
            for question, listed in zip(self.questions, self.lists, strict=True)
        ]
        inputs = [base.part_scores(listed, parts) for listed in self.lists]
        weights, loss = fit_softmax(inputs, right, start)
        return self.score(
            base.model_copy(update={"weights": dict(zip(parts, weights, strict=True))}), loss
        )


def fit_softmax(
    inputs: Sequence[Floats], right: Sequence[Any], prior: list[float] | None = None
) -> tuple[list[float], float]:
    """Fits the weights, none below 0, that make the right answers likeliest. Gives the loss too.

    For each question, `inputs` has [parts, answers] scores and `right` marks the answers.
    """
    if not (listed := [n for n, marks in enumerate(right) if marks.any()]):
        return prior or [1.0] * len(inputs[0]), _UNLISTED
    sizes = np.array([len(right[n]) for n in listed])
    starts, marks = np.cumsum(sizes) - sizes, np.concatenate([right[n] for n in listed])
    flat = np.concatenate(
        [inputs[n] - inputs[n].mean(1, keepdims=True) for n in listed], 1, dtype=float
    )
    flat /= (spread := flat.std(1) + 1e-9)[:, None]

    centre, hold = (0, _SHRINK) if prior is None else (np.array(prior) * spread, _TO_THE_PRIOR)

    def loss(w: Any) -> tuple[float, Any]:
        scores = w @ flat
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)) + 1e-300
        every, hits = np.add.reduceat(odds, starts), np.add.reduceat(odds * marks, starts)
        slope = flat @ (odds / np.repeat(every, sizes) - odds * marks / np.repeat(hits, sizes))
        step = w - centre
        return np.log(every / hits).sum() + hold / 2 * step @ step, slope + hold * step

    start, bounds = np.ones(len(flat)), [(0, None)] * len(flat)
    best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
    total = best.fun + _UNLISTED * (len(inputs) - len(listed))
    return (best.x / spread).tolist(), float(total / len(inputs))


def best_of(trials: Sequence[Trial], baselines: Sequence[Trial], questions: int) -> Trial:
    """Each part must lower the total loss by 1 (Akaike), and no baseline may have a higher P@1."""
    rival = max(baselines, key=lambda trial: trial.merit)

    def cost(trial: Trial) -> float:
        return (
            questions * (trial.loss or 0) + len(trial.ranker.weights) + (trial.encoder == "tuned")
        )

    return min((t for t in trials if t.merit[0] >= rival.merit[0]), key=cost, default=rival)
