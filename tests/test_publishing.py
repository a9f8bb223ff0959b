"""A dataset's folder, as Hugging Face's `datasets` and MLCommons' `mlcroissant` open it."""

import json
import sys

import pytest

from pairflow.datasets.publishing.terms import terms_of
from pairflow.projects.project import create
from pipeline.core.errors import UserError
from tests.faqs import save
from tests.support import Project, preset

DATASET = "sample_wikiqa_3"
OPEN = """
import json, sys
import datasets, mlcroissant
loaded = datasets.load_dataset(sys.argv[1])
described = mlcroissant.Dataset(f"{sys.argv[1]}/croissant.json")
def plain(records, split):
    return [[r[f"{split}/left"].decode(), r[f"{split}/right"].decode(), r[f"{split}/label"]] for r in records]
print(json.dumps({
    "names": loaded["train"].features["label"].names,
    "datasets": {s: [[r["left"], r["right"], r["label"]] for r in rows] for s, rows in loaded.items()},
    "croissant": {s: plain(described.records(s), s) for s in loaded},
    "columns": loaded["test"].column_names,
}))
"""  # noqa: E501


def opened(project, folder):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder.with_name("hub"))}
    offline["CROISSANT_CACHE"] = str(folder.with_name("croissant"))
    return json.loads(project.call(sys.executable, "-c", OPEN, folder, env=offline).stdout)


def test_both_libraries_open_an_export_by_split(project, tmp_path):
    said = project.pairflow("export", DATASET, folder := tmp_path / "out")
    assert "warning" not in said.stderr
    rows = project.rows(f"data/pairs/{DATASET}.parquet")
    expected = {
        name: [[r["left"], r["right"], r["label"]] for r in rows if r["split"] == split]
        for split, name in {"train": "train", "dev": "validation", "test": "test"}.items()
    }
    read = opened(project, folder)
    assert read["datasets"] == read["croissant"] == expected
    assert read["names"] == ["unrelated", "related", "adequate"]
    assert read["columns"] == ["left", "right", "label", "group", "rank", "score"]
    card = (folder / "README.md").read_text()
    assert project.call("git", "rev-parse", "HEAD").stdout.strip() in card
    for fact in ("license: mit", "ranks 99 to 100", "share one index", "| passed |"):
        assert fact in card
    with pytest.raises(UserError, match="not an empty folder"):
        project.pairflow("export", DATASET, folder)


def test_an_edited_dataset_is_not_exported(project, tmp_path):
    path = project / f"data/pairs/{DATASET}.parquet"
    path.write_bytes((project / "data/pairs/sample_bq.parquet").read_bytes())
    project.call("dvc", "commit", "--force", f"three_class@{DATASET}")
    with pytest.raises(UserError, match="fails its check"):
        project.pairflow("export", DATASET, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_users_classes_stay_text_and_their_licence_is_told(tmp_path):
    create(tmp_path / "project")
    project, classes = Project(tmp_path / "project"), ["no", "<b>1 | 2</b>", "yes: #1"]
    rows = [[f"left {n}", f"right {n}", classes[n % 3]] for n in range(90)]
    file = save(tmp_path / "private name.csv", ["q1", "q2", "label"], rows)
    flags = ["--model=overlap", "--task=pairs", "--train", file, "--classes", ",".join(classes)]
    project.pairflow("add", "mine", *flags, "--licence=CC BY-ND 4.0")
    project.pairflow("add", "mine", *flags, "--replace")
    project.build("check@mine")
    said = project.pairflow("export", "mine", folder := tmp_path / "out").stderr
    assert "forbids passing on a changed copy" in said and "no commit records" in said
    assert "forbids" in project.pairflow("export", "mine", tmp_path / "out.csv").stderr
    assert opened(project, folder)["names"] == classes
    body = (folder / "README.md").read_text().split("---\n", 2)[2]
    assert "<b>" not in body and "forbids" in body and "private name" not in body


@pytest.mark.parametrize(
    ("stated", "licence", "warning"),
    [
        ("CC BY-SA 4.0", "cc-by-sa-4.0", None),
        ("cc-by-nc-4.0", "cc-by-nc-4.0", "for commercial use"),
        ("Proprietary", "other", "forbids passing it on"),
        ("Our own terms", "other", "does not know"),
        (None, "unknown", "has no licence"),
    ],
)
def test_a_licence_says_whether_rows_may_be_passed_on(stated, licence, warning):
    terms = terms_of("mine", {"ingest": {"path": "sources/mine"}, "licence": stated})
    assert terms.licence == licence
    assert warning in terms.warning if warning else terms.warning is None


def test_a_public_corpus_keeps_its_own_terms():
    datasets = preset("paper")["datasets"]
    warnings = {
        name: terms_of(name, entry | {"licence": "mit"}) for name, entry in datasets.items()
    }
    assert "forbid" in warnings["bq"].warning and "research" in warnings["wikiqa"].text
    assert all(terms.warning for terms in warnings.values())
