from typing import Annotated, Any

from pydantic import Field

from pipeline.core.errors import UserError
from pipeline.core.params import Count, Params


class MinedParams(Params):
    count: Annotated[int, Field(ge=0)] = 4
    """New pairs for each distinct left text of train."""
    depth: Count = 100
    """They are drawn from so many of its best hits."""


class TeacherParams(Params):
    """The entry has the name of the run that teaches."""

    mine: MinedParams = MinedParams()
    int8: bool = False
    """Scores with a pretrained encoder in 8 bits, which on a CPU takes about half the time."""


def require_teacher(params: Any, student: str) -> None:
    """Stops unless a student has a teacher that fits. `params` is all of params.yaml."""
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
