"""The Python API. It loads torch and pandas only once they are needed."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from pairflow.launcher import find_project, installed_code
from pairflow.private import Code, code_at

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

Place = str | PathLike[str]


class PairflowError(Exception):
    """Bad input or set-up. The message names the cause and the fix."""


class Candidate(NamedTuple):
    text: str
    score: float
    """The probability of the last class: the same question, or the right answer."""
    position: int
    """Among the candidates as they were given, from 0."""


@dataclass(frozen=True)
class Answer:
    answer: str
    """Its text; or, in an intent bank, the intent's name."""
    score: float
    file: str
    line: int


@dataclass(frozen=True)
class Reply:
    question: str
    confident: bool
    confidence: float
    """The chance that the first answer is right."""
    answers: list[Answer]
    """Best first. They are there even if the reply is not `confident`."""


class Model:
    """A trained model, as `load` returns it. Threads may share one; their calls take turns."""

    def __init__(self, code: Code, bundle: Any, seed: int | None, device: str) -> None:
        self._code, stack = code, ExitStack()
        opened = code.module("pipeline.serving.predictor").open_predictor(bundle, seed, device)
        self._predictor = stack.enter_context(opened)
        self._close = weakref.finalize(self, stack.close)

    @property
    def classes(self) -> list[str]:
        """The classes' names, in the order of `predict`'s columns."""
        return list(self._predictor.saved.classes)

    @property
    def threshold(self) -> float | None:
        """The probability from which it predicts the last class, if it was exported with one."""
        cut: float | None = self._predictor.bundle.threshold
        return cut

    def predict(self, pairs: "Iterable[Sequence[str]] | pd.DataFrame") -> "NDArray[np.float64]":
        """The probabilities, as an array of pairs × classes.

        A DataFrame has the columns `left` and `right`, or else just two columns.

            model.predict([("How do I pay?", "Which ways to pay are there?")])
        """
        with _plain_errors(self._code):
            found: NDArray[np.float64] = self._predictor(_as_pairs(pairs))
        return found

    def rank(self, question: str, candidates: Iterable[str]) -> list[Candidate]:
        """The candidates with their scores, best first. Equal ones keep their order.

        model.rank("How do I pay?", ["By card.", "We open at nine."])[0].text
        """
        if isinstance(candidates, str) or hasattr(candidates, "columns"):
            raise PairflowError("`rank` takes a list of candidates, or one column of a DataFrame.")
        texts = list(candidates)
        scores = self.predict([(question, text) for text in texts])[:, -1].tolist()
        return sorted(map(Candidate, texts, scores, range(len(texts))), key=lambda c: -c.score)

    def ask(self, question: str, top: int = 3) -> Reply:
        """A FAQ's best answers to a new question.

        model.ask("Can I pay by card?").answers[0].answer
        """
        return self.ask_many([question], top)[0]

    def ask_many(self, questions: Iterable[str], top: int = 3) -> list[Reply]:
        """The same replies as `ask` gives, on all cores."""
        raise PairflowError("This model scores pairs, with `predict` or `rank`. It is no FAQ.")

    def close(self) -> None:
        """Ends what the model has started, such as an AllenNLP process. So does dropping it."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class Faq(Model):
    """A FAQ or an intent bank, as `load` returns it. Threads may share one, and run at once."""

    def __init__(self, code: Code, name: str, recorded: Any, index: str | None) -> None:
        self._code, stack = code, ExitStack()
        opened = code.module("pairflow.faq.models").open_faq(name, recorded, index)
        self._asker = stack.enter_context(opened)
        self._close = weakref.finalize(self, stack.close)

    @property
    def classes(self) -> list[str]:
        """The answers, or the intents' names."""
        return list(self._asker.answers["text"].to_pylist())

    @property
    def threshold(self) -> float:
        """The confidence from which a reply is `confident`."""
        return float(self._asker.calibration.threshold)

    def predict(self, pairs: "Iterable[Sequence[str]] | pd.DataFrame") -> "NDArray[np.float64]":
        raise PairflowError("This model is a FAQ, which scores no pairs. Use `ask`.")

    def ask_many(self, questions: Iterable[str], top: int = 3) -> list[Reply]:
        if isinstance(questions, str) or hasattr(questions, "columns"):
            raise PairflowError("`ask_many` takes a list of questions, or a DataFrame's column.")
        for number, question in enumerate(texts := list(questions)):
            if not isinstance(question, str):
                raise PairflowError(f"Question {number} must be a text, and is {question!r:.80}.")
        with _plain_errors(self._code):
            replies = self._asker(texts, top)
        return [
            Reply(**one | {"answers": [Answer(**a) for a in one["answers"]]}) for one in replies
        ]


