"""This chooses a table in a workbook, an archive, a folder or a JSON object that has several."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS
from pipeline.readers.table.grid import Grid

_SPLIT_NAMES = {
    "train": "train training 训练集",
    "dev": "dev val valid validation 验证集",
    "test": "test 测试集",
}


class WhichPartError(UserError):
    """The file has several tables, and the caller must choose one of `parts`."""

    def __init__(self, file: str, parts: Sequence[str]) -> None:
        listed = ", ".join(map(repr, parts[:12])) + ", …" * (len(parts) > 12)
        super().__init__(f"{file} has data in {listed}. Choose one with --sheet.")
        self.parts = list(parts)


def choose_part(
    grid: Grid, parts: Sequence[str], chosen: str | None, split: str | None, kind: str = "part"
) -> str:
    """Takes the part that --sheet names, or else the only one, or the one named after `split`."""
    if not parts:
        raise UserError(f"{grid.file} is empty.")
    fitting = list(parts)
    if chosen is not None:
        fitting = [chosen] if chosen in parts else [p for p in parts if chosen in spellings(p)]
    elif len(parts) > 1 and split:
        fitting = _named_after(split, parts)
        grid.splits = [other for other in SPLITS if len(_named_after(other, parts)) == 1]
    if len(fitting) != 1:
        raise WhichPartError(grid.file, parts)
    grid.decisions.append(f"{kind} {fitting[0]!r}")
    grid.parts += fitting
    return fitting[0]


def split_of(part: str) -> str | None:
    """Gives the split that a name tells, such as `dev` for `val` and `snli_1.0_dev.jsonl`."""
    words = re.split(r"[\W_]+", PurePath(part).name.lower())
    return next((s for s, names in _SPLIT_NAMES.items() if {*names.split()} & {*words}), None)


def _named_after(split: str, parts: Sequence[str]) -> list[str]:
    """Lists the parts that are named after a split. `train` goes before `oos_train`."""
    fitting = [part for part in parts if split_of(part) == split]
    return [part for part in fitting if {*_SPLIT_NAMES[split].split()} & spellings(part)] or fitting


def spellings(part: str) -> set[str]:
    """Gives the names by which --sheet may choose a file, beside its path."""
    name = PurePath(part).name
    return {name, name.partition(".")[0]}
