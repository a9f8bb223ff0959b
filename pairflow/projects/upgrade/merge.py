"""`pairflow upgrade`: one commit, or no change at all."""

import fnmatch
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from lineage.status import parents_of, with_ancestors
from lineage.tools import call, git, identity
from pairflow.launcher import installed_code, version_of
from pairflow.projects.template import CODE, template_files
from pairflow.projects.upgrade.base import FOLDER, read_base, write_base
from pairflow.projects.upgrade.former_stages import forget_former_stages
from pairflow.projects.upgrade.recipes import migrate_recipes
from pairflow.projects.upgrade.trees import Listing, listing_of, merged, stored, tree_of
from pairflow.projects.wiring.lock import editing, lent
from pipeline.core.declarations import PARAMS, WIRING, read_graph
from pipeline.core.errors import UserError
from pipeline.core.progress import say

_CODE = tuple(f"{package}/" for package in CODE)
_NEVER_MERGED = "presets/"
"""Once the user has changed one of these, it stays whole. Mixed lines would be nobody's choice."""


@dataclass(frozen=True)
class Plan:
    template: Listing
    result: Listing
    changed: list[str]
    conflicts: list[str]
    kept: list[str]
    """The presets that both sides changed, which stay as the user has them."""

    @property
    def fault(self) -> str | None:
        listed = ", ".join(self.conflicts)
        return f"Your edits conflict with the release in {listed}." if listed else None


def plan(root: Path) -> Plan:
    template = installed_code()
    have, given = (version_of(place) for place in (root, template))
    if [*map(int, have.split("."))] > [*map(int, given.split("."))]:
        raise UserError(f"The project has pairflow {have}, and {given} is installed. Install it.")
    if git(root, "rev-parse", "--show-prefix"):
        raise UserError("An upgrade needs the project to be a git repository of its own.")
    if git(root, "status", "--porcelain", "--untracked-files=no"):
        raise UserError(
            "The project has uncommitted changes. Commit them first, so that the upgrade is one "
            "commit that can be reverted: git add --all && git commit"
        )
    base, ours = read_base(root), listing_of(root, "HEAD")
    theirs = stored(root, template_files(template))
    # The settings are the user's from the first day, and the wiring follows from them.
    for listing, path in product((base, theirs), (PARAMS, WIRING)):
        listing.pop(path, None)
    edited = {path for path in base | ours if ours.get(path) != base.get(path)}
    kept = sorted(
        p
        for p in edited
        if p.startswith(_NEVER_MERGED) and theirs.get(p) not in (base.get(p), ours.get(p))
    )
    # A file that the template has dropped and the user has edited, such as README.md, is theirs.
    adopted = {path for path in edited - theirs.keys() if not path.startswith(_CODE)}
    common = {path: blob for path, blob in base.items() if path not in adopted.union(kept)}
    offered = {path: blob for path, blob in theirs.items() if path not in kept}
    # Earlier releases shipped files in results/, and git would move the user's along with those.
    common, rest = (
        {p: b for p, b in side.items() if not p.startswith("results/")} for side in (common, ours)
    )
    result, conflicts = merged(root, common, rest, offered)
    result |= {path: ours[path] for path in edited & (ours.keys() - rest.keys())}
    changed = sorted(path for path in ours | result if ours.get(path) != result.get(path))
    return Plan(theirs, result, changed, sorted({*conflicts}), [p for p in kept if p in ours])


def touched_stages(root: Path, changed: list[str]) -> list[str]:
    """Lists the stages that read a changed file, and all that follow them."""
    graph = read_graph(root)
    places = {str(place) for path in changed for place in (path, *Path(path).parents)}
    direct = {name for name, stage in graph.items() if places.intersection(stage.deps)}
    parents = parents_of(graph)
    return [name for name in graph if direct.intersection(with_ancestors([name], parents))]


def apply(root: Path, planned: Plan, migrate: Callable[[Path], list[Path]], markers: bool) -> None:
    """Writes the merge and commits it. With `markers`, what needs settling stays uncommitted.

    `migrate` brings stored data forward, and returns the files that git should hold.
    """
    with editing(root):
        git(root, "update-index", "-q", "--refresh")
        git(root, "read-tree", "-m", "-u", "HEAD", tree_of(root, planned.result))
        try:
            (root / WIRING).touch()  # so that git tracks it, even where conflicts keep it empty
            git(root, "add", "--force", WIRING)
            for file in fnmatch.filter(planned.result, "results/*.json"):
                migrate_recipes(root, file)
                git(root, "add", "--force", file)
            fault = planned.fault or _check(root)
            if fault and not markers:
                raise UserError(f"{fault} Pass --markers to settle that by hand.")
            for path in migrate(root):
                with suppress(UserError):  # git refuses it where the user keeps the sources out
                    git(root, "add", "--", str(path))
            unused = [] if fault else forget_former_stages(root)
            write_base(root, planned.template, listing_of(root, git(root, "write-tree")))
            git(root, "add", "--all", "--force", FOLDER)
            if not fault:
                message = f"Upgrade pairflow to {version_of(root)}"
                git(root, *identity(root), "commit", "--quiet", "--message", message)
        except BaseException as error:
            git(root, "reset", "--quiet", "--hard")  # which loses nothing, as all was committed
            if isinstance(error, UserError):
                raise UserError(f"{error} The project is as it was.") from None
            raise
        for path in unused:
            path.unlink()
    if fault:
        raise UserError(
            f"{fault} Settle that, run `pairflow check --fix`, and commit with "
            "`git commit --all`. `git reset --hard` goes back instead."
        )


def _check(root: Path) -> str | None:
    """Has the project's new code, which knows the user's models, fill in what follows from it."""
    try:
        output = call(root, sys.executable, "-m", "pairflow", "check", "--fix", env=lent(root))
    except UserError as error:
        return str(error)
    for line in output.decode().splitlines():
        if line.startswith(f"{PARAMS}:"):
            say(line)
    git(root, "add", "--update")
    return None
