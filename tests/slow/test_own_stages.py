"""A user's own model and stages, as the manual shows them and as DVC allows them."""

import socket

from tests.support import Project, manual_examples

STAGES = """
  clean:
    cmd:
      - mkdir -p sources/own
      - cp sample/bq/test.csv sources/own/train.csv
    deps: [sample/bq/test.csv]
    params: [team.owner, {more.toml: [size]}]
    outs: [sources/own/train.csv: {cache: false}]
  each:
    foreach: [a, b]
    do:
      cmd: cp runs/own-bag/metrics.json ${item}.json
      deps: [runs/own-bag/metrics.json]
      outs: ["${item}.json"]
  grid:
    matrix: {x: [1, 2], y: [a]}
    wdir: presets
    cmd: cp ../${item.y}.json ${item.x}.json
    deps: ["../${item.y}.json"]
    params: [../more.toml: ]
    metrics: ["${item.x}.json": {cache: false}]
  look:
    cmd: test -s b.json
    deps: [b.json]
"""
NESTED = "stages: {last: {cmd: cp ../presets/1.json out, deps: [../presets/1.json], outs: [out]}}"


def test_every_command_works_beside_them(tmp_path):
    Project(tmp_path).call("pairflow", "init", "desk")
    project = Project(tmp_path / "desk")
    model, stage, entry = manual_examples("extending.md")
    project.pairflow(
        "add", "own", "--task=pairs", "--train=sample/bq/test.csv", "--model=esim", "--only"
    )
    project.drop_baselines()
    (project / "models/bag.py").write_text(model)
    project.call("pairflow", "add-run", "own", "bag")
    checked = project.call("pytest", "tests/test_models.py", "-k", "bag", "-p", "no:cacheprovider")
    assert "8 passed" in checked.stdout
    project.pairflow("remove", "own-esim")
    project.set("runs.own-bag.epochs", 2)
    project.set("team", {"owner": "support"})
    (project / "pipeline/stages/count.py").write_text(stage)
    (project / "dvc.yaml").write_text((project / "dvc.yaml").read_text() + entry + STAGES)
    (project / "more.toml").write_text("size = 1")
    (project / "sub").mkdir()
    (project / "sub/dvc.yaml").write_text(NESTED)
    assert "the code that count imports" in project.call("pairflow", "check", "--fix").stdout

    project.call("dvc", "repro", "--all-pipelines", env={"HF_HUB_OFFLINE": "1"})
    assert project.read("data/counts/own.json") == {"rows": 200}
    assert not (project / "data/labeler").exists()
    first = project.commit()
    (project / "more.toml").write_text("size = 2")
    (project / "sub/out").unlink()
    assert "clean: it is stale" in project.call("pairflow", "audit", code=1).stdout
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}"
        project.call("pairflow", "run", env={"HTTP_PROXY": dead, "NO_PROXY": "", "no_proxy": ""})
    assert project.read("sub/out") == project.read("runs/own-bag/metrics.json")
    audit = project.json("pairflow", "audit", "--replay", "clean", "--replay", "grid@1-a")
    assert not audit["findings"] and audit["replayed"] == ["clean", "grid@1-a"]

    stages = project.json("pairflow", "lineage", "sub/out", "--rev", first)["stages"]
    plain = [name for name, stage in stages.items() if not stage["has_receipt"]]
    assert plain == ["clean", "each@a", "grid@1-a", "sub/dvc.yaml:last"]
    assert stages["clean"]["params"] == {"team.owner": "support", "more.toml:size": 1}
    assert project.pairflow("lineage", "sub/out").stdout.count("no receipt") == 4
    assert "more.toml:size: 1 → 2" in project.pairflow("diff", first).stdout
    project.call("pairflow", "export", "own-bag", tmp_path / "model")
    assert "clean" in project.read("../model/lineage.json")["stages"]
