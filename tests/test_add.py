"""From a user's file to a scored model."""

import csv
import json
from collections import defaultdict

import pytest

from pairflow.projects.recipes import MULTILINGUAL
from pipeline.core.declarations import read_graph
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from tests.desks import tiny_encoder
from tests.support import ROOT, real_data
from tests.test_tables import delimited, workbook

with (ROOT / "sample/bq/test.csv").open(encoding="utf-8-sig", newline="") as sample:
    PAIRS = list(csv.reader(sample))[1:]
ANSWERS = [
    line.split("\t") for line in (ROOT / "sample/wikiqa/WikiQA-train.txt").read_text().splitlines()
]
FAQ = [["Question", "Answer"], *[row[:2] for row in ANSWERS if row[2] == "1"][:40]]


def add(project, content, *flags, name="mine", file="a.csv", task="pairs"):
    (project / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return project.pairflow("add", name, "--task", task, "--train", file, *flags)


@pytest.mark.slow
def test_spreadsheets_become_a_report_with_no_edits(project):
    labelled = [
        ["问题1", "问题2", "标签"],
        *([a, b, "是" if c == "1" else "否"] for a, b, c in PAIRS),
    ]
    hostile = "我的 ${key}; touch pwned $(touch pwned).csv"
    add(project, delimited(labelled).encode("gbk"), "--only", file=hostile)
    said = add(project, workbook(FAQ), "--model", "qa_cnn", name="faq", file="f.xlsx", task="qa")
    assert (
        "faq-qa_cnn" in said.stdout
        and "# The sample preset" in (project / "params.yaml").read_text()
    )
    params = read_yaml(project / "params.yaml")
    assert params["runs"]["mine-bi_encoder"]["encoder"]["name"] == MULTILINGUAL
    tiny_encoder(project / "encoder")
    project.set("runs.mine-bi_encoder.encoder", {"path": "encoder"})
    project.set("untrained", {"mine": {"path": "encoder"}})
    project.pairflow("check", "--fix")
    project.build()
    report, said = (project / "reports/index.md").read_text(), project.pairflow("scores").stdout
    assert "Best on dev for mine: mine-" in said and "untrained encoder, mine" in said
    assert "mine-esim" in report and "faq-qa_cnn" in report and "sample_bq-maii" not in report
    assert not (project / "pwned").exists()
    rows = project.rows("data/pairs/mine.parquet")
    assert [[row["left"], row["right"], str(row["label"])] for row in rows] == PAIRS
    assert project.read("runs/mine-esim/metrics.json")["test"]["accuracy"] > 0.5
    labels = defaultdict(list)
    for row in project.rows("data/pairs/faq_3.parquet"):
        labels[row["left"]].append(row["label"])
    assert all({0, 2} <= set(found) for found in labels.values())
    assert project.json("pairflow", "audit")["findings"] == []


def splits_by_text(project, *sides):
    project.stages("ingest@mine")
    found = defaultdict(set)
    for row in project.rows("data/pairs/mine.parquet"):
        for side in sides:
            found[row[side]].add(row["split"])
    return found


def test_splits_are_seeded_and_keep_a_question_together_on_either_side(bare):
    rows = [
        [f"ask {n} {a}", f"ask {n} {b}", int(a < b)]
        for n in range(50)
        for a, b in ("ab", "cb", "ca")
    ]
    add(bare, delimited(rows))
    found = splits_by_text(bare, "left", "right")
    assert {len(splits) for splits in found.values()} == {1}
    assert bare.read("receipts/ingest@mine.json")["splits"] == {"train": 120, "dev": 15, "test": 15}
    add(bare, workbook([["Title"], *rows[::-1]]), "--replace", file="a.xlsx")
    assert splits_by_text(bare, "left", "right") == found
    assert next(bare.root.glob(".pairflow/replaced-mine-*/train.csv")).read_text() == delimited(
        rows
    )
    add(bare, delimited(rows), "--replace", "--seed", "2")
    assert splits_by_text(bare, "left", "right") != found


@pytest.mark.parametrize(("no", "yes"), [("not duplicate", "Duplicate"), ("不相似", "相似")])
def test_the_positive_class_comes_last(bare, no, yes):
    add(bare, delimited([[a, b, yes if c == "1" else no] for a, b, c in PAIRS]))
    bare.stages("ingest@mine")
    assert [str(row["label"]) for row in bare.rows("data/pairs/mine.parquet")] == [
        p[2] for p in PAIRS
    ]


def test_each_model_gets_what_it_needs(bare):
    models = ["--model", "msmm", "--model", "ckann", "--model", "cross_encoder"]
    add(bare, delimited(FAQ), *models, task="qa")
    assert {"srl@mine_3", "wordnet@mine_3", "graph@mine_3"} <= read_graph(bare.root).keys()
    add(bare, delimited(FAQ), "--replace", "--language", "zh", task="qa")
    assert [name for name in read_graph(bare.root) if name.endswith("@mine_3")] == [
        "three_class@mine_3",
        "derived_check@mine_3",
        "derived_card@mine_3",
        "untrained@mine_3",
    ]
    assert read_yaml(bare / "params.yaml")["datasets"]["mine"]["segment"]["tokenizer"] == "jieba"


CLEAN = delimited(PAIRS)


@pytest.mark.parametrize(
    ("content", "flags", "options", "message"),
    [
        (CLEAN, [], {"name": "a; rm -rf x"}, "cannot name a dataset"),
        (CLEAN, [], {"name": "问答"}, "ASCII letters"),
        (CLEAN, [], {"name": "../up"}, "cannot name a dataset"),
        (CLEAN, ["--replace"], {"name": "Sample_BQ"}, "Choose another name"),
        (CLEAN, ["--model", "msmm"], {}, "English only"),
        (CLEAN, ["--model", "bert"], {}, "Choose from abcnn"),
        (CLEAN, ["--model", "esim", "--encoder", "x/y"], {}, "goes with"),
        (CLEAN, ["--dev", "missing.csv"], {}, "does not exist"),
        (CLEAN, ["--test", "a.csv"], {}, "two splits"),
        (CLEAN, ["--left", "title"], {}, "has no column 'title'"),
        (CLEAN, ["--encoding", "nonsense"], {}, "not text in nonsense"),
        (delimited(PAIRS[:3]), [], {}, "too few"),
        (delimited([row for row in PAIRS if row[2] == "1"]), [], {}, "same label"),
        (delimited(FAQ), [], {}, "--task qa"),
        (delimited([*FAQ, ["", "more"]]), [], {"task": "qa"}, "line 42: the question"),
        (
            delimited([[*row, "xy"[n % 2] * 5] for n, row in enumerate(FAQ[1:])]),
            [],
            {"task": "qa"},
            "--label none",
        ),
        (CLEAN, ["--language", "German"], {}, "ISO 639"),
    ],
    ids=range(17),
)
def test_a_mistake_says_what_to_do_and_changes_nothing(bare, content, flags, options, message):
    before = (bare / "params.yaml").read_bytes()
    with pytest.raises(UserError, match=message):
        add(bare, content, *flags, **options)
    assert (bare / "params.yaml").read_bytes() == before and not list(bare.root.glob("sources/*"))


@pytest.mark.slow
def test_real_files_are_read_whole(bare):
    bare.pairflow("add", "mine", "--task", "pairs", "--train", real_data("afqmc") / "train.txt")
    assert {len(splits) for splits in splits_by_text(bare, "left").values()} == {1}
    assert bare.read("receipts/ingest@mine.json")["rows"]["out"] == 34_334
    lines = (real_data("insuranceqa_pairs") / "valid.jsonl").read_text().splitlines()
    rows = [[text.strip() for text in json.loads(line).values()] for line in lines]
    add(bare, workbook(rows), "--replace", file="a.xlsx", task="qa")
    bare.stages("ingest@mine")
    assert [[row["left"], row["right"]] for row in bare.rows("data/pairs/mine.parquet")] == rows
