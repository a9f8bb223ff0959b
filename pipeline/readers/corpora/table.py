"""A user's own files, as `pairflow add` lays them out: train.csv, and perhaps dev and test."""

from collections import Counter
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.corpus import Corpus
from pipeline.readers.params import IngestParams
from pipeline.readers.sources.fetch import Files, Origin
from pipeline.readers.store.folder import stray_warnings
from pipeline.readers.store.ledger import Ledger, leaks, uncut_rows
from pipeline.readers.store.source import load_ledger, read_source

ORIGIN = Origin(folder="table", terms="Your own.", urls={})


def read(files: Files) -> Corpus:
    params = files.params
    assert isinstance(params, IngestParams) and params.table
    source = read_source(folder := Path(params.path), params.table)
    corpus = source.corpus
    for note in corpus.notes:
        say(note)
    for book in {sheet.grid.file for sheet in source.sheets.values() if sheet.grid.has_more}:
        say(
            f"warning: {folder / book} has other sheets or hidden cells, which are stored with it. "
            "Give your own workbook to `sync` or `add --replace`, which store only what is read."
        )
    corpus.warnings += stray_warnings(source.contents)
    if params.resplit is None:
        return corpus
    for split in ("dev", "test"):
        if split in source.sheets and getattr(params.resplit, split):
            file = folder / source.sheets[split].grid.file
            raise UserError(f"{file} would be replaced. Take `{split}` out of `resplit`.")
    files.reconcile(Counter(pair.split for pair in corpus.pairs))
    if (ledger := load_ledger(folder, params.resplit, corpus)) is None:
        (ledger := Ledger(params.resplit)).extend(corpus)
        corpus.warnings.append(
            f"{folder} has no record of these splits, so rows will move when it changes. "
            "`pairflow append DATASET`, with no file, records them."
        )
    elif unknown := sum(not ledger.knows(pair) for pair in uncut_rows(corpus)):
        corpus.notes.append(f"Rows added by hand, split by their left text alone: {unknown:,}.")
    cut = ledger.cut(corpus.pairs)
    corpus.caveats += leaks(corpus, cut)
    corpus.pairs, corpus.is_cut = cut, True
    return corpus