def load(
    path: Place,
    *,
    seed: int | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    project: Place | None = None,
    index: Literal["local", "server"] | None = None,
) -> Model:
    """Opens an exported folder, or a run of a project, such as `desk/runs/tickets-esim`.

    A run is computed by its project's code, and an export by the installed code. For an export of
    a model that you wrote or edited, name the `project` that has its code. `seed` chooses among a
    run's seeds; the default is its first. A FAQ comes as a `Faq`, whose `index` may be a server's.
    """
    place = Path(path).resolve()
    exported = (place / "pairflow.json").is_file()
    if not exported and place.parent.name == "runs" and find_project(place) == place.parents[1]:
        with _plain_errors(code := _code_of(place.parents[1])):
            if place.name in _params(code, place.parents[1]).get("faqs", {}):
                recorded = code.module("lineage.recorded").Recorded(place.parents[1])
                return Faq(code, place.name, recorded, index)
            bundle = code.module("pairflow.export").run_bundle(place.parents[1], place.name)
            return Model(code, bundle, seed, device)
    if not exported:
        raise PairflowError(f"{path} is neither an exported model nor PROJECT/runs/RUN.")
    with _plain_errors(code := _code_of(None if project is None else _root(project))):
        if (place / "model" / "faq.json").is_file():
            return Faq(code, str(place), None, index)
        return Model(code, code.module("pipeline.serving.folder").read_folder(place), seed, device)


def dataset(name: str, project: Place = ".") -> "pd.DataFrame":
    """A dataset's rows: `split`, `left`, `right`, `label`, `group`, and where each came from.

    `label` counts from 0 through the names in the DataFrame's `attrs["classes"]`.
    """
    root = _root(project)
    with _plain_errors(code := _code_of(None)):
        known = code.module("pairflow.datasets").dataset_names(_params(code, root))
        if name not in known:
            raise PairflowError(f"'{name}' is no dataset; those are {', '.join(known)}.")
        tables, path = code.module("pipeline.core.tables"), root / f"data/pairs/{name}.parquet"
        frame: pd.DataFrame = tables.read_table(path, "pairs").to_pandas()
        frame.attrs = tables.read_about(path, "pairs")
    return frame


def scores(project: Place = ".") -> "pd.DataFrame":
    """A row for each scored run and split: `run`, `split`, and each score as a fraction."""
    import pandas as pd

    with _plain_errors(code := _code_of(None)):
        by_run = code.module("lineage.results").run_scores(_root(project))
    rows = [
        {"run": run, "split": split}
        | {name: value for name, value in metrics[split].items() if isinstance(value, int | float)}
        for run, metrics in by_run.items()
        if metrics
        for split in ("dev", "test")
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["run", "split"])


def _params(code: Code, root: Path) -> Any:
    return code.module("pipeline.core.params").read_yaml(root / "params.yaml")


def _root(project: Place) -> Path:
    if not Path(project).is_dir() or (root := find_project(Path(project).resolve())) is None:
        raise PairflowError(f"{project} is no pairflow project. `pairflow init DIR` makes one.")
    return root


def _code_of(project: Path | None) -> Code:
    """A project that is older than this API gives its models, and the rest is the installed."""
    whole = project is not None and (project / "pairflow" / "private.py").is_file()
    return code_at(project if project and whole else installed_code(), project or installed_code())


@contextmanager
def _plain_errors(code: Code) -> Iterator[None]:
    """Each copy of the code has an error class of its own, which a caller could not name."""
    try:
        yield
    except code.module("pipeline.core.errors").UserError as error:
        raise PairflowError(str(error)) from None


def _as_pairs(given: Any) -> list[tuple[str, str]]:
    if hasattr(given, "columns"):
        if {"left", "right"} <= set(given.columns):
            given = given[["left", "right"]]
        elif len(given.columns) != 2:
            raise PairflowError("Name two columns `left` and `right`, or pass only those two.")
        given = given.itertuples(index=False)
    pairs = []
    for number, pair in enumerate(given):
        listed = isinstance(pair, Iterable) and not isinstance(pair, str | dict)
        texts = tuple(pair) if listed else ()
        if len(texts) != 2 or not all(isinstance(text, str) for text in texts):
            raise PairflowError(f"Pair {number} must be two texts, and is {pair!r:.80}.")
        pairs.append((texts[0], texts[1]))
    return pairs
