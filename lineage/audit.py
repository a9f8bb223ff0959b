"""Holds the files, DVC's cache, dvc.lock and the receipts against each other.

It hashes every byte itself and changes nothing. `dvc status` trusts time stamps, and deletes a
corrupt cache object on sight.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from lineage.encoders import unpinned_encoders
from lineage.freshness import changes_since
from lineage.leaks import leaks
from lineage.leftovers import leftovers
from lineage.published import edited_results
from lineage.replay import replay
from lineage.snapshot import CODE, Snapshot
from lineage.sources import unpulled
from lineage.status import stages_named
from lineage.tools import call
from pipeline.core.declarations import is_address
from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest
from pipeline.core.progress import progress


@dataclass(frozen=True)
class Finding:
    kind: str
    artifact: str
    cause: str

    def __str__(self) -> str:
        return f"{self.artifact}: {self.cause}"


@dataclass(frozen=True)
class Audit:
    stages: int
    findings: list[Finding]
    warnings: list[Finding]
    replayed: list[str]
    """The stages whose replay gave the recorded bytes."""

    def __str__(self) -> str:
        lines = [f"warning: {one}" for one in self.warnings]
        lines += [f"finding: {one}" for one in self.findings]
        lines += [f"Replayed {name}: the same bytes." for name in self.replayed]
        verdict = f"{len(self.findings)} findings" if self.findings else "no finding"
        return "\n".join([*lines, f"Audited {self.stages} stages: {verdict}."])


def audit(root: Path, replays: Sequence[str] = ()) -> Audit:
    snapshot = Snapshot(root)
    chosen = stages_named(replays, snapshot.graph) if replays else []
    findings: list[Finding] = []
    replayed = []
    for name in progress(snapshot.graph, "auditing"):
        findings += _edited_while_running(snapshot, name)
        if name not in snapshot.records:
            findings.append(Finding("stale", name, "it has not run; run `dvc repro`"))
            continue
        for check in (_outputs, _cache, _receipt):
            findings += check(snapshot, name)
        if not snapshot.graph[name].frozen:
            findings += staleness(snapshot, name)
    for name in chosen:
        if name not in snapshot.records or any(staleness(snapshot, name)):
            findings.append(Finding("replay", name, "it is stale, so it cannot be replayed"))
        elif differences := replay(snapshot, name):
            findings += [Finding("replay", *difference) for difference in differences]
        else:
            replayed.append(name)
    findings += [Finding("results", *edit) for edit in edited_results(root)]
    findings += [Finding("unpulled", *source) for source in unpulled(snapshot)]
    warnings = list(_warnings(snapshot))
    for leak in leaks(root):
        (findings if leak.present else warnings).append(Finding("private", leak.path, str(leak)))
    for encoder, used, now, stages in unpinned_encoders(snapshot):
        pin = f"pin it with `revision: {used}`"
        if now is None:
            warnings.append(Finding("hub", encoder, f"the hub did not say if it has moved; {pin}"))
        elif now != used:
            cause = f"{', '.join(stages)} used {used[:8]}, and the hub now gives {now[:8]}; {pin}"
            findings.append(Finding("hub", encoder, cause))
    return Audit(len(snapshot.graph), findings, warnings, replayed)


def _outputs(snapshot: Snapshot, name: str) -> Iterator[Finding]:
    for path, md5 in snapshot.records[name].outs.items():
        if (actual := snapshot.hash_of(path)) is None:
            cause = f"this output of {name} is missing; `dvc pull` or `dvc repro` brings it back"
            yield Finding("missing", path, cause)
        elif actual != md5:
            cause = f"it was changed after {name} wrote it ({md5[:8]}, now {actual[:8]})"
            yield Finding("changed", path, f"{cause}; `dvc repro` restores it")


def _cache(snapshot: Snapshot, name: str) -> Iterator[Finding]:
    for path, md5 in snapshot.records[name].outs.items():
        objects = [(path, md5)]
        for artifact, one in objects:  # grows by a folder's files
            stored = snapshot.cached(one)
            if not stored.exists():
                if path not in snapshot.graph[name].uncached and snapshot.hash_of(path) is not None:
                    yield Finding("uncached", artifact, "DVC's cache lacks it; run `dvc fetch`")
            elif file_digest(stored) != one.removesuffix(".dir"):
                cause = f"its cache object {stored} is corrupt; delete that, and run `dvc pull`"
                yield Finding("corrupt", artifact, f"{cause} or `dvc repro`")
            elif one.endswith(".dir"):
                listing = json.loads(stored.read_bytes())
                objects += [(f"{path}/{entry['relpath']}", entry["md5"]) for entry in listing]


def staleness(snapshot: Snapshot, name: str) -> Iterator[Finding]:
    if changed := changes_since(snapshot, name, snapshot.hash_of):
        yield Finding("stale", name, f"it is stale: {', '.join(changed)} changed; run `dvc repro`")


def _receipt(snapshot: Snapshot, name: str) -> Iterator[Finding]:
    record, again = snapshot.records[name], f"run `dvc repro --force --single-item {name}`"
    try:
        receipt = snapshot.receipt(name)
    except UserError as error:
        yield Finding("disagrees", snapshot.graph[name].receipt, str(error))
        return
    if receipt is None:  # then the stage has none, or what is wrong with it has been said
        return
    for path, md5 in record.products.items():
        if receipt["outputs"].get(path) != md5:
            cause = f"dvc.lock disagrees with the receipt of {name}, which wrote other bytes"
            yield Finding("disagrees", path, f"{cause}, as after `dvc commit` of an edit; {again}")
    for path, md5 in record.deps.items():
        if receipt["inputs"].get(path) != md5 and not is_address(path):
            cause = f"{name} began with another version of this input than dvc.lock records"
            how = "it was edited during the stage, or afterwards and passed off with `dvc commit`"
            yield Finding("input_edited", path, f"{cause}: {how}; {again}")
    if receipt["params"] != record.params:
        cause = "dvc.lock disagrees with its receipt about the params, as after `dvc commit`"
        yield Finding("disagrees", name, f"{cause}; {again}")


def _edited_while_running(snapshot: Snapshot, name: str) -> Iterator[Finding]:
    """A stage that notices such an edit fails, and leaves this note until its next run."""
    note = snapshot.root / ".pairflow" / "edited" / f"{name}.json"
    if note.exists() and any(snapshot.hash_of(out) is None for out in snapshot.graph[name].outs):
        for path in json.loads(note.read_bytes()):
            cause = f"it was edited during {name}, which therefore failed; run `dvc repro`"
            yield Finding("input_edited", path, cause)


def _warnings(snapshot: Snapshot) -> Iterator[Finding]:
    status = ("git", "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames")
    changed = call(snapshot.root, *status, "--", "dvc.yaml", *CODE).decode().split("\0")
    for entry in filter(None, changed):
        yield Finding("uncommitted", entry[3:], "this code is not committed")
    users: dict[tuple[str, str], list[str]] = {}
    for name in snapshot.records:
        if snapshot.graph[name].frozen and any(staleness(snapshot, name)):
            yield Finding("frozen", name, "it is frozen, and what it was made from has changed")
        try:
            libraries = (snapshot.receipt(name) or {}).get("libraries", {})
        except UserError:
            continue  # a finding already
        for library, version in libraries.items():
            if "/" not in library:  # else it is of another environment
                users.setdefault((library, version), []).append(name)
    for (library, version), names in users.items():
        if (installed := _installed(library)) != version:
            cause = f"{names[0]} and {len(names) - 1} other stages used {version}"
            yield Finding("library", library, f"{cause}, but {installed} is installed")
    for path in leftovers(snapshot.root):
        yield Finding("leftover", path, "no stage writes it; run `pairflow prune`")


def _installed(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "none"
