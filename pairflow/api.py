"""The Python API. It loads torch and pandas only once they are needed."""

import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, cast

from pairflow.isolated import code_at
from pairflow.launcher import find_project, installed_code

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

    from lineage.kinds.run import Opened
    from pairflow.door import Door

Place = str | PathLike[str]
Where = Mapping[str, str | Sequence[str]]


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
    id: str = ""
    """Its entry's id, which outlasts edits."""
    fields: dict[str, str | list[str]] = field(default_factory=dict, hash=False)
    """Its entry's other columns."""


@dataclass(frozen=True)
class Reply:
    question: str
    confident: bool
    confidence: float
    """The chance that the first answer is right."""
    answers: list[Answer]
    """Best first. They are there even if the reply is not `confident`."""
    truncated: bool = False
    """Whether the question was too long for the encoder, which read only a part of it."""


class _WrongCallError(PairflowError, AttributeError):
    """A method of the other kind of model. `hasattr` says that it is not there."""


class _Loaded:
    _OTHERS: ClassVar[tuple[str, ...]]
    _REFUSAL: ClassVar[str]

    def __init__(self, door: "Door", model: "Opened", held: ExitStack) -> None:
        self._door, self._model = door, model
        self._close = weakref.finalize(self, held.close)

    @property
    def classes(self) -> list[str]:
        """Lists the classes in the order of `predict`'s columns, or a FAQ's answers."""
        return list(self._model.classes())

    @property
    def threshold(self) -> float | None:
        """Gives the confidence from which a FAQ is `confident`, or a pair model's threshold."""
        return self._model.threshold

    def close(self) -> None:
        """Ends what the model has started, such as an AllenNLP process. So does dropping it."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Any:
        if name in self._OTHERS:
            raise _WrongCallError(self._REFUSAL)
        return object.__getattribute__(self, name)


class Model(_Loaded):
    """A model of pairs, as `load` returns it. Threads may share one; their calls take turns."""

    _OTHERS = ("ask", "ask_many")
    _REFUSAL = "This model scores pairs, with `predict` or `rank`. It is no FAQ."

    def predict(self, pairs: "Iterable[Sequence[str]] | pd.DataFrame") -> "NDArray[np.float64]":
        """Gives the probabilities, as an array of pairs × classes.

        A DataFrame has the columns `left` and `right`, or else just two columns.

            model.predict([("How do I pay?", "Which ways to pay are there?")])
        """
        assert self._model.predict
        with _plain_errors(self._door):
            probabilities: NDArray[np.float64] = self._model.predict(_as_pairs(pairs))
        return probabilities

    def rank(self, question: str, candidates: Iterable[str]) -> list[Candidate]:
        """Gives the candidates with their scores, best first. Equal ones keep their order.

        model.rank("How do I pay?", ["By card.", "We open at nine."])[0].text
        """
        if isinstance(candidates, str) or hasattr(candidates, "columns"):
            raise PairflowError("`rank` takes a list of candidates, or one column of a DataFrame.")
        texts = list(candidates)
        scores = self.predict([(question, text) for text in texts])[:, -1].tolist()
        return sorted(map(Candidate, texts, scores, range(len(texts))), key=lambda c: -c.score)


class Faq(_Loaded):
    """A FAQ or an intent bank, as `load` returns it. Threads may share one, and run at once."""

    _OTHERS = ("predict", "rank")
    _REFUSAL = "This model is a FAQ, which scores no pairs. Use `ask`."

    def ask(self, question: str, top: int = 3, where: Where | None = None) -> Reply:
        """Gives a FAQ's best answers to a question. `where` filters the entries by field.

        model.ask("Can I pay by card?").answers[0].answer
        """
        return self.ask_many([question], top, where)[0]

    def ask_many(
        self, questions: Iterable[str], top: int = 3, where: Where | None = None
    ) -> list[Reply]:
        """Gives the same replies as `ask` does, using all cores."""
        if isinstance(questions, str) or hasattr(questions, "columns"):
            raise PairflowError("`ask_many` takes a list of questions, or a DataFrame's column.")
        for number, question in enumerate(texts := list(questions)):
            if not isinstance(question, str):
                raise PairflowError(f"Question {number} must be a text, and is {question!r:.80}.")
        if not isinstance(where, Mapping | None):
            raise PairflowError('`where` takes fields with their values, as {"product": "reader"}.')
        assert self._model.ask
        with _plain_errors(self._door):
            replies = self._model.ask(texts, top, where)
        for reply in replies:
            reply["answers"] = [Answer(**answer) for answer in reply["answers"]]
        return [Reply(**reply) for reply in replies]


def load(
    path: Place,
    *,
    seed: int | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    project: Place | None = None,
    index: Literal["local", "server"] | None = None,
) -> Model | Faq:
    """Opens an exported folder, or a run of a project, such as `desk/runs/tickets-esim`.

    A run is computed by its project's code, and an export by the installed code. For an export of
    a model that you wrote or edited, name the `project` that has its code. `seed` chooses among a
    run's seeds; the default is its first. A FAQ comes as a `Faq`, whose `index` may be a server's.
    """
    place = Path(path).resolve()
    if (place / "pairflow.json").is_file():
        name, root, door = str(place), None, _door(None if project is None else _root(project))
    elif place.parent.name == "runs" and (root := find_project(place)) == place.parents[1]:
        name, door = place.name, _door(root)
    else:
        raise PairflowError(f"{path} is neither an exported model nor PROJECT/runs/RUN.")
    with _plain_errors(door), ExitStack() as held:
        model = held.enter_context(door.open(name, root, seed, device, index))
        return (Model if model.predict else Faq)(door, model, held.pop_all())


def dataset(name: str, project: Place = ".") -> "pd.DataFrame":
    """Gives a dataset's rows: `split`, `left`, `right`, `label`, `group`, and their origin.

    `label` counts from 0 through the names in the DataFrame's `attrs["classes"]`.
    """
    with _plain_errors(door := _door(None)):
        return door.dataset(_root(project), name)


def scores(project: Place = ".") -> "pd.DataFrame":
    """Gives a row for each scored run and split: `run`, `split`, and each score as a fraction."""
    import pandas as pd

    with _plain_errors(door := _door(None)):
        by_run = door.scores(_root(project))
    rows = [
        {"run": run, "split": split}
        | {name: value for name, value in metrics[split].items() if isinstance(value, int | float)}
        for run, metrics in by_run.items()
        for split in ("dev", "test", "traffic")
        if split in metrics
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["run", "split"])


def _root(project: Place) -> Path:
    if not Path(project).is_dir() or (root := find_project(Path(project).resolve())) is None:
        raise PairflowError(f"{project} is no pairflow project. `pairflow init DIR` makes one.")
    return root


def _door(project: Path | None) -> "Door":
    """Opens a project's code. One from before the door gives only its `models` package."""
    code_root = (
        project if project and (project / "pairflow" / "door.py").is_file() else installed_code()
    )
    return cast("Door", code_at(code_root, project or code_root).module("pairflow.door").Door())


@contextmanager
def _plain_errors(door: "Door") -> Iterator[None]:
    try:
        yield
    except door.error as error:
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
