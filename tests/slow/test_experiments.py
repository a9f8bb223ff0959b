"""DVC's experiments, on a dataset that was added and not yet committed."""

import csv
import io
import subprocess

from tests.support import ROOT, Project


def test_experiments_run_aside_and_are_shown_in_a_few_columns(tmp_path):
    subprocess.run(["pairflow", "init", tmp_path / "desk"], check=True)
    project, source = Project(tmp_path / "desk"), ROOT / "sample/bq/test.csv"
    project.pairflow(
        "add", "mine", "--task", "pairs", "--train", source, "--model", "overlap", "--only"
    )
    project.drop_baselines()
    run = ["dvc", "exp", "run", "evaluate", "--set-param"]
    project.call(*run, "runs.mine-overlap.epochs=1", "--temp")
    project.call(*run, "runs.mine-overlap.epochs=2", "--queue")
    project.call("dvc", "exp", "run", "--run-all")
    rows = list(
        csv.DictReader(io.StringIO(project.call("pairflow", "experiments", "--csv").stdout))
    )
    scored = [row for row in rows if row["Experiment"]]
    assert sorted(row["runs.mine-overlap.epochs"] for row in scored) == ["1", "2"]
    assert len(scored[0]) < 16 and float(scored[0]["test.auc"]), list(scored[0])
