"""Chooses a FAQ's encoder, parts, weights and precision on dev."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.core.progress import progress
from pipeline.features.faq.encoder import copy_network
from pipeline.features.faq.params import FEWEST_DEV_QUESTIONS, FEWEST_QUESTIONS
from pipeline.features.faq.vectors import in_int8
from pipeline.learning.faq.encoded import EncodedFaq
from pipeline.learning.faq.priors import Prior
from pipeline.learning.faq.ranks import BASELINES
from pipeline.learning.faq.trials import DevSet, Trial, best_of
from pipeline.serving.faq.reranker import remembering_reranker

_INT8_MAY_COST = 0.005


class Selection:
    """Holds the trial that is `kept` so far. Each later step may replace it."""

    def __init__(self, faq: EncodedFaq, model: Path, prior: Prior | None, parts: bool) -> None:
        """With `parts`, long answers are found by their later parts too."""
        self.faq, self.model, self.parts, self.int8 = faq, model, parts, False
        folds = [
            (fold.known, asked)
            for fold in faq.folds.for_choosing()
            if (asked := [n for n in fold.asked if faq.questions[n].answers])
        ]
        self._asked = [faq.questions[n] for _, asked in folds for n in asked]
        self._can_tell = len(self._asked) >= FEWEST_QUESTIONS
        self._fits = [
            ({name: faq.fit(name, known, keep=True) for name in faq.vectors}, asked)
            for known, asked in progress(folds, "fitting")
        ]
        devs = {name: self._dev_set(name, name, parts) for name in faq.vectors}
        plain = self._dev_set("untrained", "untrained", False) if parts else devs["untrained"]
        self.baselines = plain.baselines(faq.heads_apply)
        self._trials = list(self.baselines.values())
        if prior:
            self.kept = devs["untrained"].from_prior(prior.weights)
            self._trials.append(self.kept)
            count = f"{len(self._asked):,} questions, each asked of the others by cross-validation"
            how = f"adjusted on {count}" if self._asked else "as it has none to adjust them on"
            self.notes = [
                f"Dev has under {FEWEST_DEV_QUESTIONS} questions to ask, so the encoder is not "
                f"tuned. The weights and the confidence are estimates from other FAQs, {how}."
            ]
        else:
            fitted = [trial for dev in devs.values() for trial in self._try_parts(dev)]
            self.kept = best_of(fitted, self._trials, len(self._asked))
            self._trials += fitted
            self.notes = [f"Of {len(self._trials)} trials on dev, it keeps: {self.kept.name}."]
        self._dev = devs[self.kept.encoder]

    def try_starts(self) -> None:
        """Drops the later parts of long answers, if dev is better and likelier without."""
        dev = self._dev_set(self.kept.encoder, self.kept.encoder, parts=False)
        best = best_of(self._try_parts(dev), [*self.baselines.values()], len(self._asked))
        self._trials.append(other := replace(best, remark="by the answers' starts"))
        better = other.merit > self.kept.merit and (other.loss or 0) < (self.kept.loss or 0)
        self.notes.append(
            f"Dev's P@1 is {self.kept.merit[0]:.1%} with all parts of long answers, and "
            f"{other.merit[0]:.1%} with their starts alone. "
            f"It keeps {'the starts' if better else 'all parts'}."
        )
        if better:
            self.kept, self._dev, self.parts = other, dev, False

    def choose_precision(self, encoder: Path, wanted: str, survives_int8: bool) -> None:
        """Writes the model's encoder. The index keeps its fp32 vectors either way.

        Where dev is too small to tell, `survives_int8` decides, which is known from other FAQs.
        """
        if wanted == "auto" and survives_int8 and not self._can_tell:
            wanted = "int8"
        if wanted == "int8" or (wanted == "auto" and self._can_tell):
            dev = self._dev_set(self.kept.encoder, in_int8(encoder), self.parts)
            rounded, exact = dev.score(self.kept.ranker).merit, self.kept.merit
            close = all(a >= b - _INT8_MAY_COST - 1e-9 for a, b in zip(rounded, exact, strict=True))
            self.int8 = wanted == "int8" or (close and self._beats_baselines(rounded[0]))
            self._dev = dev if self.int8 else self._dev
            both = f"Dev's P@1 is {rounded[0]:.1%} in int8 and {exact[0]:.1%} in fp32. "
            form = "int8" if self.int8 else "fp32"
            self.notes.append(f"{both * self._can_tell}Questions are encoded in {form}.")
        copy_network(in_int8(encoder) if self.int8 else encoder, self.model / "encoder", int8=False)

    def try_reranker(self, depth: int) -> None:
        """Keeps the reranker if it meets the rule of `best_of`, like any other part."""
        if self._can_tell:
            with remembering_reranker(self.model, self.parts, self.faq.bank.texts) as reranker:
                assert reranker
                trial, gain = self._dev.reranked(self.kept, reranker, depth)
            self._trials.append(trial)
            if gain > 1 and self._beats_baselines(trial.merit[0]):
                self.kept = trial
                self.notes.append(
                    f"The reranker makes dev's right answers likelier, with a P@1 of "
                    f"{trial.merit[0]:.1%}, and is kept."
                )
                return
        shutil.rmtree(self.model / "reranker")
        self.notes.append("Dev does not show that the reranker helps, so it is left out.")

    def describe(self) -> dict[str, Any]:
        """Says what was kept and what was tried, for metrics.json."""
        names = {id(t): f"{BASELINES[key]}, as a baseline" for key, t in self.baselines.items()}
        return {
            "encoder": self.kept.encoder,
            "weights": self.kept.ranker.weights,
            "precision": "int8" if self.int8 else "fp32",
            "parts": self.parts,
            "too_small": self.faq.bank.too_small,
            "notes": self.notes,
            "trials": [
                {
                    "name": names.get(id(t), t.name),
                    **t.scores,
                    "loss": t.loss,
                    "kept": t is self.kept,
                }
                for t in self._trials
                if t.scores
            ],
        }

    def _try_parts(self, dev: DevSet) -> list[Trial]:
        worded = {a for q in self.faq.bank.questions if q.split == "train" for a in q.answers}
        share = sum(not worded.isdisjoint(q.answers) for q in self._asked) / len(self._asked)
        return dev.trials(self.faq.heads_apply, share)

    def _beats_baselines(self, p_at_1: float) -> bool:
        return p_at_1 >= min(self.kept.merit[0], max(t.merit[0] for t in self.baselines.values()))

    def _dev_set(self, name: str, encoder: str | Path, parts: bool) -> DevSet:
        """Shortlists dev in the index of the encoder `name`, with queries from `encoder`."""
        lists = [
            listed
            for fits, asked in self._fits
            for listed in fits[name].with_parts(parts).shortlists(self.faq.queries(asked, encoder))
        ]
        return DevSet(name, self._asked, lists, self.faq.floors[name])
