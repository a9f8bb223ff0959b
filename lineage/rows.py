"""From one prediction, or one row of a dataset, back to a line of a source file."""

from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from lineage.snapshot import Snapshot
from lineage.status import with_ancestors
from pipeline.core.errors import UserError
from pipeline.core.tables import read_table

_ANSWERS = {
    "evaluate": ("predictions", ["seed", "predicted", "probabilities", "stage"]),
    "faq_evaluate": (
        "faq_predictions",
        ["answer", "answer_file", "answer_line", "rank", "confidence", "confident"],
    ),
}
SCORING = tuple(f"{kind}@" for kind in _ANSWERS)


def recorded(snapshot: Snapshot, stage: str, prefix: str) -> tuple[str, Path | None]:
    """The file under `prefix` that a stage wrote or read, in the version that it recorded."""
    record = snapshot.records[stage]
    path, md5 = next(
        pair
        for pair in (*record.outs.items(), *record.inputs.items())
        if pair[0].startswith(prefix)
    )
    return path, snapshot.version(path, md5)


def trace_row(snapshot: Snapshot, path: str, row: int) -> dict[str, Any]:
    """`row` counts a dataset's rows from 0, as the `row` column of the predictions does."""
    stages = [name for name in snapshot.makers(path) if name in snapshot.records]
    scored = [name for name in stages if name.startswith(SCORING)]
    if len(scored) != 1 and not (len(stages) == 1 and path.startswith("data/pairs/")):
        raise UserError(
            "--row needs a run's predictions.parquet or a dataset in data/pairs, built."
        )
    stage = (scored or stages)[0]

    def pulled(prefix: str) -> tuple[str, Path]:
        name, file = recorded(snapshot, stage, prefix)
        if file is None:
            raise UserError(
                f"The version of {name} in {snapshot.name} is not here. Run `dvc fetch`."
            )
        return name, file

    dataset, file = pulled("data/pairs/")
    pairs = read_table(file, "pairs")
    if not 0 <= row < len(pairs):
        raise UserError(f"{dataset} has the rows 0 to {len(pairs) - 1}.")
    [pair] = pairs.slice(row, 1).to_pylist()
    found: dict[str, Any] = {"dataset": dataset, "row": row}
    if scored:
        kind, columns = _ANSWERS[stage.partition("@")[0]]
        table = read_table(pulled(f"runs/{stage.partition('@')[2]}/predictions")[1], kind)
        chosen = table.filter(pc.field("row") == row)
        if not len(chosen) and pair["split"] != "train":
            raise UserError(f"Row {row}'s question is scored once, under another of its rows.")
        if not len(chosen):
            raise UserError(f"Row {row} is in the {pair['split']} split, which is not scored.")
        found["predictions"] = chosen.select(columns).to_pylist()
    found |= {name: pair[name] for name in ("split", "left", "right", "label", "group")}
    if "mined" in pair:
        found |= {"mined": pair["mined"], "teacher_probabilities": pair["probabilities"]}
    if "rank" in pair:
        found["retrieval"] = {"rank": pair["rank"], "score": pair["score"]}

    ancestors = with_ancestors(snapshot.makers(dataset), snapshot.parents)
    ingest = next((name for name in ancestors if name.startswith("ingest@")), stage)
    sources = (snapshot.receipt(ingest) or {}).get("sources", [])
    for place in ("source", "question") if "question_file" in pair else ("source",):
        name = pair[f"{place}_file"]
        # A name inside an archive begins with the archive's.
        about = [s for s in sources if "folder" in s or name.startswith(s["file"])]
        found[place] = {**(about[0] if about else {}), "file": name, "line": pair[f"{place}_line"]}
    return found
