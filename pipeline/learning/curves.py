"""Learning curves, in DVCLive's files. DVCLive itself takes seconds to start in each training."""

import csv
from pathlib import Path

_METRICS = "plots/metrics"


def add_epoch(folder: Path, epoch: int, scores: dict[str, float]) -> None:
    (folder / _METRICS).mkdir(parents=True, exist_ok=True)
    for name, value in scores.items():
        with (folder / _METRICS / f"{name}.tsv").open("w" if epoch == 1 else "a") as file:
            file.write(f"step\t{name}\n" * (epoch == 1) + f"{epoch}\t{value}\n")


def read_curves(folder: Path) -> dict[str, list[tuple[float, float]]]:
    """Reads each score's curve, as epochs with their values."""
    curves = {}
    for path in sorted((folder / _METRICS).glob("*.tsv")):
        rows = csv.reader(path.read_text().splitlines()[1:], delimiter="\t")
        curves[path.stem] = [(float(epoch), float(value)) for epoch, value in rows]
    return curves
