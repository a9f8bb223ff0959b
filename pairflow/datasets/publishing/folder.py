"""Writes a dataset as a folder with a file for each split."""

from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from lineage.recorded import Recorded
from pairflow.datasets.publishing.card import data_file, dataset_card
from pairflow.datasets.publishing.croissant import croissant
from pairflow.datasets.publishing.edition import COLUMNS, SPLIT_NAMES, edition_of
from pipeline.core.errors import UserError
from pipeline.core.formats import write_json
from pipeline.core.hashing import file_digest
from pipeline.core.progress import say
from pipeline.core.tables import read_about, read_table


def write_folder(recorded: Recorded, name: str, source: Path, folder: Path) -> None:
    table, about = read_table(source, "pairs"), read_about(source, "pairs")
    if "classes" not in about or not {"split", "label"} <= {*table.column_names}:
        raise UserError(f"{name} is a working table of a run. Export it as a .parquet file.")
    edition = edition_of(recorded, name, about)
    if not edition.commit:
        say("warning: no commit records these rows, so the card names none. Commit dvc.lock first.")
    public = table.select([column for column in COLUMNS if column in table.column_names])
    splits = {new: public.filter(pc.equal(table["split"], old)) for old, new in SPLIT_NAMES.items()}
    splits = {split: rows for split, rows in splits.items() if len(rows)}
    (folder / "data").mkdir(parents=True)
    for split, rows in splits.items():
        pq.write_table(rows, folder / data_file(split), compression="zstd")
    (folder / "README.md").write_text(dataset_card(edition, splits), encoding="utf-8")
    hashes = {split: file_digest(folder / data_file(split), "sha256") for split in splits}
    write_json(folder / "croissant.json", croissant(edition, public.schema, hashes))
