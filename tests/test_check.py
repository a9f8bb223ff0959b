"""Every field of a result is changed in turn. The check must name it, and the commands refuse."""

import json
import re
import shutil
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from flows.gate import objections
from lineage import snapshot
from lineage.audit import _stage, audit
from lineage.checks.receipts import Receipts
from lineage.checks.result import check_result
from lineage.kinds.find import find_run
from lineage.published import Published
from lineage.recorded import Recorded
from pipeline.core.errors import UserError
from pipeline.core.formats import write_json
from pipeline.core.hashing import Hasher
from pipeline.learning.predictions import metrics_of
from tests.desks import KINDS, PairDesk
from tests.forgery import Forger, altered, command, leaves, with_altered
from tests.support import ROOT

RESULTS, RUN, RIVAL = "results/mine.json", PairDesk.run, "desk-rival"
SIGNATURE_ONLY = {
    *("machine", "device_name", "precision", "libraries"),
    *("started", "duration_s", "peak_memory_mb", "project", "base_commit"),
}
REPLAY_ONLY = {"rows", "truncated_rows", "unknown_words"}


@pytest.fixture(scope="module")
def published(desks, tmp_path_factory):
    """Gives a kind's project with its results committed. Pairs have two seeds, and a rival."""

    def make(kind):
        desk = desks(kind).copy(tmp_path_factory.mktemp("published") / "desk")
        if kind == "pairs":
            settings = Recorded(desk.root).snapshot.params["runs"][RUN]
            desk.set(f"runs.{RIVAL}", settings | {"epochs": 1, "learning_rate": 0.0001})
            desk.set(f"runs.{RUN}.seeds", [1, 2])
            desk.build()
        desk.pairflow("publish", "mine")
        desk.commit()
        return desk

    return cache(make)


@pytest.fixture
def kind():
    return "pairs"


@pytest.fixture
def desk(published, kind, tmp_path):
    return published(kind).copy(tmp_path / "desk")


@pytest.fixture
def parsed_once(monkeypatch):
    """Hundreds of checks would spend their time on reading the same YAML and the same code."""
    hash_of, code = Hasher.__call__, {}

    def hash_code_once(hasher, path):
        if not path.startswith(snapshot.CODE):
            return hash_of(hasher, path)
        return code.get(path) or code.setdefault(path, hash_of(hasher, path))

    monkeypatch.setattr(Hasher, "__call__", hash_code_once)
    monkeypatch.setattr(snapshot, "read_graph", cache(snapshot.read_graph))
    monkeypatch.setattr(snapshot, "cache_folder", cache(snapshot.cache_folder))
    parse = cache(lambda data: yaml.load(data, yaml.CSafeLoader))
    monkeypatch.setattr(snapshot, "parse_yaml", lambda data, _: parse(data))


def checked(desk):
    return check_result(find_run(desk.run, Recorded(desk.root)), trusting=False)


def fields(content):
    """Takes one of the fields that differ only in a class, a seed, a baseline or a file."""
    alike = r"\b\d+\b|(?<=baselines )\w+|(?<=^inputs ).*|(?<=^libraries ).*"
    return list({re.sub(alike, "", " ".join(path)): path for path in leaves(content)}.values())


def edits(desk, path):
    """Writes the file with each field changed in turn, and gives that field."""
    if path.endswith(".json"):
        for field in fields(content := desk.read(path)):
            yield field, lambda field=field: write_json(desk / path, with_altered(content, field))
        return
    table = pq.read_table(desk / path)
    for n, column in enumerate(table.schema):
        cells = table[n].to_pylist()
        if cells[-1] is not None:
            edited = table.set_column(
                n, column, pa.array([*cells[:-1], altered(cells[-1])], column.type)
            )
            yield (column.name,), lambda edited=edited: pq.write_table(edited, desk / path)


