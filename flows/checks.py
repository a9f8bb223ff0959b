"""The datasets' checks in a flow: a night's comparison with the result before it, and the table."""

from pathlib import Path

from prefect import get_run_logger
from prefect.artifacts import create_table_artifact

from lineage.recorded import Recorded
from lineage.snapshot import checked_dataset
from pipeline.core.declarations import Declaration
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.core.params import validate
from pipeline.learning.checks.contents import check_contents
from pipeline.learning.checks.drift import check_drift
from pipeline.learning.checks.outcome import Outcome, require_passed
from pipeline.learning.checks.params import Limits
from pipeline.learning.checks.rows import Rows

_ADVICE = "If the change is right, build it yourself with `dvc repro` and commit that"
_NOT_PULLED = "its earlier version is not in DVC's cache, so the two are not compared"


class Checks:
    """Make it before any stage runs, while dvc.lock still has the earlier result."""

    def __init__(self, root: Path, at_night: bool) -> None:
        self._root, self._before = root, Recorded(root)
        self._earlier = self._before.snapshot.records if at_night else {}
        self._drift: dict[str, list[Outcome]] = {}

    def compare(self, stage: Declaration) -> None:
        """Fails a check stage that has just passed, if its dataset has changed too much."""
        if not ((dataset := checked_dataset(stage)) and stage.name in self._earlier):
            return
        path = f"data/pairs/{dataset}.parquet"
        try:
            old = Rows(self._before.path(path, self._earlier[stage.name].deps[path]))
        except UserError:
            self._drift[dataset] = [Outcome("max_fall", "warning", _NOT_PULLED)]
            get_run_logger().warning("%s: %s.", dataset, _NOT_PULLED)
            return
        self._drift[dataset] = check_drift(old, self._rows(dataset), _limits(stage, dataset))
        require_passed(dataset, self._drift[dataset], _ADVICE)

    def publish(self, stages: list[Declaration]) -> None:
        """Shows each check of the check stages among these, which have passed or failed."""
        rows = [
            {"dataset": dataset, "check": o.check, "status": o.status, "finding": str(o)}
            for stage in stages
            if (dataset := checked_dataset(stage))
            for o in (*self._outcomes(stage, dataset), *self._drift.get(dataset, ()))
        ]
        if rows:
            create_table_artifact(rows, key="checks", description="Each dataset's checks.")

    def _outcomes(self, stage: Declaration, dataset: str) -> list[Outcome]:
        if (receipt := self._root / stage.receipt).exists():
            return [Outcome(**outcome) for outcome in read_json(receipt)["checks"]]
        try:  # a stage that fails leaves no receipt
            return check_contents(self._rows(dataset), _limits(stage, dataset))
        except UserError as error:
            return [Outcome("all", "error", str(error))]

    def _rows(self, dataset: str) -> Rows:
        return Rows(self._root / f"data/pairs/{dataset}.parquet")


def _limits(stage: Declaration, dataset: str) -> Limits:
    return validate(Limits, stage.params["checks"].get(dataset, {}), f"checks.{dataset}")
