"""The checks between a dataset and its training."""

import random
from collections import defaultdict

import pyarrow as pa
import pytest

from pipeline.check import check
from pipeline.core.errors import UserError
from pipeline.core.tables import write_table
from pipeline.learning.checks.contents import check_contents
from pipeline.learning.checks.drift import check_drift
from pipeline.learning.checks.params import Limits
from pipeline.learning.checks.rows import Rows
from tests.faqs import save
from tests.support import Project, lay_out, real_data

RUN = "mine-overlap"


def pairs(split, count):
    return [[f"{split} left {n}", f"{split} right {n}", n % 2] for n in range(count)]


TRAIN, DEV, TEST = pairs("train", 100), pairs("dev", 40), pairs("test", 40)


def write_splits(project, train=TRAIN, dev=DEV, test=TEST, folder="sources/mine"):
    splits = {"train": train, "dev": dev, "test": test}
    return {
        s: save(project / folder / f"{s}.csv", ["q1", "q2", "label"], splits[s]) for s in splits
    }


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    project = lay_out(tmp_path_factory.mktemp("checks") / "project")
    files = (f"--{split}={file}" for split, file in write_splits(project, folder=".").items())
    project.pairflow("add", "mine", "--task=pairs", "--model=overlap", *files)
    project.set(f"runs.{RUN}.epochs", 1)
    return project


@pytest.fixture
def mine(added, tmp_path):
    return Project.copy(added, tmp_path / "project")


