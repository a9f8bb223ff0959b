"""Keeps each run's production version, and the one that a rollback needs, from `dvc gc`.

DVC knows only what the workspace or a revision names, so these get a second name outside its
cache. That takes no room until the cache lets go of them.
"""

import shutil
from pathlib import Path

from lineage.kinds.find import find_run
from lineage.kinds.run import Run
from lineage.recorded import Recorded
from lineage.releases import Release, standing
from lineage.snapshot import KEPT
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json, write_json
from pipeline.core.progress import say


def needed(root: Path) -> list[Release]:
    return [release for held in standing(root).values() for release in held[-2:]]


def objects_of(run: Run) -> dict[str, Path]:
    """Finds all the files of a version, by their hashes. It is an error if one is lost."""
    parts = (run.recorded.objects(path, md5) for path, md5 in run.files().items())
    return {md5: file for part in parts for md5, file in part.items()}


def keep(run: Run) -> None:
    snapshot, objects = run.recorded.snapshot, objects_of(run)
    (folder := snapshot.root / KEPT).mkdir(parents=True, exist_ok=True)
    for md5, file in objects.items():
        if not (kept := folder / md5).exists():
            try:  # never to the workspace's file, which may be edited
                kept.hardlink_to(snapshot.cached(md5))
            except OSError:  # the cache is on another disk, or lacks it
                Path(shutil.copyfile(file, folder / "part")).replace(kept)
    if not (listing := _listing(snapshot.root, run.name, str(snapshot.commit))).exists():
        write_json(folder / "part", sorted(objects))
        (folder / "part").replace(listing)


def keep_released(root: Path) -> None:
    """Keeps those versions that can still be had, and lets go of all others."""
    wanted: set[str] = set()
    for release in needed(root):
        listing = _listing(root, release.run, release.commit)
        try:
            if not listing.exists():
                keep(find_run(release.run, Recorded(root, release.commit)))
            wanted |= {listing.name, *read_json(listing)}
        except UserError as error:
            say(f"warning: {release.run} {release.version} cannot be kept here. {error}")
    for path in (root / KEPT).glob("*"):
        if path.name not in wanted:
            path.unlink()


def _listing(root: Path, run: str, commit: str) -> Path:
    return root / KEPT / f"{run}-{commit}.json"
