"""What the report reads of each run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.core.formats import checked, read_json
from pipeline.core.tables import read_about
from pipeline.learning.bootstrap import Scored
from pipeline.learning.caveats import stored_caveats
from pipeline.learning.curves import read_curves
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.predictions import read_predictions
from pipeline.learning.untrained import Untrained, untrained_beside


@dataclass(frozen=True)
class Run:
    name: str
    params: RunParams
    classes: list[str]
    metrics: dict[str, Any]
    test: Scored
    curves: dict[int, dict[str, list[tuple[float, float]]]]
    """Each seed's learning curves, by score."""
    examples: dict[str, Any]
    receipt: dict[str, Any]
    """The receipt of its training."""
    dev: Scored
    baseline: Scored | None = None
    caveats: list[str] = field(default_factory=list)
    untrained: Untrained | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """Every choice that a sweep could vary, with the defaults filled in."""
        chosen = self.params.model_dump(exclude={"options"})
        options = {f"options.{name}": value for name, value in self.receipt["options"].items()}
        vectors = (path for path in self.receipt["inputs"] if path.startswith("data/vectors/"))
        return chosen | options | {"vectors": next(vectors, None)}

    def spread(self, name: str) -> float | None:
        """The standard deviation over seeds, where there are several."""
        values = [scores["test"][name] for scores in self.metrics.get("seeds", {}).values()]
        return float(np.std(values, ddof=1)) if values else None


def read_run(name: str, params: RunParams) -> Run:
    folder = Path("runs", name)
    path = folder / "predictions.parquet"
    classes, stored = read_about(path, "predictions")["classes"], read_predictions(path)
    test, baseline = stored.scored, stored.baseline
    curves = {seed: read_curves(folder / f"curves/seed-{seed}") for seed in params.seeds}
    examples = checked(read_json(folder / "examples.json"), "examples", folder)
    receipt = read_json(Path(f"receipts/train@{name}.json"))
    if (caveats := stored_caveats(Path(), f"evaluate@{name}")) is None:
        caveats = ["An earlier release scored it, and did not check for leaks or tiny splits."]
    metrics = read_json(folder / "metrics.json")
    if untrained := untrained_beside(Path(), name):
        caveats += untrained.caveats
    rest = read_predictions(path, "dev").scored, baseline, caveats, untrained
    return Run(name, params, classes, metrics, test, curves, examples, receipt, *rest)