MIRRORED = [[right.upper(), f"{left}?", label] for left, right, label in TRAIN[:12]]
FLIPPED = [[left, right, 1 - label] for left, right, label in TRAIN[:12]]
FAULTS = {
    "missing_class": ({"test": TEST[::2]}, {}, "test has no row of the class 'same'"),
    "max_shared_pairs": (
        {"test": TEST + MIRRORED},
        {},
        r"12 of 52 test rows stand .*\(test.csv, lines 42, 43, 44, 45, 46; and 7 more\)",
    ),
    "max_shared_texts": (
        {"dev": [*DEV, ["new", TRAIN[0][0], 1]]},
        {"max_shared_texts": 0},
        r"1 of 41 dev rows have a question .*\(dev.csv, line 42\)",
    ),
    "max_conflicts": ({"train": TRAIN + FLIPPED}, {}, r"24 of 192 rows .*train.csv, lines 2, 3,"),
    "max_empty": (
        {"train": [*TRAIN, ["alone", "", 0]]},
        {"max_empty": 0},
        r"1 of 181 rows .*\(train.csv, line 102\)",
    ),
    "min_rows": ({}, {"min_rows": {"dev": 41}}, "dev has 40 rows, and needs 41"),
    "min_class_share": (
        {"train": TRAIN[::2] + TRAIN[1:20:2]},
        {"min_class_share": 0.2},
        "'same' has 16.7% of train",
    ),
    "max_characters": (
        {"train": [*TRAIN, ["short", "long " * 10, 0]]},
        {"max_characters": 30},
        r"\(train.csv, line 102\)",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_check_stops_training_and_names_the_rows(mine, name):
    splits, limits, said = FAULTS[name]
    write_splits(mine, **splits)
    mine.set("checks.mine", limits)
    mine.stages("ingest@mine", "segment@mine")
    with pytest.raises(UserError, match=f"nothing is trained on it. {name}: .*{said}") as failure:
        mine.stages("check@mine")
    assert "left" not in str(failure.value).replace("checks.mine", "")  # no text goes into a log
    said = mine.call("python", "-m", "pipeline", f"train@{RUN}", code=1).stderr
    assert "needs data/checks/mine.json" in said


def test_a_new_limit_changes_nothing_that_training_reads(mine):
    write_splits(mine, test=TEST + MIRRORED[:2])
    mine.stages("ingest@mine", "check@mine")
    before = (mine / "data/checks/mine.json").read_bytes()
    outcomes = {o["check"]: o["status"] for o in mine.read("receipts/check@mine.json")["checks"]}
    assert (outcomes["max_shared_pairs"], outcomes["missing_class"]) == ("warning", "passed")
    mine.set("checks.mine", {"min_rows": {"train": 5}})
    mine.stages("check@mine")
    assert (mine / "data/checks/mine.json").read_bytes() == before


def test_limits_of_no_dataset_are_a_mistake(bare):
    bare.set("checks.sample_qb", {"max_empty": 0})
    with pytest.raises(UserError, match=r"checks\.sample_qb names no dataset"):
        check(bare.root, models=False)


def test_every_training_waits_for_its_checks_and_for_those_of_its_source(added_faq):
    graph = check(added_faq.project.root, models=False)
    assert "data/checks/help.json" in graph["faq_mine@help-faq"].deps
    assert "data/checks/sample_wikiqa_3.json" in graph["train@sample_wikiqa_3-msmm"].deps
    assert "data/checks/sample_wikiqa.json" in graph["derived_check@sample_wikiqa_3"].deps


@pytest.mark.slow
def test_dvc_stops_at_an_error_and_the_report_shows_each_check(project):
    report = (project / "reports/index.md").read_text()
    assert report.count("| missing_class | passed | every split has every class") == 3
    project.set("checks.sample_wikiqa", {"min_rows": {"train": 10**6}})
    project.set("runs.sample_wikiqa_3-msmm.epochs", 1)
    done = project.call("dvc", "repro", "train@sample_wikiqa_3-msmm", code=255)
    assert "sample_wikiqa fails its checks" in done.stderr
    assert "python -m pipeline train" not in done.stdout
    project.set("checks.sample_wikiqa", {"min_rows": {"train": 10}})
    project.set("runs.sample_wikiqa_3-msmm.epochs", 8)
    assert all("check@" in stage for stage in project.repro("train@sample_wikiqa_3-msmm"))


@pytest.mark.slow
def test_no_check_is_an_error_on_the_public_corpora(tmp_path):
    project = lay_out(tmp_path / "project", "paper")
    for dataset, folder in {"wikiqa": "wikiqa", "insuranceqa_subset": "insuranceqa_pairs"}.items():
        real_data(folder)
        project.stages(*(f"{kind}@{dataset}" for kind in ("ingest", "segment")))
        project.stages(f"three_class@{dataset}_3", f"derived_check@{dataset}_3")
    real_data("afqmc")
    project.stages("ingest@afqmc", "check@afqmc")
    assert len([*(project / "data/checks").iterdir()]) == 5


def table_of(folder, rows, name="rows", **about):
    columns = dict(zip(("split", "left", "right", "label"), zip(*rows, strict=True), strict=True))
    columns |= {"source_file": ["file"] * len(rows), "source_line": range(len(rows))}
    about = {"task": "pairs", "classes": ["a", "b", "c"]} | about
    write_table(path := folder / f"{name}.parquet", "pairs", pa.table(columns), **about)
    return Rows(path)


@pytest.mark.parametrize("seed", range(6))
def test_the_counts_are_those_of_a_plain_loop(tmp_path, seed):
    draw, directed = random.Random(seed), seed % 2
    splits = ["train", "dev", "test", *draw.choices(["train", "train", "dev", "test"], k=200)]
    rows = [
        (s, f"t{draw.randrange(30)}", f"t{draw.randrange(30)}", draw.randrange(3)) for s in splits
    ]
    keys = [(left, right) if directed else frozenset((left, right)) for _, left, right, _ in rows]
    labels, places = defaultdict(set), defaultdict(set)
    for key, (split, _, _, label) in zip(keys, rows, strict=True):
        labels[key].add(label)
        places[key].add(split)
    outcomes = check_contents(table_of(tmp_path, rows, directed=bool(directed)), Limits())
    findings = {outcome.check: outcome.finding for outcome in outcomes}
    assert findings["max_conflicts"].startswith(f"{sum(len(labels[k]) > 1 for k in keys)} of")
    tested = [key for key, row in zip(keys, rows, strict=True) if row[0] == "test"]
    shared = sum(places[key] != {"test"} for key in tested)
    assert f"{shared} of {len(tested)} test rows" in findings["max_shared_pairs"]


@pytest.mark.parametrize(("rare", "status"), [(4, "warning"), (40, "error")])
def test_a_class_that_chance_may_leave_out_is_a_warning(tmp_path, rare, status):
    rows = [(s, f"{s} {n}", "x", n % 2) for s in ("train", "dev", "test") for n in range(60)]
    rows += [("train", f"rare {n}", "x", 2) for n in range(rare)]
    table = table_of(tmp_path, rows)
    assert check_contents(table, Limits())[0].status == status
    assert check_contents(table, Limits(missing_class="error"))[0].status == "error"


BEFORE = [(split, *row) for split, part in (("train", TRAIN), ("test", TEST)) for row in part]


@pytest.mark.parametrize(
    ("after", "errors"),
    [
        (BEFORE + [("test", *row) for row in pairs("new", 500)], []),
        (BEFORE[50:], ["max_fall"]),
        (BEFORE + [("train", f"new {n}", "x", 1) for n in range(90)], ["max_label_shift"]),
        (BEFORE[:120] + [(*row[:3], 1 - row[3]) for row in BEFORE[120:]], ["max_test_changed"]),
    ],
)
def test_growth_is_no_drift_but_a_fall_a_shift_or_other_test_rows_are(tmp_path, after, errors):
    old, new = table_of(tmp_path, BEFORE, "old"), table_of(tmp_path, after, "new")
    assert [o.check for o in check_drift(old, new, Limits()) if o.status == "error"] == errors
    lenient = Limits(**dict.fromkeys(errors, 1))
    assert all(outcome.status == "passed" for outcome in check_drift(old, new, lenient))
