"""What `check --fix`, `add-run` and `remove` write."""

import re
import tomllib

import pytest

from pipeline.core import dvc_adapter
from pipeline.core.declarations import read_graph
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from tests.support import ROOT

MSMM = "sample_wikiqa_3-msmm"
FILES = ("params.yaml", "dvc.yaml", "wiring.yaml")
LABELER = {"ingest_ewt", "srl_train"}


def test_fix_derives_the_wiring_and_every_code_dependency(bare):
    before = {name: (bare / name).read_text() for name in FILES}
    (bare / "wiring.yaml").write_text("<<<<<<< ours\n")
    (bare / "dvc.yaml").write_text(
        re.sub(r" +- (pipeline|models)/[\w/.]+\n", "", before["dvc.yaml"])
    )
    with pytest.raises(UserError, match="check --fix"):
        bare.pairflow("check")
    bare.pairflow("check", "--fix")
    assert {name: (bare / name).read_text() for name in FILES} == before


def test_the_labeler_is_in_the_graph_only_while_a_run_reads_roles(bare):
    definition = (bare / "dvc.yaml").read_text()
    bare.pairflow("remove", MSMM)
    assert not LABELER & read_graph(bare.root).keys()
    bare.pairflow("add-run", "sample_wikiqa_3", "msmm")
    assert read_graph(bare.root).keys() > LABELER
    assert (bare / "dvc.yaml").read_text() == definition
    assert (bare / "wiring.yaml").read_text() == (ROOT / "wiring.yaml").read_text()


def test_only_works_twice_and_remove_keeps_the_source(bare):
    (bare / "presets").symlink_to(ROOT / "presets")
    for name in ("one", "two"):
        bare.pairflow("add", name, "--task", "pairs", "--train", "sample/bq/test.csv", "--only")
    assert [*read_yaml(bare / "params.yaml")["runs"]] == [
        f"{name}-{model}" for name in ("one", "two") for model in ("esim", "bi_encoder")
    ]
    bare.pairflow("remove", "one")
    kinds = ("ingest", "segment", "word2vec", "card", "untrained")
    left = {f"{kind}@two" for kind in kinds} | {"report"}
    left |= {f"{k}@two-{model}" for k in ("train", "evaluate") for model in ("esim", "bi_encoder")}
    assert read_graph(bare.root).keys() == left
    assert (bare / "sources/one/train.csv").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add-run", "sample_bq", "maii"], "already"),
        (["add-run", "sample_bq", "msmm"], "English only"),
        (["add-run", "sample_bq", "nothing"], "no model 'nothing'"),
        (["add-run", "nothing", "esim"], "no dataset 'nothing'"),
        (["remove", "nothing"], "no run and no dataset"),
    ],
)
def test_a_refusal_changes_nothing(bare, arguments, message):
    with pytest.raises(UserError, match=message):
        bare.pairflow(*arguments)
    assert (bare / "params.yaml").read_bytes() == (ROOT / "presets/sample.yaml").read_bytes()


def test_dvc_is_held_to_the_tested_versions():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"dvc{dvc_adapter.TESTED}" in wanted
