"""`dvc exp show` with few columns. DVC has no setting for them."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from lineage.kinds.find import KINDS
from lineage.tools import DVC, call

_ALWAYS = "Experiment|rev|typ|parent|Created|State"
_HEADLINE = rf"(.*:)?(dev|test)\.({'|'.join(name for k in KINDS for name in k.TOLERANCES)})"
_OTHER_SCORES_AND_PATHS = r"(.*:)?(dev|test|seeds|selection)\..*|.*/.*|.*\.(py|txt)"
_NOTHING = {"", "!"}


def show_command(root: Path, options: Sequence[str]) -> list[str]:
    """Builds a command that keeps the headline scores, and the params that have varied."""
    rows_only = (option for option in options if option not in ("--json", "--md", "--csv"))
    table = call(root, *DVC, "exp", "show", "--csv", *rows_only).decode()
    kept = []
    for name, *values in zip(*csv.reader(io.StringIO(table)), strict=True):
        count = len({*values} - _NOTHING)
        is_param = "." in name and not re.fullmatch(_OTHER_SCORES_AND_PATHS, name)
        if (count and re.fullmatch(_HEADLINE, name)) or (count > 1 and is_param):
            kept.append(re.escape(name))
    wanted = "|".join([_ALWAYS, *kept])
    return [*DVC, "exp", "show", "--drop", f"(?!({wanted})$)", *options]
