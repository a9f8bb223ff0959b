"""The evidence of a FAQ's run.

The shipped model knows every question, so a sample is asked as the scores were made: of its encoder
and its ranker, with an index that is fitted anew without the held-out questions.
"""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from lineage.checks.evidence import Evidence, compared, sample
from lineage.checks.finding import Finding
from lineage.kinds.faq import FaqRun
from pipeline.core.machine import processor
from pipeline.core.params import NONE
from pipeline.core.tables import read_about, read_table
from pipeline.features.faq.bank import read_built_bank
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.migration import read_outcomes, read_predictions
from pipeline.features.faq.params import TRAFFIC, DeclineParams
from pipeline.learning.differences import differences
from pipeline.learning.faq.calibration import calibrate
from pipeline.learning.faq.encoded import EncodedFaq, read_faq
from pipeline.learning.faq.scoring import score
from pipeline.learning.rescoring import rescored
from pipeline.serving.faq.reranker import remembering_reranker
from pipeline.serving.faq.store import ModelConfig, read_config
from pipeline.stages.faq_select.examiner import Examiner

_QUESTIONS_PER_FOLD = 200
_FITTED_GAP = 0.001
"""How far another version of the optimiser may move a fitted figure."""
_OFF_HERE, _OFF_ELSEWHERE = 0.02, 0.1
"""The share of ranks that may differ. Threads move a fit, and int8 rounds by the processor."""


