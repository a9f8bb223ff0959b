"""Each fault is planted in a real project, and the audit must name it."""

import json
import os
import threading
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata

import pytest

from lineage.audit import audit
from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest
from pipeline.core.job import running
from tests.support import MINILM, Project

RUN = "sample_bq-mriim"
WEIGHTS, METRICS = f"runs/{RUN}/model/seed-1.safetensors", f"runs/{RUN}/metrics.json"


def found(project, stale=False):
    """Less the stages that a fault makes stale in consequence."""
    findings = audit(project.root).findings
    return {(one.kind, one.artifact) for one in findings if stale or one.kind != "stale"}


def flip_a_byte(path):
    """Size and time stamp stay, so `dvc status` would see nothing."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[-1] ^= 1
    path.chmod(0o644)
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_an_untouched_project_and_a_pulled_clone_are_clean(project, tmp_path):
    result = project.json("pairflow", "audit")
    assert result["findings"] == result["warnings"] == []
    project.call("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.commit()
    project.call("dvc", "push")
    project.call("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert ("missing", "data/labeler") in found(clone)
    clone.call("dvc", "pull")
    assert clone.json("pairflow", "audit") == result


def test_changed_and_missing_outputs(project):
    flip_a_byte(project / WEIGHTS)
    (project / "data/wordnet/sample_wikiqa_3.parquet").unlink()
    assert found(project) == {
        ("changed", f"runs/{RUN}/model"),
        ("missing", "data/wordnet/sample_wikiqa_3.parquet"),
    }
    said = project.call("pairflow", "audit", code=1).stdout
    assert f"runs/{RUN}/model: it was changed after train@{RUN} wrote it" in said


def test_corrupt_and_missing_cache_objects(project):
    def cached(path):
        md5 = file_digest(project / path)
        return project / f".dvc/cache/files/md5/{md5[:2]}/{md5[2:]}"

    flip_a_byte(cached(WEIGHTS))
    cached("data/frames.parquet").unlink()
    assert found(project, stale=True) == {("corrupt", WEIGHTS), ("uncached", "data/frames.parquet")}
    assert cached(WEIGHTS).exists()


def test_stale_stages_are_those_that_dvc_names(project):
    project.set(f"runs.{RUN}.epochs", 2)
    project.replace("dictionaries/finance.txt", "\n", "\n新词\n")
    project.replace("models/maii.py", "(3) to (5)", "(3) to (5).")
    result = audit(project.root)
    causes = {one.artifact: one.cause for one in result.findings}
    assert causes.keys() == project.json("dvc", "status").keys()
    assert f"param runs.{RUN}.epochs changed" in causes[f"train@{RUN}"]
    assert "dictionaries/finance.txt changed" in causes["segment@sample_bq"]
    assert [(one.kind, one.artifact) for one in result.warnings] == [
        ("uncommitted", "models/maii.py")
    ]


def test_a_score_or_param_passed_off_with_dvc_commit(project):
    project.replace(METRICS, '"accuracy": 0.', '"accuracy": 0.99')
    project.set("vectors.sample_bq.window", 9)
    project.call("dvc", "commit", "--force")
    assert project.json("dvc", "status") == {}
    assert found(project, stale=True) == {
        ("disagrees", METRICS),
        ("disagrees", "word2vec@sample_bq"),
        ("input_edited", "runs"),
    }


def test_an_input_edited_during_its_stage(project):
    """The stage itself notices, unless the edit falls between its end and DVC's hashing."""
    edit = "echo 新词 >> dictionaries/finance.txt"
    project.replace("dvc.yaml", "pipeline segment@${key}", f"pipeline segment@${{key}} && {edit}")
    project.repro("--single-item", "segment@sample_bq")
    assert found(project) == {("input_edited", "dictionaries/finance.txt")}
    with chdir(project.root), pytest.raises(UserError), running("ingest_ewt"):
        (project / "sample/ewt/new.txt").touch()
    assert ("input_edited", "sample/ewt") in found(project)


def test_other_libraries_and_leftovers_are_warnings(project, monkeypatch):
    version = metadata.version
    monkeypatch.setattr(
        metadata, "version", lambda name: "0.1" if name == "jieba" else version(name)
    )
    (project / "runs/old").mkdir()
    (project / "runs/old/metrics.json").write_text("{}")
    library, leftover = audit(project.root).warnings
    assert library.artifact == "jieba" and "used 0.42.1, but 0.1 is installed" in library.cause
    assert leftover.artifact == "runs/old"


@pytest.mark.slow
def test_a_replay_exposes_a_forged_receipt(project):
    replays = ["word2vec@sample_bq", f"train@{RUN}", "report"]
    options = [part for name in replays for part in ("--replay", name)]
    assert project.json("pairflow", "audit", *options)["replayed"] == replays
    stage, output = "card@sample_bq", "data/cards/sample_bq.json"
    honest = file_digest(project / output)
    project.replace(output, '"rows": 1600', '"rows": 1601')
    project.replace(f"receipts/{stage}.json", honest, file_digest(project / output))
    project.call("dvc", "commit", "--force", stage)
    assert found(project) == set()
    [finding] = [one for one in audit(project.root, [stage]).findings if one.kind != "stale"]
    assert (finding.kind, finding.artifact) == ("replay", output)


@pytest.mark.parametrize("when", ["shipped", "before its commit", "after its commit"])
def test_an_edited_published_score_is_found_even_once_committed(project, when):
    path = "results/laptop.json" if when == "shipped" else "results/mine.json"
    if when != "shipped":
        project.pairflow("publish", "mine")
    if when == "after its commit":
        project.commit()
        assert found(project) == set()
    project.replace(path, '"accuracy": 0.', '"accuracy": 0.99')
    assert found(project) == {("results", path)}
    project.commit()
    assert found(project) == {("results", path)}


def test_intervals_that_are_published_anew_are_no_edit(project):
    project.pairflow("publish", "mine")
    entries = project.read(path := "results/mine.json")
    wide, entries[0]["intervals"] = entries[0]["intervals"], {"accuracy": [0.5, 0.51]}
    (project / path).write_text(json.dumps(entries))
    head = project.commit("Publish intervals that were drawn in another way")
    project.pairflow("publish", "mine")
    first, second, *_ = project.read(path)
    assert (first["intervals"], first["commit"]) == (wide, head) and second == entries[1]
    assert found(project) == set()


@pytest.mark.slow
def test_an_unpinned_encoder_that_has_moved_is_found(project, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("X-Repo-Commit", "b" * 40)
            self.end_headers()

    asked = []
    pinned = project.copy(project.root.with_name("pinned"))
    project.set("vectors.sample_wikiqa.revision", None)
    project.repro("word2vec@sample_wikiqa")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        template = (
            f"http://127.0.0.1:{hub.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        )
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        assert found(pinned) == set() and not asked
        assert ("hub", MINILM) in found(project)
        hub.shutdown()
    assert asked == [f"/{MINILM}/resolve/main/config.json"]
