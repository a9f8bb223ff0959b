"""Brings the changes of the team's own sheet into a FAQ."""

import filecmp
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from lineage.sources import in_dvc
from pairflow.datasets.batches import read_like
from pairflow.datasets.collector import collector_paused
from pairflow.datasets.edits import require_two_entries
from pairflow.datasets.faq import FaqDataset, note_merged, open_faq, write_faq
from pairflow.datasets.fields import choose_public
from pairflow.datasets.lookalikes import point_out
from pairflow.datasets.screening import Row, rows_of, screened
from pairflow.datasets.sources import install, keep_workbook_private, write_whole
from pairflow.datasets.splits import write_ledger
from pairflow.datasets.storage import keep_originals_private, store
from pairflow.projects.wiring.draft import Draft
from pairflow.projects.wiring.lock import require_no_run
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.store.changes import difference
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.folder import read_splits, stored_name, table_params
from pipeline.readers.store.lines import STORE
from pipeline.readers.store.records import Entry, SheetNames, Store, Wording, mark
from pipeline.readers.store.rows import FaqFiles
from pipeline.readers.store.source import read_beside_train
from pipeline.readers.table.copies import write_copy
from pipeline.readers.table.params import Layout, TableParams
from pipeline.readers.table.reading import READINGS, Sheet, load_readings, write_readings


@dataclass
class SyncReport:
    added: list[dict[str, Any]] = field(default_factory=list)
    changed: list[dict[str, Any]] = field(default_factory=list)
    """Each has what differs of `answer`, `fields` and `questions`, and `before` has the old."""
    removed: list[dict[str, Any]] = field(default_factory=list)
    """One that was merged has the id that it went `into`."""


@dataclass(frozen=True)
class SyncOptions:
    layout: Layout
    dry_run: bool = False
    force: bool = False
    public: Sequence[str] = ()


@collector_paused()
def sync(
    root: Path,
    name: str,
    file: Path,
    options: SyncOptions,
    carry: Callable[[Store], Store] | None = None,
) -> SyncReport:
    """`carry` adds to the store what an earlier version of this sheet brought."""
    layout, dry_run, force, public = options.layout, options.dry_run, options.force, options.public
    with open_faq(root, name, allow_doubts=True) as dataset, ExitStack() as stack:
        is_stored_copy = file.exists() and file.samefile(dataset.contents.files["train"])
        is_replaced = dataset.merged and not is_stored_copy  # so its rows need not be read
        earlier = (
            is_replaced and read_beside_train(dataset.folder, dataset.params)
        ) or dataset.faq.files
        # What was edited by hand is not taken for granted.
        is_doubted = is_stored_copy or (not dataset.merged and dataset.faq.doubts)
        before = dataset.stored.store if is_doubted else dataset.store
        before = carry(before) if carry else before
        read = partial(_rows_in, earlier, layout)
        clean = file if is_stored_copy else stack.enter_context(screened(root, file, layout, read))
        if is_stored_copy and layout == Layout():
            after = dataset.faq
        else:
            sheets, params = sheets_with(
                clean, layout, earlier.params, earlier.sheets, dataset.contents.files
            )
            files, origins = (
                replace(earlier, params=params, sheets=sheets),
                before.sheet_names.files,
            )
            origins = (
                origins if is_stored_copy else origins | {stored_name("train", file): file.name}
            )
            names = SheetNames(id_column=files.id_column(), files=origins)
            after = Faq.merged(replace(dataset.stored, store=before), files, names)
        sheet, entries = after.files.sheets["train"], after.store.served.values()
        named = choose_public(public, dataset.params.public, sheet, entries)
        params = after.files.params.model_copy(update={"public": named})
        report = _report(before, after)
        for warning in after.warnings:
            say(f"warning: {warning}")
        if concerned := {entry["id"] for entry in (*report.added, *report.changed)}:
            point_out(after, concerned)
        if not force:
            after.require_no_doubt(f"pairflow sync {name} {file}", even_slight=True)
        in_sheet = len(before.synced.keys() & before.served.keys()) if report.removed else 0
        if not force and 2 * len(report.removed) > in_sheet:
            raise UserError(
                f"{file.name} lacks {len(report.removed):,} of the {in_sheet:,} entries, so "
                "nothing was changed. If it is the right file, pass --force; to add its rows to "
                "the others, use `pairflow append`."
            )
        require_two_entries(after.store)
        if not dry_run:
            scratch = stack.enter_context(TemporaryDirectory(dir=root / ".pairflow"))
            if not is_stored_copy:
                clean = _copy_sheet(dataset, after.files, file, clean, scratch)
            _write(dataset, after, params.model_dump(exclude_none=True), clean)
            note_merged(root, name)
        return report


def _rows_in(files: FaqFiles, given: Layout, file: Path) -> Iterator[Row]:
    return rows_of([read_like(file, given, files.params, files.sheets["train"], "train")[0]])


