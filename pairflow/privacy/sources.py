"""Removes a text from the folders of the user's datasets, and nothing else from them."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from lineage.text_search import Needle
from pairflow.datasets.edits import require_two_entries
from pairflow.datasets.faq import write_faq
from pairflow.datasets.screening import Row, loses_only
from pairflow.datasets.scrubbing import Scrubber
from pairflow.datasets.sources import write_whole
from pipeline.core.errors import UserError
from pipeline.readers.corpus import Corpus, values_of
from pipeline.readers.store.folder import contents_of
from pipeline.readers.store.lines import STORE, write_store
from pipeline.readers.store.migration import old_faq_files
from pipeline.readers.store.records import Entry, Label, Record, Store, Wording
from pipeline.readers.store.source import read_plain_faq, read_source
from pipeline.readers.table.params import TableParams


@dataclass(frozen=True)
class Scrubbed:
    """This is a dataset's folder as it will be. `draft` links to the files that do not change."""

    folder: Path
    draft: Path
    faq: Store | None
    rows: int
    """How many rows go."""
    retired: list[str]
    """The entries that are no longer served: their answer, or their only row, had the text."""

    def install(self, root: Path) -> None:
        """The sheet goes first: the next reader takes it as edited by hand, and merges it again."""
        for file in self.draft.rglob("*"):
            if file.is_file() and not file.is_symlink() and file != self.draft / STORE:
                target = self.folder / file.relative_to(self.draft)
                write_whole(root, target, partial(shutil.copyfile, file))
        if self.faq:
            write_faq(root, self.folder, self.faq, None)


def scrubbed(folder: Path, params: TableParams, needle: Needle, scratch: Path) -> Scrubbed:
    """Drafts the folder without the text. It is an error if any other row would change."""
    faq = read_plain_faq(folder, params)[1] if params.task == "faq" else None
    corpus = faq.corpus() if faq else read_source(folder, params).corpus
    before = _rows(corpus)
    for text in {text for row in before for text in row if needle.is_in(text)}:
        needle.is_in_cell(text)
    replaced = {folder / STORE, *old_faq_files(folder)} if faq else set()
    files = {*folder.iterdir()} - replaced - {*contents_of(folder, params.task).strays}
    for scrubber in (Scrubber(needle, whole_rows) for whole_rows in (True, False)):
        draft, merged = Path(mkdtemp(dir=scratch)), None
        with suppress(UserError, ValueError):  # the other way may do, and a message may quote it
            if not all(scrubber.copy(path, draft / path.name) for path in files):
                continue
            if faq:
                write_store(draft / STORE, Store.of(_records_without(faq.store, needle)))
                require_two_entries((merged := read_plain_faq(draft, params)[1]).store)
            after = _rows(merged.corpus() if merged else read_source(draft, params).corpus)
            if loses_only(needle, before, after):
                retired = faq.store.served.keys() - merged.store.served if faq and merged else ()
                kept = merged.store if merged else None
                return Scrubbed(folder, draft, kept, len(before - after), sorted(retired))
    raise UserError(
        f"The text cannot be taken out of sources/{folder.name} without changing other rows, or "
        "leaving too few. Nothing was changed. Correct your own file, bring it in with `pairflow "
        "sync` or `pairflow add --replace`, and run this again."
    )


def _rows(corpus: Corpus) -> set[Row]:
    pairs = {(p.left, p.right, corpus.classes[p.label]) for p in corpus.pairs}
    return {*pairs, *((asked.text,) for asked in corpus.asked)}


def _records_without(faq: Store, needle: Needle) -> Iterator[Record]:
    """An entry whose answer has the text is retired. Its id and its wordings stay."""
    holds = needle.is_in_cell
    for record in faq.records.values():
        if isinstance(record, Entry):
            fields = {k: v for k, v in record.fields.items() if not any(map(holds, values_of(v)))}
            original = None if holds(record.original or "") else record.original
            entry = replace(record, fields=fields, original=original)
            yield replace(entry, answer="", retired=True) if holds(entry.answer) else entry
        elif not (isinstance(record, Wording | Label) and holds(record.text)):
            yield record
