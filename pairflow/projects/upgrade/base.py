"""The template that a project last took, which is the base of its next merge.

At first that is the project's first commit. An upgrade records its own in `FOLDER`, inside its one
commit, so that a clone has it too and a revert takes it back.
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from lineage.tools import call, git
from pairflow.projects.upgrade.trees import Listing, listing_of
from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json, stamped, write_json

FOLDER = ".pairflow-base"


@dataclass(frozen=True)
class Base:
    preset: str
    files: Listing


def read_base(root: Path) -> Base:
    if (path := root / FOLDER / "template.json").exists():
        about = checked(read_json(path), "template", path)
        return Base(about["preset"], about["files"])
    for line in git(root, "log", "--max-parents=0", "--format=%H %s").splitlines():
        if found := re.fullmatch(r"(\w+) Start a pairflow project with the (\S+) preset", line):
            files = listing_of(root, found[1])
            return Base(found[2], {p: v for p, v in files.items() if not p.startswith(".dvc/")})
    raise UserError(
        "The commit that `pairflow init` made is not in this history, and the merge starts from "
        "it. In a shallow clone, run `git fetch --unshallow`; in a clone of pairflow, `git pull`."
    )


def write_base(root: Path, base: Base, project: Listing) -> None:
    """Records the base, with a copy of each file that `project` lacks and git would drop."""
    shutil.rmtree(root / FOLDER, ignore_errors=True)
    about = {"preset": base.preset, "files": base.files}
    write_json(root / FOLDER / "template.json", stamped("template", about))
    for blob in {entry.split()[1] for entry in {*base.files.values()} - {*project.values()}}:
        (root / FOLDER / blob).write_bytes(call(root, "git", "cat-file", "blob", blob))
