"""A run that scores pairs of texts. Only what predicts loads torch."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lineage.kinds.run import Answer, Examined, Opened, Outcome, Run, Scores
from pipeline.compute.params import DeviceName
from pipeline.core.formats import read_json
from pipeline.core.progress import progress, say
from pipeline.core.tables import read_about, read_table
from pipeline.learning import bootstrap
from pipeline.learning.bootstrap import Scored
from pipeline.learning.caveats import caveats
from pipeline.learning.clusters import clusters
from pipeline.learning.cuts import Graded
from pipeline.learning.predictions import read_predictions
from pipeline.learning.scores import score
from pipeline.learning.seeds import mean_scores
from pipeline.readers.table.params import Layout

if TYPE_CHECKING:
    from pipeline.serving.predictor import Bundle, Predictor


class PairRun(Run):
    TITLE, SECTION, EXPORT, TRAINING, SCORING = "run", "runs", "export", "train", "evaluate"
    READERS = ("srl", "evaluate")
    SCORES = ("accuracy", "macro_f1", "weighted_f1", "auc", "map")
    # Macro F1 and MAP rest on a few hundred right answers, and move the most.
    TOLERANCES = dict.fromkeys(SCORES, 0.015) | {"macro_f1": 0.03, "map": 0.03}
    PREDICTIONS = "predictions", ["seed", "predicted", "probabilities", "stage"]
    FLIP_COLUMNS = {key: key for key in ("left", "right", "label")} | {
        "before": "old",
        "now": "new",
    }
    USE = "predict {} FILE"
    REFUSAL = "{} is no FAQ. It scores pairs: use `pairflow predict`."

    @cached_property
    def bundle(self) -> "Bundle":
        from lineage.kinds.bundles import bundle_of
        from pipeline.serving.folder import read_folder

        if self.exported:
            return read_folder(Path(self.name))
        bundle = bundle_of(self.recorded, self.name, lambda: self.outcomes("test"))
        self.warn_if_stale()
        return bundle

    @cached_property
    def _config(self) -> dict[str, Any]:
        return dict(read_json(self.bundle.model / "config.json"))

    @cached_property
    def _classes(self) -> list[str]:
        return list(read_about(self.input("data/pairs/"), "pairs")["classes"])

    @property
    def threshold(self) -> float | None:
        return self.bundle.threshold

    @contextmanager
    def predictor(
        self, seed: int | None = None, device: DeviceName = "auto", cut: float | None = None
    ) -> Iterator["Predictor"]:
        from pipeline.serving.predictor import open_predictor

        changes = {} if cut is None else {"threshold": cut}
        with open_predictor(self.bundle.model_copy(update=changes), seed, device) as predictor:
            yield predictor

    @contextmanager
    def open(
        self,
        seed: int | None = None,
        device: DeviceName = "auto",
        index: str | None = None,
        threads: int = 1,
    ) -> Iterator[Opened]:
        with self.predictor(seed, device) as model:
            pair = (" ".join(model.saved.vocabulary.words[1:4]),) * 2
            yield Opened(lambda: model.saved.classes, self.threshold, lambda: model([pair]), model)

    def write(self, folder: Path, cut: float | None) -> None:
        from pipeline.serving.folder import write_folder

        with chdir(self.recorded.root):
            write_folder(self.bundle.model_copy(update={"threshold": cut}), folder)

    def in_int8(self, scratch: Path) -> Run:
        return _Quantised(self, scratch)

    def metrics(self) -> Scores:
        means = super().metrics()
        return dict(means.get("seeds", {}).get(str(self._config["seeds"][0]), means))

    def describe(self) -> list[str]:
        from pipeline.stages.report.pages import as_markdown

        config, trained = self._config, self.recorded.receipt(self.training)
        classes = ", ".join(f"{n} {as_markdown(name)}" for n, name in enumerate(config["classes"]))
        seeds, mean = config["seeds"], super().metrics()["test"]["accuracy"]
        return [
            f"A `{config['model']}` text matching model, trained by pairflow on "
            f"{trained['rows']['out']:,} pairs of `{self.published()['dataset']}`. "
            f"Its classes: {classes}.",
            "The table is of the likeliest class. A cut is on the last class's probability.",
            *[
                f"The scores are those of seed {seeds[0]}, which answers by default. Over the "
                f"seeds {seeds}, the run's mean test accuracy is {mean:.4f}."
            ][: len(seeds) - 1],
            f"Language: {config['segmentation']['language']}. It reads {config['limits']['left']} "
            f"tokens of the left text and {config['limits']['right']} of the right.",
            *(f"It also learnt from the scores of `{t}`." for t in [trained.get("teacher")] if t),
            "Its vocabulary lists the words of its dataset. Treat it as you treat that data.",
        ]

    def published(self) -> dict[str, Any]:
        trained = self.recorded.receipt(self.training)
        params = trained["params"][f"runs.{self.name}"]
        about = {key: params[key] for key in ("dataset", "model", "teacher") if params.get(key)}
        return about | training_facts(trained)

    def statistics(self) -> Scores:
        metrics = super().metrics()
        drawn = {s: values for s, values in self._draws.scores.items() if s in metrics["test"]}
        ends = {s: [round(end, 5) for end in bootstrap.interval(drawn[s])] for s in drawn}
        seeds = [scores["test"] for scores in metrics.get("seeds", {}).values()]
        spread = {s: float(np.std([seed[s] for seed in seeds], ddof=1)) for s in drawn if seeds}
        return {"intervals": ends, **({"spread": spread} if seeds else {}), "p": {}}

    def p_against(self, rival: Run) -> float | None:
        if not isinstance(rival, PairRun) or not np.array_equal(
            self._test.units, rival._test.units
        ):
            return None
        deciding = self._test.deciding
        name = deciding if deciding in super().metrics()["dev"] else "accuracy"
        return round(bootstrap.compare(self._draws, rival._draws, name).p, 4)

    @cached_property
    def _test(self) -> Scored:
        return read_predictions(self.input(f"runs/{self.name}/predictions")).scored

    @cached_property
    def _draws(self) -> bootstrap.Draws:
        return bootstrap.resample(self._test)

    def examine(self, file: Path, layout: Layout, seed: int | None, device: DeviceName) -> Examined:
        """Scores the file as metrics.json has a split: as the mean over the seeds."""
        from pipeline.learning.matcher.store import SavedRun
        from pipeline.readers.table.classes import class_numbers
        from pipeline.readers.table.sheet import read_sheet

        saved, by_seed = SavedRun.load(self.bundle.model), []
        sheet = read_sheet(file, layout, task=saved.task, split="test")
        labels = np.array(class_numbers(sheet, saved.classes, layout.classes))
        pairs = [(record.left, record.right) for record in sheet.records]
        for chosen in progress(saved.seeds if seed is None else [seed], "seeds"):
            with self.predictor(chosen, device) as predictor:
                by_seed.append(predictor(pairs))
        (left, right), positive = zip(*pairs, strict=True), labels == len(saved.classes) - 1
        groups = np.array(left, dtype=object) if saved.task == "qa" else None
        units = clusters(left, right, positive) if groups is None else None
        scored = Scored(labels, groups, np.stack(by_seed), units)
        seen = self._learnt() if self.is_scored else ()
        return Examined(
            _scores(scored) | {"intervals": bootstrap.intervals(scored)},
            Graded(positive, by_seed[0][:, -1]),
            sheet.describe(),
            caveats(scored, saved.classes, where="The file"),
            sum(frozenset(pair) in seen for pair in pairs),
        )

    def graded(self, split: str, seed: int | None = None) -> Graded:
        seeds = [] if seed is None else self._config["seeds"]
        rows = self._scored(self.outcomes(split, every_seed=True))
        chances = rows.probabilities[seeds.index(seed) if seed in seeds else 0, :, -1]
        return Graded(rows.labels == len(self._classes) - 1, chances)

    def outcomes(self, split: str, every_seed: bool = False) -> list[Outcome]:
        stored = read_predictions(self.input(f"runs/{self.name}/predictions"), split)
        rows = read_table(self.input("data/pairs/"), "pairs").take(stored.rows).to_pylist()
        scored, seen, outcomes = stored.scored, Counter[tuple[str, str]](), []
        for n, (row, unit) in enumerate(zip(rows, scored.units.tolist(), strict=True)):
            seen[pair := (row["left"], row["right"])] += 1
            source = {"row": int(stored.rows[n]), "left": pair[0], "right": pair[1]}
            source |= {"file": row["source_file"], "line": row["source_line"]}
            source |= {"cluster" if scored.groups is None else "group": unit}
            unanswered = Outcome((*pair, seen[pair]), (row["label"],), 0, 0, source)
            outcomes.append(
                _answered(unanswered, scored.probabilities[: None if every_seed else 1, n])
            )
        return outcomes

    def score(self, rows: Sequence[Outcome]) -> Scores:
        return _scores(self._scored(rows))

    def deciding(self) -> str:
        path = f"runs/{self.name}/predictions.parquet"
        file = self.recorded.snapshot.version(path, self.recorded.hash_of(path))
        return read_predictions(file).scored.deciding if file else super().deciding()

    def lead(self, ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> tuple[str, float]:
        first, second = self._scored(ours), self._scored(theirs)
        return first.deciding, bootstrap.lead(first, second, first.deciding)[1]

    def retaken(self, rows: Sequence[Outcome]) -> list[Outcome]:
        """Answers the rows that it was not trained on, from its record where it can."""
        seen = self._learnt()
        rows = [row for row in rows if frozenset(row.key[:2]) not in seen]
        answered = super().retaken(rows)
        done = {row.key for row in answered}
        return answered + self._asked([row for row in rows if row.key not in done])

    def successors(self, old: "PairRun") -> Mapping[Answer, Answer] | None:
        return {} if len(old._classes) == len(self._classes) else None

    def objection(self, old: "PairRun") -> str | None:
        had, has = old._classes, self._classes
        return None if had == has else f"the classes were {had}, and are now {has}"

    def name_of(self, answer: Answer) -> str:
        return dict[Answer, str](enumerate(self._classes)).get(answer, str(answer))

    def _asked(self, rows: Sequence[Outcome]) -> list[Outcome]:
        if not rows:
            return []
        with self.predictor() as predictor, warnings.catch_warnings(action="ignore"):
            return [*map(_answered, rows, predictor([row.key[:2] for row in rows])[:, None])]

    def _learnt(self) -> set[frozenset[str]]:
        """The training pairs, either way round."""
        table = read_table(self.input("data/pairs/"), "pairs", ["split", "left", "right"])
        rows = zip(*table.to_pydict().values(), strict=True)
        return {frozenset(pair) for split, *pair in rows if split == "train"}

    def _scored(self, rows: Sequence[Outcome]) -> Scored:
        certain = np.eye(len(self._classes))[:, None]
        chances = [certain[int(row.given)] if row.chances is None else row.chances for row in rows]
        groups, units = (
            np.array([row.source[key] for row in rows]) if key in rows[0].source else None
            for key in ("group", "cluster")
        )
        return Scored(np.array([r.expected[0] for r in rows]), groups, np.stack(chances, 1), units)


class _Quantised(PairRun):
    """A run's cross-encoder in int8, scored anew, since rounding changes some answers."""

    def __init__(self, run: PairRun, scratch: Path) -> None:
        import torch

        from pipeline.learning.matcher.store import SavedRun
        from pipeline.serving.int8 import write_int8
        from pipeline.serving.predictor import int8_file

        super().__init__(run.name, run.recorded)
        saved = SavedRun.load(folder := run.bundle.model)
        for seed in saved.seeds:
            write_int8(
                saved.load_model(folder, seed, torch.device("cpu")), int8_file(scratch, seed)
            )
        self.bundle = run.bundle.model_copy(update={"int8": scratch, "scoring_precision": "fp32"})
        self._outcomes = {}
        for split in ("dev", "test"):
            self._outcomes[split] = after = self._asked(before := run.outcomes(split))
            old, new = (self.score(rows)["accuracy"] for rows in (before, after))
            say(f"{split} accuracy: {new:.4f} in int8, against the run's {old:.4f}")

    def outcomes(self, split: str, every_seed: bool = False) -> list[Outcome]:
        return self._outcomes[split]

    def metrics(self) -> Scores:
        return {split: self.score(rows) for split, rows in self._outcomes.items()}

    def describe(self) -> list[str]:
        return [*super().describe(), "The table was measured in int8, in which it answers."]


def training_facts(receipt: dict[str, Any]) -> dict[str, Any]:
    """Gives what results/ says of one stage's training."""
    device, threads = receipt["device_name"], receipt["machine"]["threads"]
    return {
        "seeds": receipt["seeds"],
        "hardware": f"{device}, {receipt['precision']}, CPU threads: {threads}",
        "train_s": receipt["duration_s"],
        **({"epochs": receipt["epochs"]} if "epochs" in receipt else {}),
    }


def _answered(row: Outcome, chances: np.ndarray) -> Outcome:
    given, confidence = int(chances[0].argmax()), float(chances[0].max())
    return row._replace(given=given, confidence=confidence, chances=chances)


def _scores(rows: Scored) -> Scores:
    return dict(
        mean_scores([score(rows.labels, chances, rows.groups) for chances in rows.probabilities])
    )
