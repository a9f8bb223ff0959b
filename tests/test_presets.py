"""A preset cut down to the sources at hand, and the estimate of its time."""

import shutil
from contextlib import chdir
from types import SimpleNamespace

import pytest

from lineage.estimates import stages
from lineage.estimates.probes import Pace, model_pace
from lineage.estimates.sizes import size_of
from lineage.status import parents_of
from pairflow.projects.project import use_preset
from pipeline.core.declarations import read_graph
from pipeline.core.errors import UserError
from pipeline.core.formats import write_json
from pipeline.core.params import read_yaml
from pipeline.learning.matcher.params import RunParams
from tests.support import ROOT, lay_out, preset, real_data


def test_the_paper_preset_keeps_what_is_at_hand_and_names_the_rest(tmp_path, monkeypatch, capsys):
    project, paper = lay_out(tmp_path / "project"), preset("paper")
    shutil.copytree(ROOT / "presets", project / "presets")
    for name in paper["datasets"]["wikiqa"]["ingest"]["files"]:
        (tmp_path / "data/wikiqa").mkdir(parents=True, exist_ok=True)
        (tmp_path / "data/wikiqa" / name).touch()
    (tmp_path / "data/glove").mkdir()
    (tmp_path / "data/glove/glove.840B.300d.zip").touch()
    monkeypatch.setenv("PAIRFLOW_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("PAIRFLOW_CACHE", str(tmp_path / "cache"))
    use_preset(project.root, "paper", at_hand=True)

    kept, said = read_yaml(project / "params.yaml"), capsys.readouterr().err
    assert kept["runs"] == {
        name: run
        for name, run in paper["runs"].items()
        if run["dataset"] == "wikiqa_3"
        if run["model"] != "msmm" or run["options"].get("srl") is False
    }
    assert list(kept["datasets"]) == ["wikiqa"] and "srl_train" not in read_graph(project.root)
    named = set(said.replace(",", " ").split())
    assert named >= {*paper["runs"]} - {*kept["runs"]} and not named & {*kept["runs"]}
    assert {"bq/test.csv", "ewt/propbank-release.tar.gz"} <= named


def estimator(project):
    graph = read_graph(project.root)
    return stages.Estimator(SimpleNamespace(graph=graph, parents=parents_of(graph)))


def test_an_estimate_counts_rows_seeds_and_the_epochs_that_it_can_know(tmp_path, monkeypatch):
    project, run = lay_out(tmp_path, "paper"), "bq-maii"
    monkeypatch.setattr(stages, "model_pace", lambda *_: Pace(1e-3, 1e-4))
    monkeypatch.setattr(stages, "slowness", lambda: 0)
    monkeypatch.chdir(project.root)
    epoch = 100_000 * 1e-3 + 10_000 * 1e-4
    assert estimator(project)(f"train@{run}") == (pytest.approx(3 * 20 * epoch), True)
    assert estimator(project)(f"evaluate@{run}").seconds == pytest.approx(3 * 20_000 * 1e-4)

    graph, epochs = read_graph(), {"1": {"run": 7}, "2": {"run": 9}, "3": {"run": 8}}
    entry = {"recipe": stages.recipe(run, graph, parents_of(graph)), "epochs": epochs}
    write_json(project / "results/paper.json", [entry])
    assert estimator(project)(f"train@{run}") == (pytest.approx(24 * epoch), False)
    with pytest.raises(UserError, match="size of its file"):
        estimator(project)("word2vec@wikiqa")


@pytest.mark.parametrize("run", ["msmm", "ckann", "overlap"])
def test_a_model_is_timed_without_its_data(run):
    params = RunParams(**preset("paper")["runs"][f"wikiqa_3-{run}"] | {"batch_size": 2})
    assert min(model_pace(params, 3, 5, 8)) > 0


def test_a_corpus_has_about_the_size_that_is_assumed_before_it_is_read(tmp_path):
    real_data("wikiqa")
    project, params = lay_out(tmp_path, "paper"), preset("paper")
    with chdir(project.root):
        assumed = size_of("wikiqa", params)
        project.stages("ingest@wikiqa")
        assert vars(size_of("wikiqa", params)) == pytest.approx(vars(assumed), rel=0.15)
        assert size_of("wikiqa_3", params).rows == pytest.approx(16_706, rel=0.15)
