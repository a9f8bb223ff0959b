"""Traces one prediction, or one row of a dataset, back to a line of a source file."""

from typing import Any

import pyarrow.compute as pc

from lineage.kinds.find import runs_of
from lineage.recorded import Recorded
from lineage.status import with_ancestors
from pipeline.core.errors import UserError
from pipeline.core.tables import read_table
from pipeline.readers.corpus import place_in


def trace_row(recorded: Recorded, path: str, row: int) -> dict[str, Any]:
    """`row` counts a dataset's rows from 0, as the `row` column of the predictions does."""
    snapshot = recorded.snapshot
    stages = [name for name in snapshot.makers(path) if name in snapshot.records]
    scored = [run for run in runs_of(recorded) if run.scoring in stages]
    if len(scored) != 1 and not (len(stages) == 1 and path.startswith("data/pairs/")):
        raise UserError(
            "--row needs a run's predictions.parquet or a dataset in data/pairs, built."
        )
    stage = scored[0].scoring if scored else stages[0]
    dataset, md5 = snapshot.records[stage].file_under("data/pairs/")
    pairs = read_table(recorded.path(dataset, md5), "pairs")
    if not 0 <= row < len(pairs):
        raise UserError(f"{dataset} has the rows 0 to {len(pairs) - 1}.")
    [pair] = pairs.slice(row, 1).to_pylist()
    traced: dict[str, Any] = {"dataset": dataset, "row": row}
    if scored:
        kind, columns = scored[0].PREDICTIONS
        table = read_table(scored[0].input(f"runs/{scored[0].name}/predictions"), kind)
        chosen = table.filter(pc.field("row") == row)
        if not len(chosen) and pair["split"] != "train":
            raise UserError(f"Row {row}'s question is scored once, under another of its rows.")
        if not len(chosen):
            raise UserError(f"Row {row} is in the {pair['split']} split, which is not scored.")
        traced["predictions"] = chosen.select(columns).to_pylist()
    traced |= {name: pair[name] for name in ("split", "left", "right", "label", "group")}
    if pair.get("entry"):
        traced["entry"] = pair["entry"]
    if "mined" in pair:
        traced |= {"mined": pair["mined"], "teacher_probabilities": pair["probabilities"]}
    if "rank" in pair:
        traced["retrieval"] = {"rank": pair["rank"], "score": pair["score"]}

    ancestors = with_ancestors(snapshot.makers(dataset), snapshot.parents)
    ingest = next((name for name in ancestors if name.startswith("ingest@")), stage)
    sources = (snapshot.receipt(ingest) or {}).get("sources", [])
    for place in ("source", "question") if "question_file" in pair else ("source",):
        name, line = pair[f"{place}_file"], pair[f"{place}_line"]
        if name in snapshot.records[ingest].outs:  # a FAQ's mined rows name rows of its dataset
            traced[place] = trace_row(recorded, name, line)["source"]
            continue
        # A name inside an archive begins with the archive's.
        about = [s for s in sources if "folder" in s or name.startswith(s["file"])]
        traced[place] = {**(about[0] if about else {}), "file": name, "line": line}
    if origin := pair.get("origin"):
        traced["stored"] = traced["source"]
        traced["source"] = dict(zip(("file", "line"), place_in(origin, origin, 0), strict=True))
    return traced