def unnoticed(desk, path):
    """Gives the fields whose edit passes: as it is, after `dvc commit`, and covered up in full."""
    forger, passed = Forger(desk), (set(), set(), set())
    [stage] = Recorded(desk.root).snapshot.makers(path)
    for field, write in edits(desk, path):
        with forger.undone(path):
            write()
            if not any(
                f.artifact == path for f in _stage(Receipts(Recorded(desk.root).snapshot), stage)
            ):
                passed[0].add(field)
            forger.dvc_commit(path)
            if not checked(desk):
                passed[1].add(field)
        with forger.undone(path):
            write()
            forger.cover_up(path)
            (desk / ".pairflow/witnessed").unlink(missing_ok=True)
            if not checked(desk):
                passed[2].add(field)
    assert not checked(desk)
    return passed


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["metrics.json", "predictions.parquet"])
def test_each_field_of_the_scores_and_predictions(desk, kind, name, parsed_once):
    by_replay = {("baseline",)} if (kind, name) == ("pairs", "predictions.parquet") else set()
    assert unnoticed(desk, f"runs/{desk.run}/{name}") == (set(), set(), by_replay)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "stage"), [("pairs", "train"), ("pairs", "evaluate"), ("faq", "faq_evaluate")]
)
def test_each_field_of_a_receipt(desk, stage, parsed_once):
    plain, committed, in_a_clone = unnoticed(desk, f"receipts/{stage}@{desk.run}.json")
    assert plain == set() and committed == {("started",)}
    assert {field[0] for field in in_a_clone} <= SIGNATURE_ONLY | REPLAY_ONLY
    assert ("rows", "out") not in in_a_clone
    manual = (ROOT / "docs/lineage.md").read_text().partition("## What only a signature")[2]
    assert [name for name in SIGNATURE_ONLY if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("kind", KINDS)
def test_each_field_of_a_published_entry(desk, parsed_once):
    entry, *others = desk.read(RESULTS)
    results = Published(desk.root, trusting=False)
    assert list(results.findings()) == []
    changed = [with_altered(entry, field) for field in fields(entry)]
    changed += [{key: entry[key] for key in entry if key != gone} for gone in entry]
    for forged in (*changed, entry | {"remark": "the best"}):
        write_json(desk / RESULTS, [forged, *others])
        assert {f.kind for f in results.findings()} == {"results"}, forged


def raise_the_score(desk):
    metrics = desk.read(path := f"runs/{desk.run}/metrics.json")
    name = "accuracy" if "accuracy" in metrics["test"] else "p_at_1"
    write_json(desk / path, with_altered(metrics, ("test", name)))
    return path


@pytest.mark.parametrize(("kind", "covered"), [("pairs", False), ("pairs", True), ("faq", True)])
def test_no_command_states_or_ships_a_raised_score(desk, covered, tmp_path):
    path = raise_the_score(desk)
    Forger(desk).cover_up(path) if covered else desk.call("dvc", "commit", "--force")
    with pytest.raises(UserError, match=r"metrics\.json is not of its predictions: test\."):
        desk.copy(tmp_path / "reported").stages("report")
    desk.commit()
    assert path in {finding.artifact for finding in audit(desk.root).findings}
    for arguments in ("scores", "publish other", "verify", "promote {}", "export {} ../model"):
        refusal = command(desk, *arguments.format(desk.run).split()).exception
        assert "fails its check" in str(refusal) and desk.run in str(refusal), arguments
    reasons = objections(desk.root, Recorded(desk.root, "HEAD~"), Recorded(desk.root, "HEAD"), 0.02)
    assert list(reasons) == [desk.run] and "fails its check" in reasons[desk.run]


def improve_answers(desk, run, rows):
    """Rewrites some wrong answers, with everything that follows from them."""
    table = pq.read_table(desk / (path := f"runs/{run}/predictions.parquet"))
    content = table.to_pylist()
    for row in [r for r in content if r["split"] == "dev" and r["predicted"] != r["label"]][:rows]:
        row |= {"predicted": row["label"], "probabilities": np.eye(2)[row["label"]].tolist()}
    pq.write_table(table := pa.Table.from_pylist(content, table.schema), desk / path)
    write_json(desk / f"runs/{run}/metrics.json", metrics_of(table))
    for forged in (path, f"runs/{run}/metrics.json"):
        Forger(desk).cover_up(forged)


def test_answers_that_the_model_does_not_give_are_found_but_a_gpus_rounding_is_not(desk):
    def findings():
        return check_result(find_run(RIVAL, Recorded(desk.root)))

    forger, path = Forger(desk), f"runs/{RIVAL}/predictions.parquet"
    with forger.undone(path, metrics := f"runs/{RIVAL}/metrics.json"):
        improve_answers(desk, RIVAL, 1)
        assert "other answers to 1 of 80 sampled rows" in findings()[0].cause
        desk.replace("models/bigru.py", '"""', '"""Mine. ')
        assert [finding.kind for finding in findings()] == ["other_code"]
        desk.call("git", "restore", "models")

    table = pq.read_table(desk / path)
    chances = np.array(table["probabilities"].to_pylist())
    chances += 0.02 * np.sign(chances - 0.5)  # as bf16 might
    column = table.schema.get_field_index("probabilities")
    pq.write_table(
        table := table.set_column(column, "probabilities", [chances.tolist()]), desk / path
    )
    write_json(desk / metrics, metrics_of(table))
    forger.cover_up(path)
    forger.cover_up(metrics)
    assert [finding.kind for finding in findings()] == ["model"]

    def as_from_a_gpu():
        gpu = {"device": "cuda", "device_name": "H100", "libraries": {"torch": "2.11.0+cu128"}}
        for stage in ("train", "evaluate"):
            Forger(desk).rewrite_receipt(f"{stage}@{RIVAL}", lambda receipt: receipt.update(gpu))
        return [finding.kind for finding in findings()]

    assert as_from_a_gpu() == ["model"]  # fp32 rounds less
    desk.set(f"runs.{RIVAL}.scoring_precision", "bf16")
    desk.build(f"evaluate@{RIVAL}")
    assert as_from_a_gpu() == []


@pytest.mark.parametrize("kind", ["faq"])
def test_a_faqs_outcomes_are_those_of_its_model_and_of_all_its_questions(desk):
    def forged(change):
        table = pq.read_table(desk / (path := f"data/faq/{desk.run}/outcomes.parquet"))
        with Forger(desk).undone(path):
            pq.write_table(
                pa.Table.from_pylist(change(table.to_pylist()), table.schema), desk / path
            )
            desk.stages(stage := f"faq_evaluate@{desk.run}")
            forger = Forger(desk)
            forger.cover_up(path)
            for output in Recorded(desk.root).snapshot.records[stage].outs:
                forger.dvc_commit(output)
            [finding] = checked(desk)
        return finding.cause

    assert "not the dataset's held-out ones" in forged(lambda rows: rows[1:])
    assert "other answers" in forged(lambda rows: [row | {"rank_bm25": 2} for row in rows])


def test_an_invented_a_deleted_and_a_withdrawn_entry(desk):
    def causes():
        return " ".join(finding.cause for finding in Published(desk.root).findings())

    ours, rival = desk.read(RESULTS)
    write_json(desk / RESULTS, [ours, rival, ours | {"run": "desk-magic", "p": {}}])
    desk.commit()
    assert causes() == "desk-magic: no commit records such a run"
    for arguments in ("publish mine", "verify", f"lineage {RESULTS} --run desk-magic"):
        assert "no commit records such a run" in str(command(desk, *arguments.split()).exception)
    write_json(desk / RESULTS, [ours | {"p": {}}])
    desk.commit()
    assert f"{RIVAL} was published, and is gone" in causes()
    (desk / "results/withdrawn.txt").write_text(f"mine {RIVAL} too weak\nmine desk-magic\n")
    assert causes() == ""
    (desk / RESULTS).unlink()
    assert f"{RUN} was published, and is gone" in causes()
    desk.pairflow("publish", "mine")
    desk.replace("pairflow/reference/laptop.json", '"accuracy": 0.', '"accuracy": 0.99')
    assert causes() == "bq-maii's scores are not those that were shipped"


def test_a_published_score_is_traced_and_checked_after_the_run_has_changed(desk):
    before = desk.read(RESULTS)
    desk.pairflow("publish", "mine")
    assert desk.read(RESULTS) == before
    holder = desk.commit()
    desk.set(f"runs.{RIVAL}.epochs", 2)
    desk.build()
    desk.commit()
    assert not audit(desk.root).findings
    trace = json.loads(desk.pairflow("lineage", RESULTS, "--run", RIVAL, "--json").stdout)
    assert trace["stages"][f"train@{RIVAL}"]["params"][f"runs.{RIVAL}"]["epochs"] == 1
    assert desk.call("git", "diff", trace["commit"], holder).stdout == ""
    shipped = command(desk, "lineage", "pairflow/reference/laptop.json", "--run", "bq-maii")
    assert "came with pairflow" in str(shipped.exception)

    shutil.rmtree(desk / ".dvc/cache")
    assert [f.kind for f in Published(desk.root).findings()] == ["unchecked"]
    shutil.rmtree(desk / "receipts")
    said = desk.pairflow("scores")
    assert RIVAL in said.stdout and f"warning: {RUN}: it cannot be checked" in said.stderr
