"""Removes a text from a project. Each step can be done again, so a kill costs only time."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.forgotten import FORGOTTEN, forgotten
from lineage.kinds.faq import INDEXES
from lineage.promotion import withdraw
from lineage.published import Published
from lineage.releases import production
from lineage.safekeeping import keep_released
from lineage.snapshot import Snapshot
from lineage.sources import NOTES, require_all_pulled
from lineage.text_search import Needle
from pairflow.datasets.mined import discard_kept, kept_path
from pairflow.datasets.sources import finish_installs, write_whole
from pairflow.datasets.splits import own_ingest
from pairflow.datasets.storage import store
from pairflow.logs.erasing import erase_questions
from pairflow.logs.retention import FILES, RECORD
from pairflow.privacy.objects import Objects, open_remotes
from pairflow.privacy.sources import Scrubbed, scrubbed
from pairflow.privacy.uses import Uses
from pairflow.projects.repro import repro
from pairflow.projects.wiring.draft import Draft
from pairflow.review.expiry import STEPS
from pairflow.review.steps import Steps
from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest, is_in
from pipeline.readers.spelling import folded
from pipeline.readers.store.groups import family

_FEWEST_BYTES = 10  # of its letters and digits, which is four Chinese characters
_COPIES = ("synced-", "replaced-", "appended-", "unfinished-", "previous/", "tracebacks/", "tmp")
"""What pairflow itself has put aside in .pairflow/ begins so."""
_OUTPUTS = ("data", "runs", "reports")


@dataclass
class Outcome:
    removed: list[str] = field(default_factory=list)
    """Each line names a place, and what goes from it."""
    remaining: list[str] = field(default_factory=list)
    """Each line names a place that is out of reach, and what the user can do about it."""
    next_steps: list[str] = field(default_factory=list)


def forget(root: Path, text: str, containing: bool, dry_run: bool) -> Outcome:
    """The caller holds the project's locks. No message, file or command gets the text."""
    if len("".join(filter(str.isalnum, folded(text))).encode()) < _FEWEST_BYTES:
        raise UserError("That text is too short to tell from others. Give the whole of it.")
    finish_installs(root)
    require_all_pulled(root)
    needle, note = Needle(text), root / NOTES / f"{family(text)}.holders"
    known = frozenset(note.read_text().split() if note.exists() else ())
    with open_remotes(root) as remotes, TemporaryDirectory(dir=root / ".pairflow") as scratch:
        uses = Uses(Objects(Snapshot(root), remotes), needle.is_in_stream, known)
        plan = _Plan(uses, needle, Path(scratch))
        _require_meant(plan, family(text), containing)
        outcome = Outcome(removed=[*plan.described()])
        if dry_run:
            reached = uses.objects.expanded(uses.learnt) | uses.holders
            outcome.removed += _counted("at most ", uses.stored(reached))
            outcome.remaining += _out_of_reach(uses, plan.foreign, note)
            return outcome
        # The holders are noted, since what learnt from them cannot be found once they are gone.
        _add_lines(root, note, uses.holders)
        uses.objects.note_records()
        _add_lines(root, root / FORGOTTEN, {family(text), *needle.met})
        plan.carry_out()
        known, searched = frozenset(uses.holders), frozenset(uses.objects.all)
        after = Uses(Objects(Snapshot(root), remotes), needle.is_in_stream, known, searched)
        outcome.removed += _counted("", _purge(after))
        _add_lines(root, note.with_suffix(".blobs"), {*after.history})
        outcome.remaining += _out_of_reach(after, [f for f in after.files if f.exists()], note)
    outcome.next_steps += _next_steps(uses)
    return outcome


