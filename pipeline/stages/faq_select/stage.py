import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.core.formats import stamped, write_json
from pipeline.core.job import Job
from pipeline.core.params import NONE
from pipeline.core.progress import progress, say
from pipeline.features.faq.encoder import copy_network
from pipeline.features.faq.params import (
    FEWEST_DEV_QUESTIONS,
    FEWEST_QUESTIONS,
    FaqEncoderParams,
    SelectParams,
    UnanswerableParams,
)
from pipeline.learning.faq.knowledge import RunMaterials
from pipeline.learning.faq.priors import Prior, prior_for, regime_of
from pipeline.learning.faq.ranks import BASELINES
from pipeline.learning.faq.trials import Dev, Trial, best_of
from pipeline.serving.faq.reranker import open_reranker, remembering, write_reranker
from pipeline.serving.faq.store import Config, write_model

_INT8_MAY_COST = 0.005


def run(job: Job) -> None:
    params = job.params(SelectParams, f"faqs.{job.key}.select")
    dataset = job.params(str, f"faqs.{job.key}.dataset")
    examples = {"dev": job.params(UnanswerableParams, f"faqs.{job.key}.unanswerable").dev}
    made, folder = RunMaterials(job.key, dataset, examples), Path("runs", job.key, "model")
    encoder = job.params(FaqEncoderParams, f"faqs.{job.key}.encoder").name
    prior = prior_for(encoder, regime_of(made.bank, made.heads_apply))
    if params.parts is False:
        made.later = {}
    choice = _Choice(made, folder, prior if made.bank.too_small else None)
    if params.parts == "auto" and made.later and not made.bank.too_small:
        choice.try_starts()
    choice.choose_precision(params.precision)
    if params.rerank.name or params.rerank.path != NONE:
        job.note(pretrained=write_reranker(params.rerank, folder / "reranker", choice.int8))
        choice.try_reranker(params.rerank.depth)

    kept = choice.kept
    known = made.knowledge(kept.encoder, made.exams.shipped(), kept.mix.uses_heads)
    sources = job.params(dict[str, Any], f"datasets.{dataset}.ingest").get("path", NONE)
    answers = [
        entry._replace(
            file=entry.file if sources == NONE or entry.appended else f"{sources}/{entry.file}"
        )
        for entry in made.bank.answers
    ]
    config = Config(mix=kept.mix, segmentation=made.segmentation, parts=bool(made.later))
    write_model(folder, config, answers, known)
    names = {id(trial): trial.name for trial in choice.trials}
    names |= {
        id(trial): f"{BASELINES[key]}, as a baseline" for key, trial in choice.baselines.items()
    }
    selection = {
        "encoder": kept.encoder,
        "weights": kept.mix.weights,
        "precision": "int8" if choice.int8 else "fp32",
        "parts": config.parts,
        "too_small": made.bank.too_small,
        "notes": choice.notes,
        "trials": [
            {"name": names[id(trial)], **trial.scores, "loss": trial.loss, "kept": trial is kept}
            for trial in choice.trials
            if trial.scores
        ],
    }
    baselines = {name: trial.mix.model_dump() for name, trial in choice.baselines.items()}
    content = {"selection": selection, "baselines": baselines}
    content["prior"] = prior.model_dump() if made.bank.too_small else {}
    write_json(made.folder / "selection.json", stamped("faq_selection", content))
    say("\n".join(f"{job.key}: {note}" for note in choice.notes))
    job.count_rows(len(made.bank.texts), len(made.bank.texts))


