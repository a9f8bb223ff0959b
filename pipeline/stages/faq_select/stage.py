import shutil
from pathlib import Path

from pipeline.core.formats import stamped, write_json
from pipeline.core.job import Job
from pipeline.core.params import NONE
from pipeline.core.progress import say
from pipeline.core.tables import SPLITS
from pipeline.features.faq.encoder import copy_network
from pipeline.features.faq.params import FEWEST_DEV_QUESTIONS, SelectParams
from pipeline.features.faq.ranking import HYBRID
from pipeline.learning.faq.knowledge import KNOWN_TO, Materials
from pipeline.serving.faq.reranker import open_reranker, remembering, write_reranker
from pipeline.serving.faq.store import Config, write_model
from pipeline.stages.faq_select.trials import Dev, best_of

_INT8_MAY_COST = 0.005


def run(job: Job) -> None:
    params = job.params(SelectParams, f"faqs.{job.key}.select")
    dataset = job.params(str, f"faqs.{job.key}.dataset")
    made, folder = Materials(job.key, dataset), Path("runs", job.key, "model")
    choice = _Choice(made, folder)
    choice.choose_precision(params.precision)
    if params.rerank.name or params.rerank.path != NONE:
        job.note(pretrained=write_reranker(params.rerank, folder / "reranker", choice.int8))
        choice.try_reranker(params.rerank.depth)

    kept = choice.kept
    known = made.knowledge(kept.encoder, SPLITS, kept.mix.uses_heads)
    sources = job.params(str, f"datasets.{dataset}.ingest.path")
    answers = [
        entry._replace(file=entry.file if sources == NONE else f"{sources}/{entry.file}")
        for entry in made.bank.answers
    ]
    write_model(folder, Config(mix=kept.mix, segmentation=made.segmentation), answers, known)
    selection = {
        "encoder": kept.encoder,
        "weights": kept.mix.weights,
        "precision": "int8" if choice.int8 else "fp32",
        "too_small": made.bank.too_small,
        "notes": choice.notes,
        "trials": [
            {"name": trial.name, **trial.scores, "loss": trial.loss, "kept": trial is kept}
            for trial in choice.trials
        ],
    }
    baselines = {name: trial.mix.model_dump() for name, trial in choice.baselines.items()}
    content = {"selection": selection, "baselines": baselines}
    write_json(made.folder / "selection.json", stamped("faq_selection", content))
    say("\n".join(f"{job.key}: {note}" for note in choice.notes))
    job.count_rows(len(made.bank.texts), len(made.bank.texts))


class _Choice:
    def __init__(self, made: Materials, folder: Path) -> None:
        self.made, self.folder, self.int8 = made, folder, False
        self.asked = made.questions(["dev"])
        self.known = {name: made.knowledge(name, KNOWN_TO["dev"]) for name in made.encoders}
        devs = {name: self._dev(name, name) for name in made.encoders}
        self.baselines = devs["untrained"].baselines(made.heads_apply)
        self.trials = list(self.baselines.values())
        if made.bank.too_small:
            self.kept = devs["untrained"].score(HYBRID)
            self.trials.append(self.kept)
            self.notes = [
                f"This FAQ is too small to tell what helps: dev has {len(self.asked)} of the "
                f"{FEWEST_DEV_QUESTIONS} questions that it takes. It uses the untrained hybrid, "
                "which is the encoder as it came, joined with BM25."
            ]
        else:
            worded = {
                answer for question in made.questions(["train"]) for answer in question.answers
            }
            share = sum(not worded.isdisjoint(q.answers) for q in self.asked) / len(self.asked)
            fitted = [
                trial for dev in devs.values() for trial in dev.trials(made.heads_apply, share)
            ]
            self.kept = best_of(fitted, self.trials, len(self.asked))
            self.trials += fitted
            self.notes = [f"Of {len(self.trials)} trials on dev, it keeps: {self.kept.name}."]
        self.dev = devs[self.kept.encoder]

    def choose_precision(self, wanted: str) -> None:
        """Writes the encoder. The index keeps its fp32 vectors either way."""
        source, target = self.made.folder / self.kept.encoder, self.folder / "encoder"
        if wanted == "int8" or (wanted == "auto" and not self.made.bank.too_small):
            copy_network(source, target, int8=True)
            dev = self._dev(self.kept.encoder, target)
            rounded, exact = dev.score(self.kept.mix).merit, self.kept.merit
            close = all(a >= b - _INT8_MAY_COST - 1e-9 for a, b in zip(rounded, exact, strict=True))
            self.int8 = wanted == "int8" or (close and self._beats_baselines(rounded[0]))
            self.dev = dev if self.int8 else self.dev
            self.notes.append(
                f"Dev's P@1 is {rounded[0]:.1%} in int8 and {exact[0]:.1%} in fp32. Questions are "
                f"encoded in {'int8' if self.int8 else 'fp32'}."
            )
        if not self.int8:
            copy_network(source, target, int8=False)

    def try_reranker(self, depth: int) -> None:
        """Keeps the reranker if it meets the rule of `best_of`, like any other part."""
        helps = False
        if not self.made.bank.too_small:
            with open_reranker(self.folder / "reranker") as judge:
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
        return all(p_at_1 >= trial.merit[0] for trial in self.baselines.values())

    def _dev(self, name: str, encoder: str | Path) -> Dev:
        return Dev(name, self.asked, self.known[name].shortlists(self.made.queries("dev", encoder)))
