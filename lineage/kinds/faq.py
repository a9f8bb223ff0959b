"""A run that finds the stored answer to a question."""

import os
import re
import shutil
import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

import numpy as np

from lineage.kinds.run import MOST_REPLACED, Answer, Examined, Opened, Outcome, Run, Scores
from pipeline.compute.params import DeviceName
from pipeline.core.errors import UserError
from pipeline.core.progress import progress
from pipeline.features.faq import migration
from pipeline.features.faq.bank import Bank, read_bank
from pipeline.features.faq.confidence import DEFAULT_THRESHOLD, Calibration
from pipeline.features.faq.params import TRAFFIC, DeclineParams
from pipeline.learning.bootstrap import FAQ_TITLES, STORED, exchange_p
from pipeline.learning.caveats import too_small
from pipeline.learning.cuts import Graded
from pipeline.readers.ids import Finder
from pipeline.readers.spelling import wording
from pipeline.readers.table.params import Layout
from pipeline.serving.manifest import read_manifest, write_manifest

if TYPE_CHECKING:
    from pipeline.learning.faq.calibration import CalibrationData
    from pipeline.serving.faq.asker import Asker, IndexPlace

INDEXES = ".pairflow/indexes"
"""Has a file for each index that this project has used on a search server."""
_CALIBRATION = "calibration.json"
_NOT_MEASURED = "Its scores are of the FAQ's own questions. Those of its users are harder."
_ERROR_VALUE = re.compile(r"#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|VALUE|SPILL|CALC|ERROR)!)")