class _Plan:
    """This is what will change in the workspace. To make it changes nothing."""

    def __init__(self, uses: Uses, needle: Needle, scratch: Path) -> None:
        self.uses, self.needle, self.root = uses, needle, uses.root
        names, params = [*map(uses.name_of, uses.files)], uses.snapshot.params
        self.folders, self.datasets = dict[str, Path](), dict[str, Scrubbed]()
        for name in params["datasets"]:
            if (ingest := own_ingest(params, name)) and ingest.table:
                self.folders[name] = folder = self.root / ingest.path
                if any(is_in(file, ingest.path) for file in names):
                    self.datasets[name] = scrubbed(folder, ingest.table, needle, scratch)
            elif any(is_in(file, f"data/pairs/{name}.parquet") for file in names):
                raise UserError(
                    f"The text is in {name}, a corpus that pairflow does not edit. Nothing was "
                    f"changed. `pairflow remove {name}` takes that out of the project."
                )
        faqs = params.get("faqs") or {}
        self.kept = [run for run in faqs if kept_path(run) in names]
        logs = (f for f in uses.files if f.match(FILES) and (f.parent / RECORD).exists())
        self.logs = {file: erase_questions(file, needle.is_in_cell, True) for file in logs}
        reviews = (file for file in uses.files if fnmatch(uses.name_of(file), f"{STEPS}/*.sqlite"))
        self.reviews = {file: Steps(file).forget(needle.is_in_cell, True) for file in reviews}
        self.copies = sorted({*filter(None, map(self._copy_with, names))})
        outputs = (file for file in uses.files if uses.name_of(file).startswith(_OUTPUTS))
        written = uses.objects.expanded(uses.objects.written)
        own = [*self.copies, *self.logs, *self.reviews]
        own += [file for file in outputs if file_digest(file) in written]
        own += [self.root / kept_path(run) for run in self.kept]
        own += [dataset.folder for dataset in self.datasets.values()]
        self.foreign = [
            f for f in uses.files if not any(f.is_relative_to(p.resolve()) for p in own)
        ]

    def described(self) -> Iterator[str]:
        uses = self.uses
        for dataset in self.datasets.values():
            retired = f"; no longer served: {', '.join(dataset.retired)}" * bool(dataset.retired)
            yield f"sources/{dataset.folder.name}: {_many(dataset.rows, 'row')}{retired}"
        yield from (f"{kept_path(run)}: the whole file" for run in self.kept)
        for file, count in self.logs.items():
            yield f"{uses.name_of(file)}: {_many(count, 'line')}"
        for file, count in self.reviews.items():
            yield f"{uses.name_of(file)}: from {_many(count, 'step')} or uploads"
        yield from (f"{path.relative_to(self.root)}: the whole copy" for path in self.copies)
        yield from (f"{r.run} {r.version}: withdrawn" for r in uses.versions)
        yield from (f"{path}: the scores of {run}" for path, run in uses.published)
        if uses.stages:
            yield ".pairflow: the caches of vectors and roles, and these stages' checkpoints"
            yield f"outputs, which are built again: {', '.join(uses.stages)}"

    def carry_out(self) -> None:
        root, uses = self.root, self.uses
        stages, versions, published = uses.stages, uses.versions, uses.published
        for release in versions:
            withdraw(root, release, "it has a text that was forgotten")
        for results, run in published:
            Published(root).withdraw(results, run)
        for file in self.logs:
            erase_questions(file, self.needle.is_in_cell)
        for file in self.reviews:
            Steps(file).forget(self.needle.is_in_cell)
        for dataset in self.datasets.values():
            dataset.install(root)
        for name, folder in self.folders.items():
            if name in self.datasets or f"ingest@{name}" in stages:  # as after a kill just here
                store(root, folder)
        for run in self.kept:
            (draft := Draft(root)).params["faqs"][run].get("mine", {}).pop("keep", None)
            draft.fix(models=False)
            discard_kept(root, run)
        caches = ["vectors", "roles", *(f"checkpoints/{name.partition('@')[2]}" for name in stages)]
        caches = [cache for cache in caches if stages and not cache.endswith("/")]
        for path in (*self.copies, *(root / ".pairflow" / cache for cache in caches)):
            with suppress(FileNotFoundError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        # The report depends on every run, and those that are stale for other reasons may wait.
        if targets := [name for name in stages if name != "report"]:
            repro(root, *targets)
        if "report" in stages:
            repro(root, "--single-item", "report")

    def _copy_with(self, name: str) -> Path | None:
        """Finds the backup that this file is, or the working copy of the project that it is in."""
        if (inner := name.removeprefix(".pairflow/")) == name:
            return None
        if ((top := self.root / ".pairflow" / inner.partition("/")[0]) / "dvc.yaml").exists():
            return top
        return self.root / name if inner.startswith(_COPIES) else None


def _require_meant(plan: _Plan, text_hash: str, containing: bool) -> None:
    """Refuses a text that is only a part of others, unless the user has said that those go too."""
    uses, earlier = plan.uses, forgotten(plan.root)
    longer = plan.needle.met - {text_hash} - earlier
    if text_hash in earlier and not longer:
        return
    if not (uses.holders or uses.history):
        raise UserError("That text is nowhere in this project, so nothing was changed.")
    if not containing and (longer or text_hash not in plan.needle.met):
        what = _many(len(longer), "other text") if longer else "some files, but is no row's text"
        raise UserError(
            f"That is a part of {what}, so nothing was changed. Give one whole text; or, to remove "
            "all that contain it, pass --containing, with --dry-run first."
        )


def _purge(uses: Uses) -> dict[str, int]:
    """Removes the objects and old outputs that the rebuilt project has no need of."""
    objects, root = uses.objects, uses.root
    hashes = objects.removable(uses.holders, uses.learnt)
    counts, outputs = uses.stored(hashes), hashes & objects.expanded(objects.written)
    for file in (file for folder in _OUTPUTS for file in (root / folder).rglob("*")):
        if file.is_file() and file_digest(file) in outputs:  # of a run that has been removed
            file.unlink()
    for folder in root.glob(".pairflow/recorded/*"):
        if f"{folder.name}.dir" in hashes:
            shutil.rmtree(folder)
    objects.remove(hashes)
    for record in uses.run_records(hashes):
        record.unlink()
    keep_released(root)
    return counts


def _out_of_reach(uses: Uses, files: list[Path], note: Path) -> Iterator[str]:
    objects = uses.objects
    for export in uses.exports:
        yield f"{uses.name_of(export)}, an export: delete it and its copies, and export again"
    for file in files:
        if not any(map(file.is_relative_to, uses.exports)):
            yield f"{uses.name_of(file)}, which is not pairflow's to change: edit or delete it"
    for branch, sources in objects.unmerged.items():
        if sources & uses.holders:
            yield f"{branch} has its own version of a source: run this command on that branch too"
    if count := objects.unsearchable(uses.reached):
        yield f"models of {_many(count, 'dataset version')} that DVC has lost: `pairflow clean`"
    if objects.is_cache_shared:
        yield "what DVC's shared cache has from runs that were never committed: `dvc gc --projects`"
    if uses.versions and any((uses.root / INDEXES).glob("*")):
        yield f"the search server's indexes that {INDEXES} names: delete those of old versions"
    if uses.history:
        yield (
            f"git's history of {', '.join(sorted({*uses.history.values()}))}: commit, then `git "
            f"filter-repo --force --strip-blobs-with-ids {NOTES}/{note.stem}.blobs`"
        )
    yield "git's unreachable objects: `git gc --prune=now`"
    yield "other clones, and workers: pull, and run this command there; restart running services"


def _next_steps(uses: Uses) -> Iterator[str]:
    yield "git add --all && git commit"
    for run in sorted({release.run for release in uses.versions}):
        now = production(uses.root, run)
        yield f"pairflow promote {run}  # production is {now.version if now else 'empty'} till then"
    for results in sorted({path for path, _ in uses.published}):
        yield f"pairflow publish {Path(results).stem}"
    if uses.objects.remotes:
        yield "dvc push" + " && pairflow share" * bool(uses.versions)


def _add_lines(root: Path, path: Path, lines: set[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    lines = lines | {*(path.read_text().split() if path.exists() else ())}
    text = "".join(f"{line}\n" for line in sorted(lines))
    write_whole(root, path, lambda part: part.write_bytes(text.encode()))


def _counted(bound: str, counts: dict[str, int]) -> list[str]:
    return [f"DVC's {place}: {bound}{_many(n, 'object')}" for place, n in counts.items() if n]


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
