"""The three sides of an upgrade as git trees, and their merge. None of it touches a user's file."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.tools import call, git, identity
from pipeline.core.errors import UserError

Listing = dict[str, str]
"""Each path's mode and blob, as in `100644 1a2b…`."""


def listing_of(root: Path, tree: str) -> Listing:
    entries = call(root, "git", "ls-tree", "-rz", tree).decode().split("\0")[:-1]
    parts = (entry.partition("\t") for entry in entries)
    return {path: " ".join(about.split()[::2]) for about, _, path in parts}


def stored(root: Path, files: dict[str, Path]) -> Listing:
    """Puts the files among the repository's objects."""
    names = "".join(f"{file}\n" for file in files.values()).encode()
    command = ("git", "hash-object", "-w", "--no-filters", "--stdin-paths")
    blobs = call(root, *command, stdin=names).decode().split()
    return {path: f"100644 {blob}" for path, blob in zip(files, blobs, strict=True)}


def tree_of(root: Path, listing: Listing) -> str:
    entries = "".join(f"{about}\t{path}\0" for path, about in listing.items()).encode()
    with TemporaryDirectory() as scratch:
        aside = os.environ | {"GIT_INDEX_FILE": f"{scratch}/index"}
        call(root, "git", "update-index", "-z", "--index-info", stdin=entries, env=aside)
        return git(root, "write-tree", env=aside)


def merged(root: Path, base: Listing, ours: Listing, theirs: Listing) -> tuple[Listing, list[str]]:
    """Returns the merged files, with any conflict markers, and the paths that conflict."""

    def commit(listing: Listing, *parent: str) -> str:
        tree = tree_of(root, listing)
        return git(root, *identity(root), "commit-tree", tree, *parent, "-m", "One side")

    parent = ("-p", commit(base))
    # A user's own file follows its folder, as a reader does that lay among ours.
    command = ["git", "-c", "merge.directoryRenames=true", "merge-tree", "--write-tree", "-z"]
    command += ["--name-only", "--no-messages", commit(ours, *parent), commit(theirs, *parent)]
    done = subprocess.run(command, cwd=root, capture_output=True)
    if done.returncode > 1 or not done.stdout:
        reason = done.stderr.decode(errors="replace").partition("\n")[0]
        raise UserError(f"git could not merge ({reason}). An upgrade needs git 2.38 or later.")
    tree, *conflicts = filter(None, done.stdout.decode().split("\0"))
    return listing_of(root, tree), conflicts
