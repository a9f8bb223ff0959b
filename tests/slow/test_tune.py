"""`pairflow tune`, with its own Prefect server, on a dataset that is not yet committed."""

import csv
import io
import re
import subprocess

from pipeline.core.params import read_yaml
from tests.support import ROOT, Project

RUN = "mine-overlap"


def test_the_best_experiment_on_dev_is_written_and_not_trained_again(tmp_path):
    subprocess.run(["pairflow", "init", tmp_path / "desk"], check=True)
    project, source = Project(tmp_path / "desk"), ROOT / "sample/bq/train.tsv"
    project.pairflow("add", "mine", "--task=pairs", "--train", source, "--model=overlap", "--only")
    for key, value in {"epochs": 1, "learning_rate": 0.00001, "select_by": "loss"}.items():
        project.set(f"runs.{RUN}.{key}", value)
    assert "is no run" in project.call("pairflow", "tune", "mine", code=1).stderr
    said = project.call("pairflow", "tune", RUN, "--trials", "3", env={"OMP_NUM_THREADS": "2"})
    losses = dict(re.findall(rf"^({RUN}-tune-\S+) +(\S+)$", said.stdout, re.M))
    best = min(losses, key=lambda name: float(losses[name]))
    assert len(losses) == 3 and not best.endswith("-0")
    assert not (project / f"runs/{RUN}").exists() and not (project / ".pairflow/tuning").exists()

    shown = csv.DictReader(io.StringIO(project.call("dvc", "exp", "show", "--csv").stdout))
    rows = {row["Experiment"]: row for row in shown if row["Experiment"]}
    assert {name: f"{float(row['dev.loss']):.4f}" for name, row in rows.items()} == losses
    assert "test.accuracy" not in rows[best]
    written = read_yaml(project / "params.yaml")["runs"][RUN]
    assert written["learning_rate"] == float(rows[best][f"runs.{RUN}.learning_rate"])
    assert project.repro("evaluate") == [f"evaluate@{RUN}"]
    assert f"{project.read(f'runs/{RUN}/metrics.json')['dev']['loss']:.4f}" == losses[best]

    for key in ("epochs", "patience"):
        project.set(f"runs.{RUN}.{key}", 100_000)
    before = (project / "params.yaml").read_bytes()
    late = project.call("pairflow", "tune", RUN, "--minutes", "0.05", code=1)
    assert "the time ran out" in late.stderr and (project / "params.yaml").read_bytes() == before