class _Choice:
    def __init__(self, made: RunMaterials, folder: Path, prior: Prior | None) -> None:
        self.made, self.folder, self.int8 = made, folder, False
        exams = [
            (exam.known, asked)
            for exam in made.exams.for_choosing()
            if (asked := [n for n in exam.asked if made.questions[n].answers])
        ]
        self.asked = [made.questions[n] for _, asked in exams for n in asked]
        self.can_tell = len(self.asked) >= FEWEST_QUESTIONS
        self.sittings = [
            ({name: made.knowledge(name, known) for name in made.vectors}, asked)
            for known, asked in progress(exams, "fitting")
        ]
        devs = {name: self._dev(name, name) for name in made.vectors}
        plain = self._dev("untrained", "untrained", True) if made.later else devs["untrained"]
        self.baselines = plain.baselines(made.heads_apply)
        self.trials = list(self.baselines.values())
        if prior:
            self.kept = devs["untrained"].from_prior(prior.weights)
            self.trials.append(self.kept)
            count = f"{len(self.asked):,} questions, each asked of the others by cross-validation"
            self.notes = [
                f"Dev has under {FEWEST_DEV_QUESTIONS} questions to ask, so the encoder is not "
                "tuned. The mix and the confidence are estimates from other FAQs"
                + (
                    f", adjusted on {count}."
                    if self.asked
                    else ", as it has none to adjust them on."
                )
            ]
        else:
            fitted = [trial for dev in devs.values() for trial in self._trials(dev)]
            self.kept = best_of(fitted, self.trials, len(self.asked))
            self.trials += fitted
            self.notes = [f"Of {len(self.trials)} trials on dev, it keeps: {self.kept.name}."]
        self.dev = devs[self.kept.encoder]

    def try_starts(self) -> None:
        """Drops the later parts of long answers, if dev is better and likelier without."""
        dev = self._dev(name := self.kept.encoder, name, starts=True)
        best = best_of(self._trials(dev), [*self.baselines.values()], len(self.asked))
        self.trials.append(other := replace(best, remark="by the answers' starts"))
        better = other.merit > self.kept.merit and (other.loss or 0) < (self.kept.loss or 0)
        self.notes.append(
            f"Dev's P@1 is {self.kept.merit[0]:.1%} with all parts of long answers, and "
            f"{other.merit[0]:.1%} with their starts alone. "
            f"It keeps {'the starts' if better else 'all parts'}."
        )
        if better:
            self.kept, self.dev, self.made.later = other, dev, {}

    def _trials(self, dev: Dev) -> list[Trial]:
        worded = {a for q in self.made.bank.questions if q.split == "train" for a in q.answers}
        share = sum(not worded.isdisjoint(q.answers) for q in self.asked) / len(self.asked)
        return list(dev.trials(self.made.heads_apply, share))

    def choose_precision(self, wanted: str) -> None:
        """Writes the encoder. The index keeps its fp32 vectors either way."""
        source, target = self.made.folder / self.kept.encoder, self.folder / "encoder"
        if wanted == "int8" or (wanted == "auto" and self.can_tell):
            copy_network(source, target, int8=True)
            dev = self._dev(self.kept.encoder, target)
            rounded, exact = dev.score(self.kept.mix).merit, self.kept.merit
            close = all(a >= b - _INT8_MAY_COST - 1e-9 for a, b in zip(rounded, exact, strict=True))
            self.int8 = wanted == "int8" or (close and self._beats_baselines(rounded[0]))
            self.dev = dev if self.int8 else self.dev
            both = f"Dev's P@1 is {rounded[0]:.1%} in int8 and {exact[0]:.1%} in fp32. "
            form = "int8" if self.int8 else "fp32"
            self.notes.append(f"{both * self.can_tell}Questions are encoded in {form}.")
        if not self.int8:
            copy_network(source, target, int8=False)

    def try_reranker(self, depth: int) -> None:
        """Keeps the reranker if it meets the rule of `best_of`, like any other part."""
        helps = False
        if self.can_tell:
            with open_reranker(self.folder, bool(self.made.later)) as judge:
                assert judge
                rerank = remembering(judge, self.made.bank.texts)
                trial, gain = self.dev.reranked(self.kept, rerank, depth)
            self.trials.append(trial)
            helps = gain > 1 and self._beats_baselines(trial.merit[0])
        if helps:
            self.kept = trial
            self.notes.append(
                f"The reranker makes dev's right answers likelier, with a P@1 of "
                f"{trial.merit[0]:.1%}, and is kept."
            )
        else:
            shutil.rmtree(self.folder / "reranker")
            self.notes.append("Dev does not show that the reranker helps, so it is left out.")

    def _beats_baselines(self, p_at_1: float) -> bool:
        return p_at_1 >= min(self.kept.merit[0], max(t.merit[0] for t in self.baselines.values()))

    def _dev(self, name: str, encoder: str | Path, starts: bool = False) -> Dev:
        lists = [
            listed
            for known, asked in self.sittings
            for listed in (
                known[name].by_starts() if starts or not self.made.later else known[name]
            ).shortlists(self.made.queries(asked, encoder))
        ]
        return Dev(name, self.asked, lists, self.made.floors[name])
