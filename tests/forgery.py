"""Edits a project's results as someone would who wants them to look better."""

import hashlib
import json
from contextlib import chdir, contextmanager

from typer.testing import CliRunner

from lineage.snapshot import Snapshot
from pairflow.cli import app
from pipeline.core.errors import UserError


def command(project, *arguments):
    """Runs a command in this process. A refusal is in the result's `exception`."""
    with chdir(project.root):
        done = CliRunner().invoke(app, list(map(str, arguments)))
    assert isinstance(done.exception, UserError | SystemExit | None), done.exception
    return done


def leaves(value, path=()):
    """Lists the path of each number, text and list in nested mappings."""
    if isinstance(value, dict) and value:
        return [leaf for key, inner in value.items() for leaf in leaves(inner, (*path, key))]
    return [path]


def altered(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + (1 if isinstance(value, int) else 0.01)
    if isinstance(value, list):
        return [altered(value[0]), *value[1:]] if value else ["new"]
    if isinstance(value, dict):
        return {key: altered(inner) for key, inner in value.items()} or {"new": 1}
    return value[:-1] + "01"[value.endswith("0")] if value else "new"


def with_altered(content, path):
    key, *rest = path
    return content | {key: with_altered(content[key], rest) if rest else altered(content[key])}


class Forger:
    def __init__(self, project):
        self.project, snapshot = project, Snapshot(project.root)
        self.recorded = {p: md5 for r in snapshot.records.values() for p, md5 in r.outs.items()}

    def dvc_commit(self, path):
        """Does to one file's record what `dvc commit` does, in a thousandth of the time."""
        data, lock = (self.project / path).read_bytes(), self.project / "dvc.lock"
        md5 = hashlib.md5(data).hexdigest()
        lock.write_text(lock.read_text().replace(self.recorded[path], md5))
        self.recorded[path] = md5
        if not (cached := self.project / f".dvc/cache/files/md5/{md5[:2]}/{md5[2:]}").exists():
            cached.parent.mkdir(exist_ok=True)
            cached.write_bytes(data)

    def cover_up(self, path):
        """Commits an edited output, and makes the receipts agree with it."""
        old, data = self.recorded[path], (self.project / path).read_bytes()
        self.dvc_commit(path)

        def agree(receipt):
            for side in (receipt["inputs"], receipt["outputs"]):
                side |= {path: self.recorded[path]} if path in side else {}
            if path in receipt["sha256"]:
                receipt["sha256"][path] = hashlib.sha256(data).hexdigest()

        for file in sorted(self.project.root.glob("receipts/*.json")):
            if old in file.read_text():
                self.rewrite_receipt(file.stem, agree)

    def rewrite_receipt(self, stage, change):
        """Leaves the project as a clone would get it, with no list of the receipts made here."""
        change(receipt := self.project.read(path := f"receipts/{stage}.json"))
        (self.project / path).write_text(json.dumps(receipt))
        self.dvc_commit(path)
        (self.project / ".pairflow/witnessed").unlink(missing_ok=True)

    @contextmanager
    def undone(self, *paths):
        """Restores these files afterwards, with dvc.lock and the receipts."""
        root, recorded = self.project.root, dict(self.recorded)
        files = [root / path for path in (*paths, "dvc.lock", ".pairflow/witnessed")]
        kept = {file: file.read_bytes() for file in (*files, *root.glob("receipts/*"))}
        try:
            yield
        finally:
            self.recorded = recorded
            for file, data in kept.items():
                if not file.exists() or file.read_bytes() != data:
                    file.write_bytes(data)
