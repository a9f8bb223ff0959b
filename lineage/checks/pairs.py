"""The evidence of a run that scores pairs. Only the model's sample loads torch."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lineage.checks.evidence import Evidence, compared, sample
from lineage.checks.finding import Finding
from pipeline.core.formats import read_json
from pipeline.core.tables import kind_of, read_about, read_table
from pipeline.features.tokens.words import as_characters
from pipeline.learning.curves import read_curves
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.predictions import metrics_of
from pipeline.stages.evaluate.judge import SPLITS, Judge

_ROWS_RERUN = 500
_FP32_GAP, _HALF_GAP = 0.005, 0.05
"""How far rounding may move a probability. Half precision rounds by the batch and the hardware."""
_OFF_ON_A_GPU = 0.02
"""The share of rows that may differ by more, as where rounding decides an early exit."""


class PairEvidence(Evidence):
    def rows_and_scores(self) -> Iterator[Finding]:
        table, config = self._predictions, read_json(self._output("model") / "config.json")
        trained = self.recorded.receipt(self.run.training)
        about = {key: self._settings[key] for key in ("dataset", "model")}
        about["classes"] = self._judge.classes
        stated = read_about(self._output("predictions"), "predictions")
        yield from compared("rows", self.predictions_path, stated, about)
        expected = about | {"seeds": self._settings["seeds"], "options": trained["options"]}
        shared = [key for key in expected if key in config]
        stated, expected = ({key: values[key] for key in shared} for values in (config, expected))
        yield from compared("model", f"runs/{self.run.name}/model", stated, expected)

        parts = [
            pa.table(columns | {"seed": [seed] * len(columns["row"])})
            for seed in self._settings["seeds"]
            for columns in self._judge.columns.values()
        ]
        rows = pa.concat_tables(parts)
        for name in (name for name in rows.column_names if name in table.column_names):
            if table[name].to_pylist() != rows[name].to_pylist():
                yield Finding("rows", self.predictions_path, f"its `{name}` is not the dataset's")
        chances = self._probabilities
        if (chances.argmax(1) != table["predicted"].to_numpy()).any() or not (
            np.allclose(chances.sum(1), 1) and chances.min() >= 0
        ):
            yield Finding("rows", self.predictions_path, "its probabilities do not fit its answers")
        metrics = self.recorded.scores(self.run.name)
        yield from compared("scores", self.metrics_path, metrics, metrics_of(table))

    def derived_facts(self) -> Iterator[Finding]:
        params, table = RunParams(**self._settings), self._predictions
        if absent := sorted({"cluster", "baseline"} - {*table.column_names}):
            yield Finding("rows", self.predictions_path, f"it lacks `{absent[0]}`")
        first = table.filter((pc.field("seed") == params.seeds[0]) & (pc.field("split") == "test"))
        plotted = pyarrow.csv.read_csv(self._output("confusion"))
        if not plotted.equals(first.select(["label", "predicted"])):
            yield Finding("scores", f"runs/{self.run.name}/confusion.csv", "it is of other answers")

        curves, dataset = self._output("curves"), self._judge.dataset
        sizes = {split: len(dataset.rows(split)) for split in ("train", *SPLITS)}
        epochs, sign = {}, -1 if params.select_by == "loss" else 1
        for seed in params.seeds:
            curve = read_curves(curves / f"seed-{seed}")[f"dev_{params.select_by}"]
            best = max(curve, key=lambda point: sign * point[1])[0]
            epochs[str(seed)] = {"best": int(best), "run": len(curve)}
        trained: dict[str, Any] = {
            "seeds": params.seeds,
            "epochs": epochs,
            "teacher": params.teacher,
        }
        scored: dict[str, Any] = {
            "seeds": params.seeds,
            "caveats": self._judge.caveats(table, params, curves),
        }
        for stage, expected, rows in (
            (self.run.training, trained, sizes["train"]),
            (self.run.scoring, scored, sizes["dev"] + sizes["test"]),
        ):
            receipt = self.recorded.receipt(stage)
            given = RunParams(**receipt["params"][section := f"runs.{self.run.name}"])
            expected["settings"] = {section: given.model_dump(mode="json")}
            stated = {key: receipt.get(key) for key in expected}
            stated["rows"] = receipt["rows"]["out"] - receipt.get("mined_rows", 0)
            yield from compared(
                "receipt", f"receipts/{stage}.json", stated, expected | {"rows": rows}
            )

    def model_answers(self) -> Iterator[Finding]:
        """Uses the stored tokens, roles and WordNet matrices, as the scoring stage did."""
        import torch

        from pipeline.learning.matcher.predict import predict
        from pipeline.learning.matcher.store import SavedRun

        saved, cpu = SavedRun.load(folder := self._output("model")), torch.device("cpu")
        drawn = np.array(sample(range(len(self._predictions)), _ROWS_RERUN))
        chosen = self._predictions.take(drawn)
        examples = saved.examples(self._rows(chosen["row"], saved.characters), folder, cpu)
        scored = self.recorded.receipt(self.run.scoring)
        gap, off = _FP32_GAP if scored["precision"] == "fp32" else _HALF_GAP, 0
        for seed in saved.seeds:
            if len(places := np.flatnonzero(chosen["seed"].to_numpy() == seed)):
                again = predict(saved.load_model(folder, seed, cpu), examples, places)
                stated = self._probabilities[drawn[places]]
                alike = (np.abs(again.probabilities - stated) <= gap).all(1)
                exits = [None] * len(places) if again.stage is None else again.stage.tolist()
                off += int(
                    (~alike | (np.array(chosen["stage"].take(places).to_pylist()) != exits)).sum()
                )
        exact = (scored["device"], scored["precision"]) == ("cpu", "fp32")
        if off > (0 if exact else _OFF_ON_A_GPU * len(drawn)):
            cause = f"the stored model gives other answers to {off} of {len(drawn)} sampled rows"
            yield Finding("model", self.predictions_path, cause)

    def _rows(self, rows: pa.ChunkedArray, characters: bool) -> Dataset:
        """Reads the features of these rows alone."""
        inputs = self.recorded.record(self.run.name).inputs
        files = (self.recorded.path(p, md5) for p, md5 in inputs.items() if p.endswith(".parquet"))
        by_kind, pairs = (
            {kind_of(file): file for file in files},
            self._judge.dataset.pairs.take(rows),
        )
        texts = pa.array({*pairs["left"].to_pylist(), *pairs["right"].to_pylist()})

        def by_text(kind: str, column: str) -> dict[str, Any]:
            table = read_table(by_kind[kind], kind).filter(pc.field("text").isin(texts))
            return dict(zip(table["text"].to_pylist(), table[column].to_pylist(), strict=True))

        words = by_text("tokens", "words")
        if characters:
            words = {text: as_characters(row) for text, row in words.items()}
        frames, similarity = by_text("roles", "tags") if "roles" in by_kind else None, None
        if "similarity" in by_kind:
            matrices = read_table(by_kind["similarity"], "similarity")["matrix"].take(rows)
            similarity = matrices.combine_chunks().flatten().to_numpy()
        return Dataset(pairs, self._judge.dataset.about, words, frames, similarity)

    def _output(self, name: str) -> Path:
        return self.run.input(f"runs/{self.run.name}/{name}")

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return dict(self.recorded.receipt(self.run.scoring)["settings"][f"runs.{self.run.name}"])

    @cached_property
    def _predictions(self) -> pa.Table:
        return read_table(self._output("predictions"), "predictions")

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return np.array(self._predictions["probabilities"].to_pylist())

    @cached_property
    def _judge(self) -> Judge:
        path = self.run.input("data/pairs/")
        return Judge(Dataset(read_table(path, "pairs"), read_about(path, "pairs"), {}))
