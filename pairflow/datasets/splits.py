"""Finds out which splits a dataset's rows have now, so that they can keep them."""

import json
from pathlib import Path
from typing import Any

from pairflow.datasets.sources import write_whole
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml, validate
from pipeline.core.tables import read_table
from pipeline.readers.corpus import Corpus, Pair
from pipeline.readers.params import IngestParams
from pipeline.readers.resplit import Resplit
from pipeline.readers.store.ledger import LEDGER, Ledger, uncut_rows
from pipeline.readers.store.migration import OLD_LEDGER
from pipeline.readers.store.source import load_ledger


def own_ingest(params: Any, name: str) -> IngestParams | None:
    """Reads a dataset's `ingest` params; None unless it is of the user's own tables."""
    ingest = params["datasets"].get(name, {}).get("ingest", {})
    if ingest.get("reader") != "table":
        return None
    return validate(IngestParams, ingest, f"datasets.{name}.ingest")


def require_own(root: Path, name: str) -> IngestParams:
    params = read_yaml(root / "params.yaml")
    if (ingest := own_ingest(params, name)) is None:
        names = ", ".join(key for key in params["datasets"] if own_ingest(params, key))
        raise UserError(
            f"'{name}' is no dataset that `pairflow add` made. "
            + (f"Choose from {names}." if names else "Add one first.")
        )
    return ingest


def present_ledger(root: Path, name: str, ingest: IngestParams, corpus: Corpus | None) -> Ledger:
    """Gives the record with every row of `corpus` in it, which is None if unreadable."""
    assert ingest.resplit
    if ledger := load_ledger(root / ingest.path, ingest.resplit, corpus):
        ledger.keep(ledger.cut(uncut_rows(corpus)) if corpus else ())  # rows added by hand
    else:
        ledger = Ledger(ingest.resplit)
        ledger.keep(_ingested(root, name, ingest.resplit))
    if corpus:
        ledger.extend(corpus)
    return ledger


def write_ledger(root: Path, folder: Path, ledger: Ledger) -> None:
    write_whole(root, folder / LEDGER, ledger.write)
    (folder / OLD_LEDGER).unlink(missing_ok=True)


def _ingested(root: Path, name: str, resplit: Resplit) -> list[Pair]:
    """Lists the rows that its last run cut by the same params, since the scores are of those."""
    pairs, receipt = root / f"data/pairs/{name}.parquet", root / f"receipts/ingest@{name}.json"
    if not (pairs.exists() and receipt.exists()):
        return []
    used = json.loads(receipt.read_bytes())["params"][f"datasets.{name}.ingest"]
    if used["reader"] != "table" or Resplit(**used.get("resplit") or {}) != resplit:
        return []
    rows = (Pair(**row) for row in read_table(pairs, "pairs").to_pylist())
    return [pair for pair in rows if (pair.group or "").startswith("train-")]
