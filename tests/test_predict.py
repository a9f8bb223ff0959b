"""Trained runs on raw text, inside their project and out of it."""

import csv
import io
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from pipeline.core.errors import UserError
from pipeline.features.faq.params import RerankParams
from pipeline.serving import answers
from pipeline.serving.faq.reranker import open_reranker, write_reranker
from pipeline.serving.folder import read_folder
from pipeline.serving.predictor import open_predictor
from tests.support import Project, pairflow
from tests.test_tables import delimited

MAII, MSMM = "sample_bq-maii", "sample_wikiqa_3-msmm"


def scored(project, run, file):
    """Writes the raw test texts to `file`; returns the evaluate stage's probabilities."""
    pairs = project.rows(f"data/pairs/{run.partition('-')[0]}.parquet")
    rows = [r for r in project.rows(f"runs/{run}/predictions.parquet") if r["split"] == "test"]
    file.write_text(
        delimited([[pairs[r["row"]][side] for side in ("left", "right")] for r in rows])
    )
    return np.array([row["probabilities"] for row in rows])


def assert_reproduces(output, expected):
    rows = list(csv.DictReader(io.StringIO(output)))
    assert [int(row["predicted"]) for row in rows] == expected.argmax(1).tolist()
    found = [[float(row[f"p_{n}"]) for n in range(expected.shape[1])] for row in rows]
    assert np.abs(found - expected).max() < 1e-5


@pytest.mark.parametrize("run", [MAII, MSMM])
def test_predict_reproduces_the_evaluate_stage_even_after_export(
    project, run, tmp_path, monkeypatch
):
    expected = scored(project, run, file := tmp_path / "pairs.csv")
    monkeypatch.setattr(answers, "_CHARACTERS_AT_ONCE", file.stat().st_size // 4)
    (project / "dictionaries/finance.txt").write_text("")  # the run keeps its own
    assert_reproduces(project.pairflow("predict", run, file).stdout, expected)
    project.pairflow("export", run, tmp_path / "模型 one")
    accuracy = project.read(f"runs/{run}/metrics.json")["test"]["accuracy"]
    shutil.rmtree(project.root)

    outside = Project(tmp_path)
    said = outside.call("pairflow", "predict", "模型 one", file, env={"HF_HUB_OFFLINE": "1"})
    assert_reproduces(said.stdout, expected)
    assert f"| test | {accuracy:.4f}" in (outside / "模型 one/README.md").read_text()
    assert f"train@{run}" in outside.read("模型 one/lineage.json")["stages"]


def test_candidates_are_ranked_and_formulas_stay_text(built, tmp_path):
    rows = [
        ["怎么还款", "=cmd|' /C calc'!A0"],
        ["@利息", "-1"],
        ["怎么还款", "如何还款 zzyzx"],
        ["@利息", ""],
    ]
    (file := tmp_path / "a.csv").write_text(delimited([["q1", "q2"], *rows]))
    said = built.pairflow("predict", MAII, file, "--rank")
    found = list(csv.DictReader(io.StringIO(said.stdout)))
    assert [(r["left"], r["rank"]) for r in found] == [
        (q, n) for q in ("怎么还款", "'@利息") for n in "12"
    ]
    assert float(found[0]["p_1"]) > float(found[1]["p_1"]) and "new to this run" in said.stderr
    assert {r["right"] for r in found} == {"'=cmd|' /C calc'!A0", "'-1", "如何还款 zzyzx", ""}
    best = built.pairflow("predict", MAII, file, "--top", "1", "--format", "jsonl").stdout
    best = [json.loads(line) for line in best.splitlines()]
    assert [(r["line"], r["left"]) for r in best] == [
        (int(found[0]["line"]), "怎么还款"),
        (int(found[2]["line"]), "@利息"),
    ]


def test_a_model_is_never_run_with_other_parts_than_its_own(project, tmp_path):
    scored(project, MSMM, file := tmp_path / "pairs.csv")
    project.pairflow("export", MAII, folder := tmp_path / "model")
    manifest = json.loads((folder / "pairflow.json").read_text())
    (folder / "pairflow.json").write_text(json.dumps(manifest | {"probe": [[2, 2], [2, 2]]}))
    with pytest.raises(UserError, match=r"another models/maii\.py"):
        pairflow("predict", folder, file)
    (folder / "model/seed-1.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match="missing or damaged"):
        pairflow("predict", folder, file)
    for arguments, message in [
        (["predict", "nothing", file], f"those are {MAII}"),
        (["predict", MAII, file, "--seed", "9"], "seed 9. Choose from: 1"),
        (["export", MAII, folder], "not an empty folder"),
        (["export", MAII, "a.csv"], "A run exports to a folder"),
        (["export", "sample_bq", "out", "--int8"], "go with a run"),
        (["export", "sample_bq", file], "exists already"),
    ]:
        with pytest.raises(UserError, match=message):
            project.pairflow(*arguments)


def test_datasets_export_in_three_formats(bare):
    bare.replace("sample/bq/test.csv", "\n", "\n=HYPERLINK(1),+1,0\n")
    (bare / "mine").mkdir()
    (bare / "sample/bq/test.csv").rename(bare / "mine/a.csv")
    bare.pairflow("add", "own", "--task", "pairs", "--train", "mine/a.csv")
    bare.stages("ingest@own")
    rows = bare.rows("data/pairs/own.parquet")
    for suffix in ("parquet", "jsonl", "csv"):
        bare.pairflow("export", "own", f"out/a.{suffix}")
    assert pq.read_table(bare / "out/a.parquet").to_pylist() == rows
    assert [json.loads(line) for line in (bare / "out/a.jsonl").read_text().splitlines()] == rows
    first, *others = csv.DictReader(io.StringIO((bare / "out/a.csv").read_text("utf-8-sig")))
    assert (first["left"], first["right"]) == ("'=HYPERLINK(1)", "'+1")
    assert others == [{name: str(value) for name, value in row.items()} for row in rows[1:]]


@pytest.mark.parametrize("run", [MAII, MSMM])
def test_a_pair_model_reranks_by_the_odds_of_its_last_class(built, tmp_path, run):
    built.pairflow("export", run, folder := tmp_path / "model")
    path = folder if run == MSMM else built / f"runs/{run}/model"
    write_reranker(RerankParams(path=str(path)), tmp_path / "reranker", int8=False)
    rows = built.rows(f"data/pairs/{run.partition('-')[0]}.parquet")[:4]
    question, answers = rows[0]["left"], [row["right"] for row in rows]
    with open_predictor(read_folder(folder)) as predictor:
        expected = predictor([(question, answer) for answer in answers])[:, -1]
    with open_reranker(tmp_path, parts=False) as judge:
        assert 1 / (1 + np.exp(-judge(question, answers))) == pytest.approx(expected, abs=1e-5)
