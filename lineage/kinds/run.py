"""What a kind of run supplies. The gate, the threshold, flips and export are written on this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from lineage.recorded import Recorded
from lineage.status import with_ancestors
from pipeline.compute.params import DeviceName
from pipeline.core.declarations import is_receipt
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.core.tables import read_table
from pipeline.features.faq.filters import Where
from pipeline.learning.cuts import Graded
from pipeline.readers.table.params import Layout

Answer = int | str
"""A class's number, or the id of a FAQ's entry."""
Scores = dict[str, Any]
Ask = Callable[[Sequence[str], int, Where | None], list[dict[str, Any]]]
MOST_REPLACED = 0.25
"""Where a larger share of the answers or rows changes, the file is likelier spoilt than edited."""


class Outcome(NamedTuple):
    """How one held-out row fared."""

    key: tuple[Any, ...]
    """The same in every version of the dataset that has the row."""
    expected: tuple[Answer, ...]
    given: Answer
    confidence: float
    source: dict[str, Any]
    """Its `row` in the dataset, its `left` and `right` texts, and their `file` and `line`."""
    chances: Any = None
    """[seeds, classes] probabilities, where the model gives them."""

    @property
    def is_right(self) -> bool:
        return self.given in self.expected

    @property
    def is_stored(self) -> bool:
        """Whether a FAQ looked the question up, which says nothing of new questions."""
        return bool(self.source.get("stored"))

    @property
    def task(self) -> tuple[Any, ...]:
        """What two versions must share for their answers to this row to compare."""
        return self.key, self.source.get("split"), self.is_stored

    def answered_as(self, other: "Outcome") -> "Outcome":
        """Gives this row and its labels another model's answer."""
        return self._replace(given=other.given, confidence=other.confidence, chances=other.chances)


@dataclass(frozen=True)
class Opened:
    """A model in memory. Of `predict` and `ask`, it has one."""

    classes: Callable[[], Sequence[str]]
    threshold: float | None
    warm_up: Callable[[], object]
    predict: Callable[[Sequence[tuple[str, str]]], Any] | None = None
    ask: Ask | None = None
    check: Callable[[], object] = lambda: None
    """Raises a `PassingError` while something that it needs is down."""
    has_entry: Callable[[str], bool] = lambda _: False


class Examined(NamedTuple):
    """How a model fared on a user's labelled file."""

    scores: Scores
    graded: Graded
    reading: str
    doubts: list[str]
    known: int
    """How many of the rows it was trained on."""