def sheets_with(
    file: Path,
    given: Layout,
    params: TableParams,
    earlier: Mapping[str, Sheet],
    stored: Mapping[str, Path],
) -> tuple[dict[str, Sheet], TableParams]:
    """Reads a dataset's sheets, with this file in place of its training file."""
    sheet, layout = read_like(file, given, params, earlier["train"], "train")
    say("\n".join([sheet.describe(), *(f"warning: {said}" for said in sheet.grid.warnings)]))
    sheets = {**earlier, "train": sheet}
    flags_differ = layout.model_dump() != params.model_dump(include={*Layout.model_fields})
    if len(sheets) > 1 and (flags_differ or sheet.grid.splits or sheets.keys() - stored.keys()):
        readings = {split: sheet.reading for split, sheet in earlier.items()}
        sheets = read_splits({**stored, "train": file}, layout, params.task, earlier=readings)
    if sheets.keys() != earlier.keys():
        raise UserError(
            f"{file.name} has other splits than the dataset. Use `pairflow add --replace`."
        )
    return sheets, table_params(layout, sheets, params.task, params.language)


def _report(before: Store, after: Faq) -> SyncReport:
    """Compares the entries that a changed record belongs to, or did."""
    report, now, heirs = SyncReport(), after.store, set[str]()
    records = (r for change in difference(before, now) for r in (change.before, change.after))
    ids = {record.id for record in records if isinstance(record, Entry | Wording)}
    ids |= {entry.id for entry in before.entries.values() if entry.into}
    ids = {served for id_ in ids for store in (before, now) if (served := store.served_id(id_))}
    old, new = _described(before, ids), _described(now, ids)
    for entry_id, was in old.items():
        heir = now.served_id(entry_id)
        if heir is None or (heir != entry_id and (heir in old or heir in heirs)):
            report.removed.append(was | {"into": heir})
            continue
        heirs.add(heir)
        if keys := [key for key in was if was[key] != new[heir][key]]:
            had, has = ({key: side[key] for key in keys} for side in (was, new[heir]))
            report.changed.append({"id": heir} | has | {"before": had})
    if added := new.keys() - heirs:
        report.added = [after.described(id_) for id_ in after.questions if id_ in added]
    return report


def _described(store: Store, ids: set[str]) -> dict[str, dict[str, Any]]:
    """Describes those of these entries that are served, in the order of their ids."""
    questions = {id_: dict[str, str]() for id_ in sorted(ids) if id_ in store.served}
    merged = (entry.id for entry in store.entries.values() if entry.into)
    owners = {id_: served for id_ in (*ids, *merged) if (served := store.served_id(id_)) in ids}
    for wording in store.all(Wording):
        if owner := owners.get(wording.id):
            questions[owner][mark(wording.text)] = wording.text
    return {
        id_: {"id": id_, "answer": entry.answer, "fields": entry.fields}
        | {"questions": sorted(asked.values())}
        for id_, asked in questions.items()
        for entry in [store.served[id_]]
    }


def _copy_sheet(
    dataset: FaqDataset, files: FaqFiles, file: Path, clean: Path, scratch: str
) -> Path:
    """Writes what was read of the user's file to the scratch folder, under its stored name."""
    in_file = files.sheets.keys() - dataset.contents.files.keys() | {"train"}
    grids = [sheet.grid for split, sheet in files.sheets.items() if split in in_file]
    keep_originals_private(dataset.root, dataset.folder, [file])
    keep_workbook_private(dataset.root, dataset.folder, file, grids)
    write_copy(clean, grids, copy := Path(scratch, stored_name("train", file)))
    return copy


def _write(dataset: FaqDataset, after: Faq, table: dict[str, Any], sheet: Path) -> None:
    """Stores the sheet and the store, such that a kill at any moment loses nothing.

    Where only those change, the sheet goes first: the next reader takes it as edited by hand, and
    merges it again. Otherwise the folder and the params are replaced in one step.
    """
    root, folder, stored = dataset.root, dataset.folder, dataset.contents.files["train"]
    ledger = dataset.ledger_for(after)
    require_no_run(root)
    is_read_alike = table == dataset.params.model_dump(exclude_none=True)
    is_read_alike &= after.files.readings == load_readings(folder)
    if not is_read_alike or stored.name != sheet.name or sheet.is_dir():

        def fill(new: Path) -> None:
            shutil.copytree(folder, new, dirs_exist_ok=True, copy_function=shutil.copyfile)
            shutil.rmtree(old) if (old := new / stored.name).is_dir() else old.unlink()
            (shutil.copytree if sheet.is_dir() else shutil.copyfile)(sheet, new / sheet.name)
            write_faq(root, new, after.store, ledger, dataset.merged)
            write_readings(new / READINGS, after.files.sheets)

        draft = Draft(root)
        draft.params["datasets"][dataset.name]["ingest"]["table"] = table
        return install(draft, folder, fill, "dvc" if in_dvc(folder) else "git", models=False)
    if ledger:
        write_ledger(root, folder, ledger)
    if not filecmp.cmp(sheet, stored, shallow=False):
        kept = Path(mkdtemp(prefix=f"synced-{dataset.name}-", dir=root / ".pairflow"))
        for path in filter(Path.exists, (stored, folder / STORE)):
            shutil.copyfile(path, kept / path.name)
        say(f"The files that it had are kept in {kept}.")
        write_whole(root, stored, partial(shutil.copyfile, sheet))
    write_faq(root, folder, after.store, None, dataset.merged)
    return store(root, folder)
