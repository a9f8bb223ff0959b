"""The one way from the installed Python API into a project's own copy of the code.

The two may be of different releases, so a method here keeps its signature.
"""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineage.kinds.find import find_run
from lineage.kinds.run import Opened
from lineage.recorded import Recorded
from pipeline.compute.params import DeviceName
from pipeline.core.errors import UserError
from pipeline.core.machine import cores
from pipeline.core.tables import read_about, read_table

if TYPE_CHECKING:
    import pandas as pd


class Door:
    error = UserError
    """Each copy of the code has an error class of its own, which a caller could not name."""

    def open(
        self, name: str, root: Path | None, seed: int | None, device: DeviceName, index: str | None
    ) -> AbstractContextManager[Opened]:
        """Opens a run of the project at `root`; or, with none, the exported folder `name`."""
        recorded = Recorded(root, code=Path(__file__).parents[1]) if root else None
        return find_run(name, recorded).open(seed, device, index, cores())

    def dataset(self, root: Path, name: str) -> "pd.DataFrame":
        from pairflow.datasets.export import dataset_file

        path = dataset_file(Recorded(root), name)
        frame: pd.DataFrame = read_table(path, "pairs").to_pandas()
        frame.attrs.update(read_about(path, "pairs"))
        return frame

    def scores(self, root: Path) -> dict[str, dict[str, Any]]:
        from lineage.results import run_scores

        return {run.name: metrics for run, metrics in run_scores(root).items() if metrics}