class FaqEvidence(Evidence):
    run: FaqRun

    def rows_and_scores(self) -> Iterator[Finding]:
        questions = read_table(self.run.input("data/pairs/"), "pairs", ["left"])["left"].to_pylist()
        for row in self._predictions.to_pylist():
            if row["row"] >= 0 and questions[row["row"]] != row["question"]:
                cause = f"its row {row['row']} is not the dataset's"
                yield Finding("rows", self.predictions_path, cause)
                break
        stated, expected = rescored(self.recorded.scores(self.run.name), self._predictions)
        yield from compared("scores", self.metrics_path, stated, expected)

    def derived_facts(self) -> Iterator[Finding]:
        (outcomes, about), receipt = self._outcomes, self.recorded.receipt(self.run.scoring)
        dataset, section = self.run.dataset, f"faqs.{self.run.name}.decline"
        decline = DeclineParams(**receipt["params"][section])
        calibration = Calibration.read(
            self.run.input(path := f"runs/{self.run.name}/calibration.json")
        )
        fitted = calibrate(outcomes.to_pylist(), about, decline)
        metrics, predictions, caveats = score(outcomes, about, calibration, dataset, decline)
        caveats += read_about(self.run.input("data/pairs/"), "pairs").get("caveats", [])
        facts = {"caveats": caveats, "settings": {section: decline.model_dump(mode="json")}}
        told = {key: receipt.get(key) for key in facts} | {"rows": receipt["rows"]["out"]}
        for kind, artifact, stated, expected in (
            ("scores", path, calibration.model_dump(), fitted.model_dump()),
            ("scores", self.metrics_path, self.recorded.scores(self.run.name), metrics),
            (
                "receipt",
                f"receipts/{self.run.scoring}.json",
                told,
                facts | {"rows": len(predictions)},
            ),
        ):
            yield from compared(kind, artifact, stated, expected, _FITTED_GAP)
        for column in differences(
            self._predictions.to_pydict(), predictions.to_pydict(), gap=_FITTED_GAP
        ):
            cause = f"its `{column.path[0]}` is not what the outcomes give"  # and quotes no text
            yield Finding("rows", self.predictions_path, cause)

    def model_answers(self) -> Iterator[Finding]:
        (outcomes, about), model = self._outcomes, self.run.folder.resolve()
        [stage] = self.recorded.snapshot.makers(
            path := f"data/faq/{self.run.name}/outcomes.parquet"
        )
        rows, config = outcomes.to_pylist(), read_config(model)
        here = self.recorded.receipt(stage)["machine"]["processor"] == processor()
        with self._encoded(stage, config) as faq:
            stated = [(r["split"], r["question"], r["expected_id"]) for r in rows if r["signals"]]
            if stated != _held_out(faq) or len(rows) != len(stated) + len(faq.folds.looked_up()):
                yield Finding("rows", path, "its questions are not the dataset's held-out ones")
                return
            in_order = iter(rows)
            folds = [
                (f, {n: next(in_order) for n in f.asked})
                for f in faq.folds.for_scoring()
                if f.asked
            ]
            pairs: list[tuple[Any, Any]] = []
            with remembering_reranker(model, config.parts, faq.bank.texts) as reranker:
                examiner = Examiner(faq, model, about, reranker)
                for fold, fared in (*sample(folds[:-1], 1), *folds[-1:]):  # the last is test
                    asked = sample(fold.asked, _QUESTIONS_PER_FOLD)
                    again = examiner(fold._replace(asked=asked))
                    pairs += zip(map(fared.get, asked), again, strict=True)
        off = sum(not _ranked_alike(*pair, here) for pair in pairs)
        if off > (_OFF_HERE if here else _OFF_ELSEWHERE) * len(pairs):
            cause = (
                f"the stored model gives other answers to {off} of {len(pairs)} sampled questions"
            )
            yield Finding("model", path, cause)

    @contextmanager
    def _encoded(self, stage: str, config: ModelConfig) -> Iterator[EncodedFaq]:
        """Enters a scratch folder with the stage's recorded inputs, and reads them as it did."""
        recorded, dataset = self.recorded, self.run.dataset
        (vectors := recorded.root / ".pairflow/vectors").mkdir(parents=True, exist_ok=True)
        deps = recorded.snapshot.records[stage].deps
        links = {
            p: recorded.path(p, md5)
            for p, md5 in deps.items()
            if p.startswith("data/") and recorded.snapshot.makers(p)
        }
        given = recorded.receipt(stage)["params"][f"faqs.{self.run.name}.unanswerable"]
        with TemporaryDirectory() as scratch:
            for name, target in (links | {".pairflow/vectors": vectors}).items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).symlink_to(target.resolve())
            examples = {}
            for split in ("dev", "test"):
                if (name := given.get(split)) in deps and name != NONE:
                    (copy := Path(scratch, split, Path(name).name)).parent.mkdir()
                    copy.write_bytes(recorded.source(name, deps[name]))
                    examples[split] = str(copy)
            with chdir(scratch):
                settings = config.segmentation, examples, config.ranker.weights
                yield read_faq(self.run.name, dataset, read_built_bank(dataset), *settings)

    @cached_property
    def _predictions(self) -> pa.Table:
        return read_predictions(self.run.input(self.predictions_path))

    @cached_property
    def _outcomes(self) -> tuple[pa.Table, dict[str, Any]]:
        return read_outcomes(self.run.input(f"data/faq/{self.run.name}/outcomes"))


def _held_out(faq: EncodedFaq) -> list[tuple[str, str, str | None]]:
    """Lists the split, text and first right answer of each question that the folds ask."""
    asked = ((f.split, faq.questions[n]) for f in faq.folds.for_scoring() for n in f.asked)
    ids = [entry.id for entry in faq.bank.answers]
    return [
        (TRAFFIC if q.split == TRAFFIC else split, q.text, ids[q.answers[0]] if q.answers else None)
        for split, q in asked
    ]


def _ranked_alike(stated: dict[str, Any], again: dict[str, Any], here: bool) -> bool:
    """Compares who came first; and on the same processor, the model's own rank up to ten."""
    firsts = all((stated[k] == 1) == (again[k] == 1) for k in again if k.startswith("rank"))
    return firsts and (
        not here or len({min(row["rank"] or 11, 11) for row in (stated, again)}) == 1
    )
