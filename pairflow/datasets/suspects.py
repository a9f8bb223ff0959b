"""Has the `suspects` stage judge a dataset's labels, and reads its result."""

from pathlib import Path
from typing import Any

from pairflow.projects.repro import repro
from pairflow.projects.wiring.completion import language_of, put
from pairflow.projects.wiring.draft import Draft
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.progress import say
from pipeline.core.tables import read_about, read_table
from pipeline.learning.matcher.origins import source_of


def find_suspects(root: Path, dataset: str, top: int) -> list[dict[str, Any]]:
    """The likeliest mistake first. The stage stays in the graph, and reruns when the rows do."""
    params = read_yaml(root / "params.yaml")
    language_of(params, dataset)
    if new := dataset not in (params.get("suspects") or {}):
        _switch(root, dataset, on=True)
    try:
        repro(root, "--quiet", f"suspects@{dataset}")
    except UserError:
        if new:
            _switch(root, dataset, on=False)
        raise
    if new:
        say(f"params.yaml now has suspects.{dataset}, so `dvc repro` keeps this list up to date.")

    path = root / "data" / "suspects" / f"{dataset}.parquet"
    ingest = params["datasets"][source_of(params, dataset)]["ingest"]
    folder, names = ingest.get("path"), read_about(path, "suspects")["classes"]
    classes = [int(name) if name.removeprefix("-").isdecimal() else name for name in names]
    if len(names) == 2 and not ingest.get("table", {}).get("classes"):
        classes = [0, 1]  # as `inspect` shows yes and no
    return [
        {
            "file": f"{folder}/{row['source_file']}" if folder else row["source_file"],
            "line": row["source_line"],
            "left": row["left"],
            "right": row["right"],
            "label": classes[row["label"]],
            "suggested": classes[row["suggested"]],
        }
        for row in read_table(path, "suspects").slice(0, top).to_pylist()
    ]


def _switch(root: Path, dataset: str, on: bool) -> None:
    draft = Draft(root)
    if on:
        put(draft.params, "suspects", dataset, {"folds": 5})
    else:
        del draft.params["suspects"][dataset]
    draft.fix(models=False)
