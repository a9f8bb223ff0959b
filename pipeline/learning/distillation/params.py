from typing import Annotated, Any

from pydantic import Field

from pipeline.core.errors import UserError
from pipeline.core.params import Count, Name, Params
from pipeline.learning.matcher.params import Needs


class MinedParams(Params):
    count: Annotated[int, Field(ge=0)] = 4
    """New pairs for each distinct left text of train."""
    depth: Count = 100
    """They are drawn from so many of its best hits."""


class TeacherParams(Params):
    """The entry has the name of the run that teaches, whose slots it repeats for DVC."""

    dataset: Name
    model: str
    needs: Needs
    mine: MinedParams = MinedParams()
    int8: bool = False
    """Scores with a pretrained encoder in 8 bits, which on a CPU takes about half the time."""


def slots_of(run: Any) -> dict[str, Any]:
    """What a teacher's entry repeats of its run's."""
    needs = {slot: run["needs"][slot] for slot in ("srl", "wordnet")}
    return {"dataset": run["dataset"], "model": run["model"], "needs": needs}


def require_teacher(params: Any, student: str) -> None:
    """`params` is all of params.yaml."""
    runs, line = params["runs"], [student]
    while (teacher := runs[line[-1]].get("teacher")) is not None:
        where = f"params.yaml: runs.{line[-1]}.teacher"
        if teacher not in runs:
            raise UserError(f"{where}: '{teacher}' is no run. Choose from {', '.join(runs)}.")
        if teacher in line:
            raise UserError(f"{where}: {teacher} would learn from its own scores.")
        if (other := runs[teacher]["dataset"]) != runs[student]["dataset"]:
            raise UserError(
                f"{where}: {teacher} is of {other}, and may have been trained on the test rows "
                f"of {runs[student]['dataset']}. Choose a run of the same dataset."
            )
        line.append(teacher)


def require_current_slots(params: Any, teacher: str) -> None:
    run, entry = params["runs"].get(teacher), (params.get("teachers") or {}).get(teacher, {})
    if run is None or any(entry.get(key) != value for key, value in slots_of(run).items()):
        raise UserError(
            f"params.yaml: teachers.{teacher} does not follow a run of that name. "
            "`pairflow check --fix` mends it."
        )
