"""Makes a FAQ's entries those of the team's own sheet."""

import filecmp
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from lineage.sources import in_dvc, require_pulled
from pairflow.datasets.batches import read_like
from pairflow.datasets.faq import faq_ingest
from pairflow.datasets.fields import choose_public
from pairflow.datasets.lookalikes import point_out
from pairflow.datasets.revision import Changes, changes, revised
from pairflow.datasets.sources import finish_installs, install, keep_workbook_private, write_whole
from pairflow.datasets.splits import present_ledger
from pairflow.datasets.storage import keep_originals_private, store
from pairflow.projects.wiring.draft import Draft
from pairflow.projects.wiring.lock import editing, require_no_run
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.params import IngestParams
from pipeline.readers.table import ledger
from pipeline.readers.table.copies import write_copy
from pipeline.readers.table.entries import record
from pipeline.readers.table.entries.catalogue import Catalogue
from pipeline.readers.table.entries.source import FaqFiles, require_plain
from pipeline.readers.table.folder import (
    FaqSource,
    read_faq,
    read_splits,
    stored_name,
    table_params,
)
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import READINGS, Reading, load_readings, write_readings


def sync(
    root: Path,
    name: str,
    file: Path,
    layout: Layout,
    dry_run: bool,
    force: bool,
    public: Sequence[str] = (),
) -> Changes:
    with editing(root):
        finish_installs(root)
        require_pulled(root, (ingest := faq_ingest(root, name)).path)
        assert ingest.table
        source = read_faq(folder := root / ingest.path, ingest.table)
        before = after = source.files.catalogue(source.record)
        files, copy = source.files, source.contents.files["train"]
        by_hand = file.exists() and file.samefile(copy)
        if not by_hand or layout != Layout():
            files = _with_sheet(source, file, layout)
            known = source.record if before.doubts and source.record else before.record
            origins = known.origins | {stored_name("train", file): file.name}
            after = revised(before, replace(known, origins=origins), files)
        named = choose_public(
            public, ingest.table.public, files.sheets["train"], after.entries.values()
        )
        files = replace(files, params=files.params.model_copy(update={"public": named}))
        found = changes(before, after)
        for warning in after.warnings:
            say(f"warning: {warning}")
        point_out(after, {one["id"] for one in (*found.added, *found.changed)})
        if not force:
            require_plain(after, f"pairflow sync {name} {file}", every=True)
        if not force and 2 * len(found.removed) > len(before.entries):
            raise UserError(
                f"{file.name} lacks {len(found.removed):,} of the {len(before.entries):,} entries, "
                "so nothing was changed. If it is the right file, pass --force; to add its rows to "
                "the others, use `pairflow append`."
            )
        if len(after.entries) < 2:
            raise UserError("A FAQ needs two entries, so nothing was changed.")
        if not dry_run:
            splits = _splits(root, name, ingest, (source.files, before), (files, after))
            require_no_run(root)
            with TemporaryDirectory(dir=root / ".pairflow") as scratch:
                if not by_hand:
                    keep_originals_private(root, folder, [file])
                    copy = Path(scratch, stored_name("train", file))
                    _copy_sheet(root, source, files, file, copy)
                _write(root, name, source, files, copy, after, splits)
        return found


def _with_sheet(source: FaqSource, file: Path, given: Layout) -> FaqFiles:
    own, stored = source.files.params, source.contents.files
    sheet, layout = read_like(file, given, own, source.files.sheets["train"], "train")
    say("\n".join([sheet.describe(), *(f"warning: {said}" for said in sheet.grid.warnings)]))
    sheets = {**source.files.sheets, "train": sheet}
    flags_differ = layout.model_dump() != own.model_dump(include={*Layout.model_fields})
    if len(sheets) > 1 and (flags_differ or sheet.grid.splits or sheets.keys() - stored.keys()):
        sheets = read_splits(
            stored | {"train": file}, layout, "faq", earlier=_readings(source.files)
        )
    params = table_params(layout, sheets, "faq", own.language)
    if sheets.keys() != source.files.sheets.keys():
        raise UserError(f"{file.name} has other splits than the FAQ. Use `pairflow add --replace`.")
    return replace(source.files, params=params, sheets=sheets)


def _readings(files: FaqFiles) -> dict[str, Reading]:
    return {split: sheet.reading for split, sheet in files.sheets.items()}


def _copy_sheet(root: Path, source: FaqSource, files: FaqFiles, file: Path, copy: Path) -> None:
    in_file = files.sheets.keys() - source.contents.files.keys() | {"train"}
    grids = [sheet.grid for split, sheet in files.sheets.items() if split in in_file]
    keep_workbook_private(root, source.contents.files["train"].parent, file, grids)
    write_copy(file, grids, copy)


def _splits(
    root: Path, name: str, ingest: IngestParams, *versions: tuple[FaqFiles, Catalogue]
) -> ledger.Ledger | None:
    """Gives the record of splits, if there are new questions or there was none."""
    old, new = ({row.question for _, row in catalogue.placed} for _, catalogue in versions)
    if not ingest.resplit or (new <= old and (root / ingest.path / ledger.FILE).exists()):
        return None
    splits = ledger.Ledger.load(root / ingest.path, ingest.resplit)
    if not (splits and splits.is_current):
        splits = present_ledger(root, name, ingest, versions[0][0].corpus(versions[0][1]))
    splits.place(text for text in new - old if text)
    return splits


def _write(
    root: Path,
    name: str,
    source: FaqSource,
    files: FaqFiles,
    file: Path,
    after: Catalogue,
    splits: ledger.Ledger | None,
) -> None:
    """Stores `file`. A kill between two files leaves what an edit by hand would have."""
    copy, folder = source.contents.files["train"], source.contents.files["train"].parent
    read_anew = _readings(files) != load_readings(folder)
    if read_anew or files.params != source.files.params or copy.name != file.name or file.is_dir():

        def fill(new: Path) -> None:
            shutil.copytree(folder, new, dirs_exist_ok=True, copy_function=shutil.copyfile)
            shutil.rmtree(old) if (old := new / copy.name).is_dir() else old.unlink()
            (shutil.copytree if file.is_dir() else shutil.copyfile)(file, new / file.name)
            after.record.write(new / record.FILE)
            write_readings(new / READINGS, files.sheets)
            if splits:
                splits.write(new / ledger.FILE)

        draft = Draft(root)
        draft.params["datasets"][name]["ingest"]["table"] = files.params.model_dump(
            exclude_none=True
        )
        return install(draft, folder, fill, "dvc" if in_dvc(folder) else "git", models=False)
    if splits:
        write_whole(root, folder / ledger.FILE, splits.write)
    if not filecmp.cmp(file, copy, shallow=False) or after.record != source.record:
        kept = Path(mkdtemp(prefix=f"synced-{name}-", dir=root / ".pairflow"))
        for path in (path for path in (copy, folder / record.FILE) if path.exists()):
            shutil.copyfile(path, kept / path.name)
        say(f"The files that it had are kept in {kept}.")
        write_whole(root, copy, partial(shutil.copyfile, file))
        write_whole(root, folder / record.FILE, after.record.write)
    return store(root, folder, "dvc" if in_dvc(folder) else "git")
