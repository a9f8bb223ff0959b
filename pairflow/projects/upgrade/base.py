"""The template that a project last took, which is the base of its next merge.

At first that is the project's first commit. An upgrade records its own in `FOLDER`, inside its one
commit, so that a clone has it too and a revert takes it back.
"""

import re
import shutil
from pathlib import Path

from lineage.tools import call, git
from pairflow.projects.upgrade.trees import Listing, listing_of
from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json, stamped, write_json

FOLDER = ".pairflow-base"


def read_base(root: Path) -> Listing:
    if (path := root / FOLDER / "template.json").exists():
        return dict(checked(read_json(path), "template", path)["files"])
    for line in git(root, "log", "--max-parents=0", "--format=%H %s").splitlines():
        if first := re.fullmatch(r"(\w+) Start a pairflow project with the \S+ preset", line):
            files = listing_of(root, first[1])
            return {path: blob for path, blob in files.items() if not path.startswith(".dvc/")}
    raise UserError(
        "The commit that `pairflow init` made is not in this history, and the merge starts from "
        "it. In a shallow clone, run `git fetch --unshallow`; in a clone of pairflow, `git pull`."
    )


def write_base(root: Path, base: Listing, project: Listing) -> None:
    """Records the base, with a copy of each file that `project` lacks and git would drop."""
    shutil.rmtree(root / FOLDER, ignore_errors=True)
    write_json(root / FOLDER / "template.json", stamped("template", {"files": base}))
    for blob in {entry.split()[1] for entry in {*base.values()} - {*project.values()}}:
        (root / FOLDER / blob).write_bytes(call(root, "git", "cat-file", "blob", blob))