class Run(ABC):
    """One recorded version of a run; or, with no record, the exported folder at `name`."""

    TITLE: ClassVar[str]
    SECTION: ClassVar[str]
    """Where params.yaml lists such runs."""
    EXPORT: ClassVar[str]
    """The format of their exports."""
    TRAINING: ClassVar[str]
    SCORING: ClassVar[str]
    READERS: ClassVar[tuple[str, ...]]
    """The stages whose inputs are needed to answer, or to compare two versions."""
    KEPT_CUT: ClassVar[str | None] = None
    """For a kind that keeps its cut: its section of the run's params."""
    LOWEST_CUT: ClassVar[float] = 0
    """To ask for a precision never brings the cut below this."""
    SCORES: ClassVar[tuple[str, ...]]
    TOLERANCES: ClassVar[dict[str, float]]
    """How far other hardware may move a score: it rounds otherwise, as another seed would."""
    HELD_OUT: ClassVar[tuple[tuple[str, ...], ...]] = (("dev", "test"),)
    """The splits on which a fall is looked for. Those of one tuple are taken together."""
    DECIDING: ClassVar[tuple[str, ...]] = ("dev",)
    """The splits that decide a promotion, the most telling first."""
    LEAST: ClassVar[float] = 0
    """The lowest dev score with which a first model goes into production unattended."""
    PREDICTIONS: ClassVar[tuple[str, list[str]]]
    """The format of predictions.parquet, and the columns that hold the model's answer."""
    FLIP_COLUMNS: ClassVar[dict[str, str]]
    USE: ClassVar[str]
    """The command that puts the model at `{}` to work."""
    REFUSAL: ClassVar[str]
    """What a command for the other kind says of the model at `{}`."""

    def __init__(self, name: str, recorded: Recorded | None) -> None:
        self.name, self._recorded, self.exported = name, recorded, recorded is None
        self.training, self.scoring = f"{self.TRAINING}@{name}", f"{self.SCORING}@{name}"

    @property
    def recorded(self) -> Recorded:
        if self._recorded is None:
            raise UserError(f"{self.name} is an exported folder, and this needs a project's run.")
        return self._recorded

    @property
    def dataset(self) -> str:
        return str(self.recorded.snapshot.params[self.SECTION][self.name]["dataset"])

    @property
    def is_scored(self) -> bool:
        return not self.exported and self.recorded.is_scored(self.name)

    def input(self, prefix: str, stage: str | None = None) -> Path:
        """Finds the version of a file that the scoring stage, or another, wrote or read."""
        records = self.recorded.snapshot.records
        record = records.get(stage or self.scoring) or self.recorded.record(self.name)
        return self.recorded.path(*record.file_under(prefix))

    def warn_if_stale(self) -> None:
        stage = self.recorded.scoring_stage(self.name) if self.is_scored else self.training
        for sentence in self.recorded.warnings(stage):
            say(f"warning: {self.name}: {sentence}")

    def files(self) -> dict[str, str]:
        """Lists, with their hashes, the outputs that it takes to answer, export and be compared."""
        snapshot, files = self.recorded.snapshot, dict[str, str]()
        for name in with_ancestors([self.recorded.scoring_stage(self.name)], snapshot.parents):
            if name not in snapshot.records:  # an upgrade has added it since
                continue
            record, near = snapshot.records[name], name.partition("@")[0] in self.READERS
            read = {
                path: md5 for path, md5 in record.deps.items() if near and snapshot.makers(path)
            }
            wrote = {
                path: md5
                for path, md5 in record.outs.items()
                if name == self.scoring or is_receipt(path) or path == f"runs/{self.name}/model"
            }
            files |= read | wrote
        uncached = {path for stage in snapshot.graph.values() for path in stage.uncached}
        return {path: md5 for path, md5 in files.items() if path not in uncached}

    def metrics(self) -> Scores:
        """Gives the scores of the model that answers."""
        return self.recorded.scores(self.name)

    @property
    @abstractmethod
    def threshold(self) -> float | None:
        """The cut that the model has unless it is given another."""

    @abstractmethod
    def open(
        self,
        seed: int | None = None,
        device: DeviceName = "auto",
        index: str | None = None,
        threads: int = 1,
    ) -> AbstractContextManager[Opened]:
        """`index` and `threads`, the most cores for one question, concern a FAQ alone."""

    @abstractmethod
    def write(self, folder: Path, cut: float | None) -> None:
        """Writes the model as a folder that needs no project."""

    @abstractmethod
    def in_int8(self, scratch: Path) -> "Run": ...

    @abstractmethod
    def describe(self) -> list[str]:
        """Gives the model card's first sentence, and then its facts, in Markdown."""

    @abstractmethod
    def published(self) -> dict[str, Any]:
        """Gives what results/ says of the run, beside its scores."""

    def statistics(self) -> Scores:
        """Computes, for results/, the intervals that metrics.json lacks."""
        return {}

    def headline(self) -> Scores:
        """Gives the deciding score on dev and on test, with the interval of the latter."""
        metrics, name = self.recorded.scores(self.name), self.deciding()
        test = metrics[metrics.get("headline", "test")]
        interval = (self.statistics() or test).get("intervals", {}).get(name)
        figures = {"dev": metrics["dev"].get(name), "test": test.get(name), "interval": interval}
        return {"score": name, **figures}

    def p_against(self, rival: "Run") -> float | None:
        """Tests the gap to another run on the same rows, if this kind publishes such tests."""
        return None

    def caveats(self) -> list[str]:
        """Gives the warnings that go with the scores, if the receipt is at hand."""
        return list((self.recorded.snapshot.receipt(self.scoring) or {}).get("caveats", []))

    @abstractmethod
    def examine(self, file: Path, layout: Layout, seed: int | None, device: DeviceName) -> Examined:
        """Scores the model on a labelled file."""

    @abstractmethod
    def graded(self, split: str, seed: int | None = None) -> Graded:
        """Gives the rows that a cut is chosen on (`dev`), or tried on (`test`)."""

    def basis(self) -> str:
        """Says which rows `graded` gives, where the splits' names do not say it all."""
        return ""

    @abstractmethod
    def outcomes(self, split: str, every_seed: bool = False) -> list[Outcome]: ...

    @abstractmethod
    def score(self, rows: Sequence[Outcome]) -> Scores: ...

    def deciding(self) -> str:
        """Names the score by which one run of a dataset is chosen over another."""
        return self.SCORES[0]

    @abstractmethod
    def lead(self, ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> tuple[str, float]:
        """Names the score that decides between answers to the same rows, with its gap's p."""

    def retaken(self, rows: Sequence[Outcome]) -> list[Outcome]:
        """Answers those of a later version's dev rows that this one can fairly be asked."""
        recorded = {row.key: row for row in self.outcomes("dev")}
        return [row.answered_as(recorded[row.key]) for row in rows if row.key in recorded]

    @abstractmethod
    def successors(self, old: Any) -> Mapping[Answer, Answer] | None:
        """Maps those answers of an `old` version that are now others; None if none compares."""

    @abstractmethod
    def objection(self, old: Any) -> str | None:
        """Says what has changed so much since an `old` version that a person must decide."""

    def labels(self, today: Any) -> Mapping[Any, object]:
        """Gives the label of each row that the user wrote, in the terms of `today`'s version.

        A derived dataset has none, since a few new answers can change many of its mined rows.
        """
        if f"ingest@{self.dataset}" not in self.recorded.snapshot.records:
            return {}
        table = read_table(self.input("data/pairs/"), "pairs", ["left", "right", "label"])
        rows = zip(*table.to_pydict().values(), strict=True)
        return {(left, right): label for left, right, label in rows}

    def content(self) -> object:
        """Gives what the user wrote, and the model serves as it stands."""
        return None

    def shown(self, answer: Answer) -> Answer | None:
        """Gives an answer as `diff` lists it; None if this version has no such answer."""
        return answer

    def name_of(self, answer: Answer) -> str:
        return str(answer)
