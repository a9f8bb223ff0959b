"""Migrates the recipes of published results, so that `verify` still finds their params.

Up to 0.4.0, a recipe was a hash of the params with their wiring. Only the commit that has those
params can tell today's hash.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path

from lineage.published import Published
from lineage.results import digest, params_behind, recipe
from lineage.snapshot import Snapshot
from lineage.tools import git
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json, write_json


def migrate_recipes(root: Path, file: str) -> None:
    """Rewrites each recipe of one results file whose params this project's history holds."""
    snapshot_of = cache(lambda commit: Snapshot(root, commit))
    publishing = git(root, "log", "--format=%H", "--", file).split()
    entries = Published(root).read(file) or {}
    for entry in entries.values():
        # The params need not have been committed before the scores were published.
        for commit in (entry["commit"], *publishing, "HEAD"):
            with suppress(UserError):  # the commit is another project's
                run = entry["run"], snapshot_of(commit).graph, snapshot_of(commit).parents
                if entry.get("recipe") in (digest(params_behind(*run)), recipe(*run)):
                    entry["recipe"] = recipe(*run)
                    break
    if entries and [*entries.values()] != read_json(root / file):
        write_json(root / file, [*entries.values()])
