"""What Prefect's pages show of a run beside its logs: tags, changed values and assets."""

import re
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from prefect import get_client, runtime
from prefect.artifacts import create_table_artifact
from prefect.assets import Asset, AssetProperties

from flows import ROOT
from lineage.kinds.find import runs_of
from lineage.recorded import Recorded
from pipeline.core.declarations import Declaration, is_receipt
from pipeline.learning.differences import flattened


def tag(*tags: str) -> None:
    """Adds tags to the present flow run, by which the list of runs can be filtered."""
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(UUID(runtime.flow_run.id))
        client.update_flow_run(run.id, tags=sorted({*run.tags, *tags}))


def tag_contents(recorded: Recorded) -> None:
    datasets = (f"dataset:{name}" for name in recorded.snapshot.datasets)
    tag(*datasets, *(f"run:{run.name}" for run in runs_of(recorded)))


def show_result(old: Recorded, new: Recorded) -> None:
    """Tags the run with its result's commit, and lists the values that differ from `old`."""
    tag(f"result:{str(new.snapshot.commit)[:7]}")
    before, after = dict(_values(old)), dict(_values(new))
    rows = [
        {"kind": key[0], "name": key[1], "before": before.get(key), "after": after.get(key)}
        for key in sorted(before | after)
        if before.get(key) != after.get(key)
    ]
    if rows:
        description = f"What differs from {str(old.snapshot.commit)[:10]}."
        create_table_artifact(rows, key="changes", description=description)


def _values(recorded: Recorded) -> Iterator[tuple[tuple[str, str], Any]]:
    """Gives the params, the scores, and the hashes of inputs and datasets; never a row's text."""
    snapshot = recorded.snapshot
    for record in snapshot.records.values():
        yield from ((("param", key), str(value)) for key, value in flattened(record.params))
        for path, md5 in record.deps.items():
            if not snapshot.makers(path):
                yield ("input", path), md5[:8]
    for dataset in snapshot.datasets:
        if md5 := recorded.hash_of(f"data/pairs/{dataset}.parquet") or "":
            yield ("dataset", dataset), md5[:8]
    scores = snapshot.scores()
    for run in runs_of(recorded):
        for split in ("dev", "test", "traffic"):
            for name, value in scores.get(run.name, {}).get(split, {}).items():
                if name in run.SCORES:
                    yield ("score", f"{run.name} {split} {name}"), round(value, 4)


def assets_of(stage: Declaration) -> dict[str, Asset]:
    """Describes each output but the receipt. A key may hold few characters besides letters."""
    return {
        path: Asset(
            key="pairflow://" + re.sub(r"[^\w./@-]", "_", f"{ROOT.name}/{path}"),
            properties=AssetProperties(name=path, description=f"An output of {stage.name}."),
        )
        for path in stage.outs
        if not is_receipt(path)
    }
