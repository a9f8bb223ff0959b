"""Each fault is planted in a real project, and the audit must name it."""

import json
import os
import threading
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata

import pytest

from lineage.audit import audit
from lineage.nights import Branches
from lineage.releases import production
from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest
from pipeline.core.job import running
from tests.desks import PairDesk
from tests.forgery import Forger, command
from tests.support import MINILM, Project

RUN = PairDesk.run
WEIGHTS, METRICS = f"runs/{RUN}/model/seed-1.safetensors", f"runs/{RUN}/metrics.json"


@pytest.fixture
def desk(desk_of):
    return desk_of("pairs")


def found(project, stale=False, **options):
    """Less the stages that a fault makes stale in consequence."""
    findings = audit(project.root, **options).findings
    return {(f.kind, f.artifact) for f in findings if stale or f.kind != "stale"}


def flip_a_byte(path):
    """Size and time stamp stay, so `dvc status` would see nothing."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[-1] ^= 1
    path.chmod(0o644)
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_an_untouched_project_and_a_pulled_clone_are_clean(project, tmp_path):
    result = project.json("pairflow", "audit", "--strict")
    assert result["findings"] == result["warnings"] == []
    project.call("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.commit()
    project.call("dvc", "push")
    project.call("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert ("missing", "data/labeler") in found(clone)
    clone.call("dvc", "pull")
    assert json.loads(clone.pairflow("audit", "--json").stdout) == result


def test_changed_and_missing_outputs(desk):
    flip_a_byte(desk / WEIGHTS)
    (desk / "data/tokens/desk.parquet").unlink()
    assert found(desk) == {
        ("changed", f"runs/{RUN}/model"),
        ("missing", "data/tokens/desk.parquet"),
    }
    said = command(desk, "audit")
    assert (
        said.exit_code == 1 and f"model: it was changed after train@{RUN} wrote it" in said.stdout
    )


def test_corrupt_and_missing_cache_objects(desk):
    def cached(path):
        md5 = file_digest(desk / path)
        return desk / f".dvc/cache/files/md5/{md5[:2]}/{md5[2:]}"

    flip_a_byte(cached(WEIGHTS))
    cached(card := "data/cards/desk.json").unlink()
    assert found(desk, stale=True) == {("corrupt", WEIGHTS), ("uncached", card)}
    assert cached(WEIGHTS).exists()


def test_stale_stages_are_those_that_dvc_names(desk):
    desk.set(f"runs.{RUN}.epochs", 2)
    desk.correct()
    desk.replace("models/bigru.py", '"""', '"""Mine. ')
    result = audit(desk.root)
    causes = {finding.artifact: finding.cause for finding in result.findings}
    assert causes.keys() == desk.json("dvc", "status").keys()
    assert f"param runs.{RUN}.epochs changed" in causes[f"train@{RUN}"]
    assert "sources/desk changed" in causes["ingest@desk"]
    assert [(w.kind, w.artifact) for w in result.warnings] == [("uncommitted", "models/bigru.py")]


def test_a_score_or_param_passed_off_with_dvc_commit(desk):
    desk.replace(METRICS, '"accuracy": ', '"accuracy": -')
    desk.set("vectors.desk.window", 9)
    desk.call("dvc", "commit", "--force")
    assert found(desk, stale=True) == {
        ("disagrees", METRICS),
        ("disagrees", "word2vec@desk"),
        ("input_edited", "runs"),
    }


def test_an_input_edited_during_its_stage(desk):
    """The stage itself notices, unless the edit falls between its end and DVC's hashing."""
    edit = "echo >> models/bigru.py"
    desk.replace("dvc.yaml", "pipeline evaluate@${key}", f"pipeline evaluate@${{key}} && {edit}")
    desk.call("dvc", "repro", "--single-item", f"evaluate@{RUN}")
    assert found(desk) == {("input_edited", "models/bigru.py")}
    with chdir(desk.root), pytest.raises(UserError), running("ingest@desk"):
        (desk / "sources/desk/new.txt").touch()
    assert ("input_edited", "sources/desk") in found(desk)


def test_other_libraries_and_leftovers_are_warnings_that_strict_fails_on(desk, monkeypatch):
    version = metadata.version
    monkeypatch.setattr(
        metadata, "version", lambda name: "0.1" if name == "jieba" else version(name)
    )
    (desk / "runs/old").mkdir()
    (desk / "runs/old/metrics.json").write_text("{}")
    library, leftover = audit(desk.root).warnings
    assert library.artifact == "jieba" and "used 0.42.1, but 0.1 is installed" in library.cause
    assert leftover.artifact == "runs/old"
    (desk / "runs/old/metrics.json").unlink()
    assert [command(desk, "audit", *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]
    for arguments in (["publish", "mine"], ["verify"]):
        assert f"warning: {library}" in desk.pairflow(*arguments).stderr


def test_a_dry_run_notices_another_library(desk):
    stage = "segment@desk"
    Forger(desk).rewrite_receipt(stage, lambda receipt: receipt["libraries"].update(jieba="0.1"))
    assert f"jieba: {stage} used 0.1" in desk.call("pairflow", "run", stage, "--dry-run").stderr


@pytest.mark.slow
def test_a_replay_exposes_what_no_other_check_computes(desk):
    stage, output, train = "card@desk", "data/cards/desk.json", f"train@{RUN}"
    assert audit(desk.root, ["word2vec", "report"]).replayed == ["word2vec@desk", "report"]
    desk.replace(output, '"rows": 320', '"rows": 321')
    (forger := Forger(desk)).cover_up(output)
    gpu = {"device": "cuda", "device_name": "NVIDIA H100", "libraries": {}}
    forger.rewrite_receipt(train, lambda receipt: receipt.update(gpu))
    assert found(desk) == set()
    assert found(desk, replays=[stage, train]) == {
        ("replay", output),
        ("replay", f"receipts/{train}.json"),
    }


def test_only_allowed_keys_vouch_for_a_commit_a_night_and_a_promotion(desk, tmp_path):
    for name in ("ours", "theirs"):
        desk.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name)
        key = (tmp_path / f"{name}.pub").read_text()
        (tmp_path / f"{name}.txt").write_text(f"tests@localhost {key}")
    ours, theirs = tmp_path / "ours.txt", tmp_path / "theirs.txt"
    assert found(desk, signers=ours) == {("unsigned", "HEAD")}
    signing = {"gpg.format": "ssh", "user.signingKey": tmp_path / "ours", "commit.gpgSign": "true"}
    for setting in signing.items():
        desk.call("git", "config", *setting)
    night = Branches(desk.root).commit("HEAD^{tree}", "HEAD", [], "Record the flow run")
    desk.call("git", "merge", "--quiet", "--ff-only", night)
    desk.pairflow("promote", RUN)
    desk.pairflow("audit", "--signers", ours)
    assert desk.call("gto", "show", f"{RUN}#production", "--version").stdout.split() == ["v0.0.1"]
    assert production(desk.root, RUN).reason == f"Promote {RUN}: by hand"
    assert found(desk, signers=theirs) == {
        ("unsigned", "HEAD"),
        ("unsigned", f"{RUN}#production#1"),
    }
    desk.pairflow("publish", "mine")
    assert found(desk, signers=ours) == {("unsigned", "results/")}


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
