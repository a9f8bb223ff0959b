"""DVC's experiments, on a dataset that was added and not yet committed."""

import csv
import io
import json
import subprocess

from lineage.snapshot import Snapshot
from tests.support import ROOT, Project


def test_experiments_run_aside_and_show_what_differs_first(tmp_path):
    subprocess.run(["pairflow", "init", tmp_path / "desk"], check=True)
    project, source = Project(tmp_path / "desk"), ROOT / "sample/bq/test.csv"
    project.pairflow(
        "add", "mine", "--task", "pairs", "--train", source, "--model", "overlap", "--only"
    )
    project.drop_baselines()
    run = ["dvc", "exp", "run", "evaluate", "--set-param"]
    terms = "datasets.mine.segment.dictionary"  # a path that params.yaml does not have yet
    new_path = ["-S", f"+{terms}=dictionaries/finance.txt", "-S", f"wiring.yaml:~{terms}"]
    project.call(*run, "runs.mine-overlap.epochs=1", *new_path, "--temp")
    project.call(*run, "runs.mine-overlap.epochs=2", "--queue")
    project.call("dvc", "exp", "run", "--run-all")
    rows = list(csv.DictReader(io.StringIO(project.pairflow("experiments", "--csv").stdout)))
    first, *columns = rows[0]
    assert first == "experiment" and {*columns[:2]} == {terms, "runs.mine-overlap.epochs"}
    assert columns[2:] == ["run", "score", "dev", "test", "95% of test", "note"]
    scored = [row for row in rows if row["run"]]
    assert sorted(row["runs.mine-overlap.epochs"] for row in scored) == ["1", "2"]
    for row in scored:
        path = "runs/mine-overlap/metrics.json"
        accuracy = json.loads(Snapshot(project.root, row["experiment"]).read(path))["test"][
            "accuracy"
        ]
        low, high = map(float, row["95% of test"].split(" to "))
        assert row["test"] == f"{accuracy:.4f}" and low < accuracy < high
