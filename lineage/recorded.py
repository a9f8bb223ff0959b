"""The very bytes that dvc.lock records, wherever they now lie.

Scores lie in git and weights in DVC's cache, so after a `git checkout` or an edit the workspace
can hold other weights than those that were scored.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lineage.snapshot import CODE, Record, Snapshot, checked_dataset, is_score_file
from lineage.status import with_ancestors
from lineage.tools import git
from pipeline.core.dvc_adapter import RemoteStore, config_of, dvc_repo
from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json, require
from pipeline.core.hashing import Hasher, file_digest
from pipeline.core.progress import say
from pipeline.learning.differences import flattened

_COMMITS_SEARCHED = 50


class Recorded:
    """The stages and file hashes that one version of dvc.lock records."""

    def __init__(self, root: Path, revision: str | None = None, code: Path | None = None) -> None:
        """`code` is the folder of the `pipeline` package that computes, if not the project's."""
        self.root, self._running = root, Hasher(code or root)
        self.snapshot = Snapshot(root, revision)

    def hash_of(self, path: str) -> str | None:
        """Gives an output's hash, as the stage that writes it recorded it."""
        records = self.snapshot.records.values()
        return next((record.outs[path] for record in records if path in record.outs), None)

    def path(self, path: str, md5: str | None = None) -> Path:
        """Finds a file in the workspace, DVC's cache or its remote. `md5` names a version.

        An output that no dvc.lock mentions was made without DVC, and is taken as it stands.
        """
        md5 = md5 or self.hash_of(path)
        if md5 is None and self.snapshot.commit is None:
            return require(self.root / path)
        if md5 is None:
            raise UserError(f"{self.snapshot.name} has no record of {path}.")
        if self.snapshot.hash_of(path) == md5:
            return self.root / path
        stored = self._folder(md5) if md5.endswith(".dir") else self._file(md5)
        if stored is None:
            raise UserError(
                f"{path} is not the version that {self.snapshot.name} records ({md5[:8]}), and "
                "DVC's cache lacks that one. Run `dvc pull`, or `dvc repro`."
            )
        return stored

    def objects(self, path: str, md5: str) -> dict[str, Path]:
        """Finds the files that make up one version of an output, by their hashes in DVC."""
        place = self.path(path, md5)
        if not md5.endswith(".dir"):
            return {md5: place}
        if (listing := self._file(md5)) is None:
            raise UserError(f"DVC's cache lacks {path}. Run `dvc commit`, or `dvc pull`.")
        entries = json.loads(listing.read_bytes())
        return {entry["md5"]: place / entry["relpath"] for entry in entries} | {md5: listing}

    def source(self, path: str, md5: str) -> bytes:
        """Reads one version of a source file, which git may hold in place of DVC."""
        data = self.snapshot.read(path) or b""
        return data if hashlib.md5(data).hexdigest() == md5 else self.path(path, md5).read_bytes()

    def sha256(self, path: str) -> str | None:
        """Hashes the recorded version of an output."""
        if is_score_file(path):
            return hashlib.sha256(self.snapshot.read(path) or b"").hexdigest()
        if (place := self.path(path)) == self.root / path:
            return self.snapshot.hash_of.sha256(path)
        return Hasher(place).sha256("")

    def receipt(self, stage: str) -> dict[str, Any]:
        path = f"receipts/{stage}.json"
        return checked(read_json(self.path(path)), "receipt", path)

    def receipt_behind(self, stage: str, path: str, md5: str) -> dict[str, Any]:
        """Finds the receipt that wrote this version of `path`, even if `stage` has run since."""
        if (receipt := self.receipt(stage))["outputs"].get(path) == md5:
            return receipt
        log = ("log", f"-{_COMMITS_SEARCHED}", "--format=%H", f"-S{md5}")
        for commit in git(
            self.root, *log, self.snapshot.commit or "HEAD", "--", "dvc.lock"
        ).split():
            if (earlier := Recorded(self.root, commit)).hash_of(path) == md5:
                return earlier.receipt(stage)
        raise UserError(
            f"What makes {path} has changed since the run was trained, and no commit records the "
            "version that it read. Run `dvc repro`."
        )

    def scoring_stage(self, run: str) -> str:
        """Names the stage that scored the run, and fails if it scored another model."""
        makers = self.snapshot.makers(f"runs/{run}/metrics.json")
        if not makers or makers[0] not in self.snapshot.records:
            advice = "Commit dvc.lock after a run." if self.snapshot.commit else "Run `dvc repro`."
            raise UserError(f"{self.snapshot.name} has no scores for {run}. {advice}")
        for path, md5 in self._scored_inputs(run, makers[0]).items():
            if self.hash_of(path) not in (md5, None):
                raise UserError(
                    f"{run} was trained again after it was scored. Run `dvc repro {makers[0]}`."
                )
        return makers[0]

    def model(self, run: str) -> dict[str, str]:
        """The hashes of the run's scored parts. Two commits with the same give the same answers."""
        inputs = self._scored_inputs(run, self.scoring_stage(run))
        inputs |= {p: md5 for p, md5 in self.record(run).outs.items() if "/calibration." in p}
        return {path: md5 for path, md5 in inputs.items() if path.startswith(f"runs/{run}/")}

    def _scored_inputs(self, run: str, stage: str) -> dict[str, str]:
        """Gives what was scored: the run's files, and what a stage in between made of them."""
        records, folder = self.snapshot.records, f"runs/{run}/"
        near = [records[name] for name in (*self.snapshot.parents[stage], stage) if name in records]
        readers = [
            record for record in near if any(path.startswith(folder) for path in record.deps)
        ]
        made = {path for record in readers for path in record.outs}
        deps = (dep for record in readers for dep in record.deps.items())
        return {path: md5 for path, md5 in deps if path.startswith(folder) or path in made}

    def is_scored(self, run: str) -> bool:
        return self.hash_of(f"runs/{run}/metrics.json") is not None

    def record(self, run: str) -> Record:
        """Gives the record of the stage that scored the run."""
        return self.snapshot.records[self.scoring_stage(run)]

    def scores(self, run: str) -> dict[str, Any]:
        path = f"runs/{run}/metrics.json"
        data = self.snapshot.read(path) or b""
        if hashlib.md5(data).hexdigest() != self.record(run).outs[path]:
            raise UserError(
                f"{path} is not what {self.snapshot.name} records. `dvc repro` writes it again, "
                "and `git restore` brings the committed one back."
            )
        return dict(json.loads(data))

    def changed_code(self, stage: str) -> list[str]:
        """Lists where the code that computes is not that which the stage and its sources ran."""
        return self._changed(stage, lambda path: path.startswith(CODE), self.code_hash)

    def code_hash(self, path: str) -> str | None:
        return (self._running if path.startswith("pipeline") else self.snapshot.hash_of)(path)

    def warnings(self, stage: str) -> list[str]:
        """Says so if `dvc repro` would run the stage, or one of its sources, again."""
        if self.snapshot.commit is not None:
            return []
        changed = self._changed(stage, self._is_quick_to_hash, self.snapshot.hash_of)
        for name, record in self._line(stage).items():
            changed += [p for p, md5 in record.deps.items() if self.hash_of(p) not in (md5, None)]
            before, now = (dict(flattened(s.params)) for s in (record, self.snapshot.graph[name]))
            changed += [key for key in before | now if before.get(key) != now.get(key)]
        if not (named := list(dict.fromkeys(changed))):
            return []
        listed = ", ".join(named[:3]) + (f" and {len(named) - 3} more" if named[3:] else "")
        return [
            f"{listed} changed after this model was trained. It answers as it was scored, and "
            "`dvc repro` trains it anew."
        ]

    def _line(self, stage: str) -> dict[str, Record]:
        names = with_ancestors([stage], self.snapshot.parents)
        names = [name for name in names if not checked_dataset(self.snapshot.graph[name])]
        return {n: self.snapshot.records[n] for n in names if n in self.snapshot.records}

    def _changed(
        self, stage: str, wanted: Callable[[str], bool], hash_of: Callable[[str], str | None]
    ) -> list[str]:
        """Lists the changed dependencies that no stage writes."""
        deps = {pair for record in self._line(stage).values() for pair in record.deps.items()}
        sources = [(p, md5) for p, md5 in deps if md5 and wanted(p) and not self.snapshot.makers(p)]
        return sorted({path for path, md5 in sources if hash_of(path) != md5})

    def _is_quick_to_hash(self, path: str) -> bool:
        """A prediction does not wait for gigabytes of vectors. `audit` reads those too."""
        return (self.root / path).exists() and (self.root / path).stat().st_size < 2**28

    def _file(self, md5: str) -> Path | None:
        if not (stored := self.snapshot.stored(md5)).exists():
            self._fetch(md5, stored)
        whole = stored.exists() and file_digest(stored) == md5.removesuffix(".dir")
        return stored if whole else None

    def _folder(self, md5: str) -> Path | None:
        """Links to the cache's objects, so that it takes no room."""
        if (listing := self._file(md5)) is None:
            return None
        folder = self.root / ".pairflow" / "recorded" / md5.removesuffix(".dir")
        for entry in json.loads(listing.read_bytes()):
            if (stored := self._file(entry["md5"])) is None:
                return None
            if (link := folder / entry["relpath"]).resolve() != stored.resolve():
                link.parent.mkdir(parents=True, exist_ok=True)
                with TemporaryDirectory(dir=folder.parent) as scratch:
                    Path(scratch, "link").symlink_to(stored.resolve())
                    Path(scratch, "link").replace(link)
        return folder

    def _fetch(self, md5: str, stored: Path) -> None:
        """Tries the default remote, and then those that outputs name as their own."""
        config = config_of(self.root)
        named = {name for stage in self.snapshot.graph.values() for name in stage.remotes.values()}
        remotes = [""] if config["core"].get("remote") else []
        if not (remotes := remotes + sorted(named & config["remote"].keys())):
            return
        say(f"Fetching {md5[:8]} from the DVC remote…")
        stored.parent.mkdir(parents=True, exist_ok=True)
        with dvc_repo(self.root) as repo, TemporaryDirectory(dir=stored.parent) as scratch:
            for remote in remotes:
                with suppress(FileNotFoundError):
                    RemoteStore(repo, remote).get(md5, part := Path(scratch, "part"))
                    if file_digest(part) == md5.removesuffix(".dir"):
                        part.replace(stored)
                        return
