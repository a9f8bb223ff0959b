"""Replaces the training file of a dataset of pairs. Its settings and its rows' splits stay."""

import filecmp
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineage.sources import in_dvc, require_pulled
from pairflow.datasets.batches import read_like
from pairflow.datasets.collector import collector_paused
from pairflow.datasets.replacement import carried_pairs
from pairflow.datasets.screening import Row, rows_of, screened
from pairflow.datasets.sources import finish_installs, install, keep_workbook_private
from pairflow.datasets.splits import present_ledger, require_own
from pairflow.datasets.storage import keep_originals_private
from pairflow.datasets.sync import SyncOptions, SyncReport, sheets_with
from pairflow.projects.wiring.draft import Draft
from pairflow.projects.wiring.lock import editing, require_no_run
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.corpus import Pair
from pipeline.readers.store.folder import contents_of, stored_name
from pipeline.readers.store.ledger import LEDGER, leaks
from pipeline.readers.store.source import read_source
from pipeline.readers.table.copies import write_copy
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import READINGS, write_readings

_Labels = dict[tuple[str, str], str]


@collector_paused()
def sync_pairs(root: Path, name: str, file: Path, options: SyncOptions) -> SyncReport:
    if options.public:
        raise UserError("--public goes with a FAQ.")
    with editing(root), ExitStack() as stack:
        finish_installs(root)
        require_pulled(root, (ingest := require_own(root, name)).path)
        table = ingest.table
        assert table
        stored = contents_of(folder := root / ingest.path, table.task).files["train"]
        is_same = file.is_file() and stored.is_file() and filecmp.cmp(file, stored, shallow=False)
        if is_same and options.layout == Layout():
            return SyncReport()

        source = read_source(folder, table)
        ledger = present_ledger(root, name, ingest, source.corpus) if ingest.resplit else None
        had, classes = _labels(source.corpus.pairs, source.corpus.classes), source.corpus.classes
        contents, first = source.contents, replace(source.sheets["train"], records=[], cells={})
        others = source.sheets | {"train": first}
        del source  # a large dataset's two versions need not both be in memory

        def rows_in(path: Path) -> Iterator[Row]:
            return rows_of([read_like(path, options.layout, table, first, "train")[0]])

        clean = stack.enter_context(screened(root, file, options.layout, rows_in))
        sheets, params = sheets_with(clean, options.layout, table, others, contents.files)
        corpus, write_batches = carried_pairs((folder, table), sheets, params)
        if corpus.classes != classes:
            raise UserError(
                f"{file.name} has the classes {', '.join(corpus.classes)}, and {name} has "
                f"{', '.join(classes)}. To change them, use `pairflow add --replace`."
            )
        rows, report = len(had), _report(had, _labels(corpus.pairs, classes))
        if not options.force and 2 * len(report.removed) > rows:
            raise UserError(
                f"{file.name} lacks {len(report.removed):,} of the {rows:,} rows, so nothing was "
                "changed. If it is the right file, pass --force; to add its rows to the others, "
                "use `pairflow append`."
            )
        del had
        if ledger:
            ledger.extend(corpus)
            for warning in leaks(corpus, ledger.cut(corpus.pairs)):
                say(f"warning: {warning}")
        if options.dry_run:
            return report
        grids = [sheets[split].grid for split in sheets.keys() - contents.files.keys() | {"train"}]

        def fill(new: Path) -> None:
            shutil.copytree(folder, new, dirs_exist_ok=True, copy_function=shutil.copyfile)
            for old in (new / path.name for path in (stored, *contents.batches)):
                shutil.rmtree(old) if old.is_dir() else old.unlink()
            write_copy(clean, grids, new / stored_name("train", file))
            write_readings(new / READINGS, sheets)
            write_batches(new)
            if ledger:
                ledger.write(new / LEDGER)

        require_no_run(root)
        keep_originals_private(root, folder, [file])
        keep_workbook_private(root, folder, file, grids)
        draft = Draft(root)
        if params != table:
            draft.params["datasets"][name]["ingest"]["table"] = params.model_dump(exclude_none=True)
        install(draft, folder, fill, "dvc" if in_dvc(folder) else "git", models=False)
        return report


def _labels(pairs: Iterable[Pair], classes: list[str]) -> _Labels:
    return {(pair.left, pair.right): classes[pair.label] for pair in pairs}


def _report(had: _Labels, has: _Labels) -> SyncReport:
    def row(texts: tuple[str, str], label: str) -> dict[str, Any]:
        return {"left": texts[0], "right": texts[1], "label": label}

    return SyncReport(
        added=[row(texts, label) for texts, label in has.items() if texts not in had],
        changed=[
            row(texts, label) | {"before": {"label": had[texts]}}
            for texts, label in has.items()
            if had.get(texts, label) != label
        ],
        removed=[row(texts, label) for texts, label in had.items() if texts not in has],
    )
