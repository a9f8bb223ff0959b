"""A cross-encoder in 8 bits, as an export and as a teacher."""

import re

import numpy as np
import pytest
from sklearn.metrics import accuracy_score

import pairflow
from pipeline.core.errors import UserError
from tests.support import MINILM, ROOT, Project
from tests.support import pairflow as command

RUN = "sample_wikiqa-cross_encoder"


def test_int8_keeps_close_to_the_run_and_its_card_has_its_own_scores(tmp_path):
    command("init", tmp_path / "desk")
    project = Project(tmp_path / "desk")
    project.pairflow("add-run", "sample_wikiqa", "cross_encoder", "--encoder", MINILM)
    settings = {"options": {"layers": 2}, "epochs": 1, "encoder_rate": 0.0003, "precision": "fp32"}
    for key, value in settings.items():
        project.set(f"runs.{RUN}.{key}", value)
    project.pairflow("add-run", "sample_wikiqa", "overlap", "--teacher", RUN)
    project.set(f"teachers.{RUN}.int8", True)
    project.repro(f"evaluate@{RUN}", "distil_score")
    project.pairflow("export", RUN, folder := tmp_path / "model", "--int8", "--threshold", "0.4")

    rows = pairflow.dataset("sample_wikiqa", project.root).query("split == 'test'")
    pairs = list(zip(rows["left"], rows["right"], strict=True))
    stored = project.rows(f"runs/{RUN}/predictions.parquet")
    exact = np.array([row["probabilities"] for row in stored if row["split"] == "test"])
    scored = pairflow.dataset(f"{RUN}_scored", project.root).tail(20)
    with pairflow.load(folder) as model:
        found = model.predict(pairs)
        np.testing.assert_allclose(model.predict(pairs[7:8]), found[7:8], atol=1e-6)
        taught = model.predict(zip(scored["left"], scored["right"], strict=True))
    assert 0 < np.abs(found - exact).mean() < exact[:, 1].std() / 2
    np.testing.assert_allclose(taught, np.stack(scored["probabilities"]), atol=1e-5)
    card = (folder / "README.md").read_text()
    [accuracy] = re.findall(r"^\| test \| (\S+)", card, re.M)
    assert accuracy == f"{accuracy_score(rows['label'], found.argmax(1)):.4f}" and "int8" in card
    with pytest.raises(UserError, match="without --int8"):
        command("predict", folder, ROOT / "sample/bq/test.csv", "--device", "cuda")