class FaqRun(Run):
    TITLE, SECTION, EXPORT = "FAQ", "faqs", "faq_export"
    TRAINING, SCORING, KEPT_CUT = "faq_select", "faq_evaluate", "decline"
    READERS = ("faq_select", "faq_evaluate")
    SCORES, TOLERANCES = tuple(FAQ_TITLES), {"p_at_1": 0.015, "mrr": 0.015}
    LOWEST_CUT = DEFAULT_THRESHOLD
    HELD_OUT, DECIDING = ((TRAFFIC,), ("dev", "test")), (TRAFFIC, "dev")
    LEAST = 0.25  # among many answers, the commonest is right too seldom to be a test
    PREDICTIONS = (
        "faq_predictions",
        ["answer", "answer_file", "answer_line", "rank", "confidence", "confident"],
    )
    FLIP_COLUMNS = {"question": "left", "right answer": "label", "before": "old", "now": "new"}
    USE = 'ask {} "a question"'
    REFUSAL = "{} is a FAQ, which scores no pairs. Use `pairflow ask`."

    @cached_property
    def _stored(self) -> tuple[Path, Path]:
        """Finds the model's folder and its calibration, as they were scored."""
        if self.exported:
            read_manifest(Path(self.name), self.EXPORT)
            return Path(self.name, "model"), Path(self.name, _CALIBRATION)
        recorded, paths = self.recorded, [f"runs/{self.name}/{p}" for p in ("model", _CALIBRATION)]
        if not (self.is_scored or all((recorded.root / path).exists() for path in paths)):
            raise UserError(f"{self.name} is not built yet. Run `dvc repro`, or `dvc pull`.")
        self.warn_if_stale()
        calibration = self.input(paths[1]) if self.is_scored else recorded.path(paths[1])
        return recorded.path(paths[0]), calibration

    @cached_property
    def folder(self) -> Path:
        """The model's folder, in today's format."""
        return migration.current_model(self._stored[0], self._scratch)

    def _scratch(self) -> Path:
        """Makes a folder that lasts as long as this object."""
        weakref.finalize(self, shutil.rmtree, folder := mkdtemp(prefix="pairflow-"), True)
        return Path(folder)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.read(self._stored[1])

    @property
    def threshold(self) -> float:
        return self.calibration.threshold

    @contextmanager
    def asker(self, index: str | None = None, threads: int = 1) -> Iterator["Asker"]:
        """Opens the model, with its index where `index` or else PAIRFLOW_FAQ_INDEX says."""
        from pipeline.serving.faq.asker import open_asker

        place = index or os.environ.get("PAIRFLOW_FAQ_INDEX") or "local"
        if place not in ("local", "server"):
            raise UserError(f"A FAQ's index is `local` or `server`, not {place!r}.")
        location: IndexPlace = "server" if place == "server" else "local"
        with open_asker(self.folder, self.calibration, location, threads) as asker:
            if asker.index_name and not self.exported:
                (noted := self.recorded.root / INDEXES).mkdir(parents=True, exist_ok=True)
                (noted / asker.index_name).touch()
            yield asker

    @contextmanager
    def open(
        self,
        seed: int | None = None,
        device: DeviceName = "auto",
        index: str | None = None,
        threads: int = 1,
    ) -> Iterator[Opened]:
        with self.asker(index, threads) as asker:
            classes, threshold = asker.answers["text"].copy, asker.calibration.threshold
            ids = {*asker.answers["id"]}
            calls = None, asker, asker.index.check, ids.__contains__
            yield Opened(classes, threshold, lambda: asker(["a question"]), *calls)

    def write(self, folder: Path, cut: float | None) -> None:
        shutil.copytree(self.folder, folder / "model", copy_function=shutil.copyfile)
        changes = {} if cut is None else {"threshold": cut}
        self.calibration.model_copy(update=changes).write(folder / _CALIBRATION)
        write_manifest(folder, self.EXPORT)

    def in_int8(self, scratch: Path) -> Run:
        raise UserError("--int8 is for a cross-encoder. A FAQ chooses it on dev by itself.")

    def describe(self) -> list[str]:
        about = self.metrics()
        return [
            f"A FAQ of {about['answers']:,} answers and {about['known_questions']:,} known "
            f"questions, built by pairflow from `{about['dataset']}`.",
            "It holds every answer and every known question as text, held-out and real ones too. "
            "Treat it as you treat that data.",
            "Each question was scored by a model that did not know it.",
            *[_NOT_MEASURED] * (about.get("headline") != TRAFFIC),
            "A reply whose confidence reaches the threshold is `confident`.",
            *about["selection"]["notes"],
        ]

    def published(self) -> dict[str, Any]:
        about, graph = self.metrics(), self.recorded.snapshot.graph
        receipts = [self.recorded.receipt(n) for n in graph if n.partition("@")[2] == self.name]
        return {
            "dataset": about["dataset"],
            "model": "faq",
            "seeds": [seed for receipt in receipts for seed in receipt.get("seeds", [])],
            "selection": {k: v for k, v in about["selection"].items() if k != "trials"},
            "hardware": "{processor}, CPU threads: {threads}".format(**receipts[0]["machine"]),
            "train_s": round(sum(receipt["duration_s"] for receipt in receipts), 2),
        }

    def examine(self, file: Path, layout: Layout, seed: int | None, device: DeviceName) -> Examined:
        """Asks each of the file's different questions once."""
        from pipeline.learning.faq.ranks import rank_of
        from pipeline.learning.faq.scoring import declining, with_intervals
        from pipeline.readers.table.sheet import read_sheet

        sheet, questions = read_sheet(file, layout, "faq", "test"), dict[str, str]()
        right: dict[str, list[int]] = defaultdict(list)
        with self.asker() as asker:
            ids, *rest = (asker.answers[n] for n in ("id", "text", "aliases", "former"))
            finder = Finder(zip(ids, *rest, strict=True))
            numbers = {entry_id: n for n, entry_id in enumerate(ids)}
            for record in sheet.records:
                asked = questions.setdefault(wording(record.left), record.left)
                right[asked] += map(
                    numbers.__getitem__, finder.roughly(sheet.id_of(record), record.right)
                )
            inside, lacking = len(right), sum(not answers for answers in right.values())
            if lacking == inside:
                raise UserError(f"The FAQ has no answer of {file.name}. Check --left and --right.")
            for record in sheet.unanswerable:
                right.setdefault(questions.setdefault(wording(record.left), record.left), [])
            matches = list(progress(asker.find(list(right)), "asking", len(right)))
        ranks = [*map(rank_of, (np.array(m.answers) for m in matches), right.values())]
        rows = Graded(np.array(ranks) == 1, np.array([m.scores[0] for m in matches]), inside)
        doubts = too_small(np.arange(inside), "The file")
        if lacking:
            doubts.append(
                f"The FAQ lacks the answers to {lacking:,} of these; they count as wrong. "
                "--out-of-scope names a label that marks unanswerable questions."
            )
        scores = {"accuracy": float(rows.hit[:inside].mean()), **with_intervals(ranks[:inside])}
        scores |= declining(
            rows.hit, np.arange(len(ranks)) < inside, rows.confidence, self.threshold
        )
        return Examined(scores, rows, sheet.describe(), doubts, sum(m.known for m in matches))

    def graded(self, split: str, seed: int | None = None) -> Graded:
        from pipeline.learning.faq.calibration import graded

        rows, data = self._calibration_data
        if split == "dev" or data.is_real:
            return data.graded(self.calibration)
        return graded([row for row in rows if row["split"] == split], self.calibration)

    def unanswerable_share(self, questions: Sequence[str]) -> float:
        """Estimates the share of some unlabelled questions that the FAQ has no answer to."""
        from pipeline.learning.faq.prevalence import estimate_share

        outcomes, about = migration.read_outcomes(self.input("data/faq/"))
        if not about["prior"].get("answerable") and about["selection"]["too_small"]:
            raise UserError(f"{self.name} was built by an earlier pairflow. Run `dvc repro` first.")
        with self.asker("local") as asker:
            matches = progress(asker.find(questions), "asking", len(questions))
            asked = [match.signals or match.known for match in matches]
        return estimate_share(asked, outcomes.to_pylist(), about["prior"])

    def basis(self) -> str:
        if (data := self._calibration_data[1]).is_real:
            share = np.mean([not row["answerable"] for row in data.traffic])
            return (
                f"These figures are of its {len(data.traffic):,} real questions, of which "
                f"{share:.0%} have no answer. Each was scored by a model that did not know it."
            )
        return (
            f"These figures are of the FAQ's own questions, and assume that {data.share:.0%} "
            "have no answer. Real questions are often harder; `append --traffic` measures them."
        )

    @cached_property
    def _calibration_data(self) -> tuple[list[dict[str, Any]], "CalibrationData"]:
        from pipeline.learning.faq.calibration import CalibrationData

        outcomes, about = migration.read_outcomes(self.input("data/faq/"))
        rows = outcomes.to_pylist()
        return rows, CalibrationData(rows, self._decline.share, about["prior"], about["checked"])

    @property
    def _decline(self) -> DeclineParams:
        """The params that the confidence was fitted with."""
        snapshot, key = self.recorded.snapshot, f"faqs.{self.name}.decline"
        recorded = (r.params[key] for r in snapshot.records.values() if key in r.params)
        return DeclineParams(**next(recorded, snapshot.params["faqs"][self.name]["decline"]))

    @cached_property
    def _bank(self) -> Bank:
        answers = self.input("data/answers/", self.training)
        return read_bank(self.name, self.input("data/pairs/"), answers)

    @cached_property
    def _right(self) -> dict[str, set[str]]:
        """The ids of each question's right answers."""
        entries = self._bank.answers
        return {wording(q.text): {entries[n].id for n in q.answers} for q in self._bank.questions}

    @cached_property
    def _answers(self) -> dict[str, str]:
        return {entry.id: entry.text for entry in self._bank.answers}

    def outcomes(self, split: str, every_seed: bool = False) -> list[Outcome]:
        ids = {text: entry_id for entry_id, text in self._answers.items()}
        table = migration.read_predictions(self.input(f"runs/{self.name}/predictions"), ids)
        outcomes = []
        for row in (row for row in table.to_pylist() if row["split"] == split and row["expected"]):
            key, first = wording(row["question"]), row["expected_id"]
            source = {"row": row["row"], "left": row["question"], "right": row["expected"]}
            source |= {"file": row["source_file"], "line": row["source_line"]}
            source["stored"] = row["stored"]
            expected = (first, *sorted(self._right.get(key, set()) - {first}))
            outcomes.append(Outcome((key,), expected, row["answer_id"], row["confidence"], source))
        return outcomes

    def shown(self, answer: Answer) -> Answer | None:
        return self._answers.get(str(answer))

    def score(self, rows: Sequence[Outcome]) -> Scores:
        """A stored question shows whether its answer has changed, and nothing of new questions."""
        marks: dict[str, list[bool]] = defaultdict(list)
        for row in rows:
            marks[STORED if row.is_stored else "p_at_1"].append(row.is_right)
        return {name: sum(right) / len(right) for name, right in marks.items()}

    def lead(self, ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> tuple[str, float]:
        gaps = [a.is_right - b.is_right for a, b in zip(ours, theirs, strict=True)]
        return "p_at_1", exchange_p(np.array(gaps, float))

    def retaken(self, rows: Sequence[Outcome]) -> list[Outcome]:
        """Answers from its record, and asks its model the real questions that are new to it."""
        record = {r.key: r for s in self.DECIDING for r in self.outcomes(s) if not r.is_stored}
        answered = [row.answered_as(record[row.key]) for row in rows if row.key in record]
        if fresh := [r for r in rows if r.key not in record and r.source["split"] == TRAFFIC]:
            with self.asker("local") as asker:
                ids = asker.answers["id"]
                replies = asker.find([row.source["left"] for row in fresh])
                for row, reply in zip(fresh, replies, strict=True):
                    if not reply.known and reply.answers:
                        answered.append(row._replace(given=ids[reply.answers[0]]))
        return answered

    def labels(self, today: "FaqRun") -> Mapping[Any, object]:
        """Leaves out the questions of answers that are gone, which `objection` counts."""
        heirs = today._heirs(self)
        right = {q: {heirs.get(entry, entry) for entry in ids} for q, ids in self._right.items()}
        return {question: ids for question, ids in right.items() if ids <= today._answers.keys()}

    def successors(self, old: "FaqRun") -> Mapping[Answer, Answer]:
        """A spoilt sheet leaves the ids as they were, so then a changed answer is another one."""
        if self.objection(old):
            changed = (key for key, text in old._answers.items() if self._answers.get(key) != text)
            return {key: old._answers[key] + " " for key in changed}
        return dict(self._heirs(old).items())

    def objection(self, old: "FaqRun") -> str | None:
        had, has, heirs = old._answers, self._answers, self._heirs(old)
        changed = {key for key, text in had.items() if has.get(heirs.get(key, key)) != text}
        if len(changed) > max(1, MOST_REPLACED * len(had)):
            return f"{len(changed):,} of the {len(had):,} answers are gone or rewritten"
        before, now = ({texts[key] for key in changed if key in has} for texts in (had, has))
        if len(before & now) > 1:
            return f"{len(before & now):,} entries have exchanged their answers"
        error = next(
            filter(_ERROR_VALUE.fullmatch, sorted({*has.values()} - {*had.values()})), None
        )
        return error and f"an answer is now {error}, a spreadsheet's error"

    def _heirs(self, old: "FaqRun") -> dict[str, str]:
        """Maps the ids that are gone to the entries that took them in, or that have their text."""
        merged = {alias: entry.id for entry in self._bank.answers for alias in entry.aliases}
        by_text = {text: key for key, text in self._answers.items()}
        gone = ((key, text) for key, text in old._answers.items() if key not in self._answers)
        return {key: heir for key, text in gone if (heir := merged.get(key) or by_text.get(text))}

    def content(self) -> object:
        asked = self.recorded.snapshot.records[self.training].deps
        real = [md5 for path, md5 in asked.items() if path.startswith("data/asked/")]
        fields = {e.id: (e.fields, e.public, e.expires) for e in self._bank.answers}
        return self._answers, fields, self._right, self._decline, real
