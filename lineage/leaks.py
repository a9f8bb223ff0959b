"""Finds private texts in git. Release 0.2 left there what `reindex` kept of a FAQ."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lineage.kinds.find import runs_of
from lineage.recorded import Recorded
from lineage.sources import is_private
from lineage.tools import git

_KEPT = "sources/*_mined.parquet"


class Leak(NamedTuple):
    path: str
    present: bool
    """Whether git holds it now, or the next `git add --all` would take it."""
    commits: list[str]

    def __str__(self) -> str:
        cause = "it holds a private dataset's questions and answers"
        if self.present:
            cause += f"; run `git rm --cached --ignore-unmatch {self.path}`, then `dvc add` on it"
        if self.commits:
            cause += (
                f"; git's history has it since {self.commits[-1]}, and so has every clone, until "
                f"you rewrite that, as with `git filter-repo --invert-paths --path {self.path}`"
            )
        return cause


def leaks(root: Path) -> Iterator[Leak]:
    present = git(root, "ls-files", "--cached", "--others", "--exclude-standard", "--", _KEPT)
    ever = git(root, "log", "--all", "--format=", "--name-only", "--relative", "--", _KEPT)
    recorded = Recorded(root)
    params = recorded.snapshot.params
    datasets = {run.name: params[run.SECTION][run.name]["dataset"] for run in runs_of(recorded)}
    for path in sorted({*present.split(), *ever.split()}):
        run = Path(path).stem.removesuffix("_mined")
        if is_private(root, root / "sources" / datasets.get(run, run.removesuffix("-faq"))):
            commits = git(root, "log", "--all", "--format=%h", "--", path).split()
            yield Leak(path, path in present.split(), commits)
