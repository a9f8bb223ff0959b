"""Checks the files, DVC's cache, dvc.lock, the receipts and the results against each other.

It hashes every byte itself and changes no result. `dvc status` trusts time stamps, and deletes a
corrupt cache object on sight.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lineage.checks.finding import OTHER_CODE, Finding
from lineage.checks.receipts import Receipts, changed_libraries
from lineage.checks.result import check_result
from lineage.checks.signatures import unsigned
from lineage.encoders import unpinned_encoders
from lineage.forgotten import returned
from lineage.freshness import changes_since, is_stale
from lineage.git_files import listed
from lineage.kinds.find import runs_of
from lineage.leaks import leaks
from lineage.leftovers import leftovers
from lineage.published import Published
from lineage.recorded import Recorded
from lineage.replay import replay
from lineage.snapshot import CODE, Snapshot
from lineage.sources import unpulled
from lineage.status import stages_named, with_ancestors
from pipeline.core.hashing import file_digest
from pipeline.core.progress import progress

_WARNINGS = (OTHER_CODE, "reference")


@dataclass(frozen=True)
class Audit:
    stages: int
    findings: list[Finding]
    warnings: list[Finding]
    replayed: list[str]
    """The stages whose replay gave the recorded bytes."""

    def __str__(self) -> str:
        lines = [f"warning: {warning}" for warning in self.warnings]
        lines += [f"finding: {finding}" for finding in self.findings]
        lines += [f"Replayed {name}: the same bytes." for name in self.replayed]
        count = len(self.findings)
        verdict = f"{count or 'no'} finding{'s' * (count > 1)}"
        return "\n".join([*lines, f"Audited {self.stages} stages: {verdict}."])


def audit(root: Path, replays: Sequence[str] = (), signers: Path | None = None) -> Audit:
    recorded = Recorded(root)
    snapshot, receipts = recorded.snapshot, Receipts(recorded.snapshot)
    chosen = stages_named(replays, snapshot.graph) if replays else []
    findings = list(unsigned(root, signers)) if signers else []
    by_stage = {name: _stage(receipts, name) for name in progress(snapshot.graph, "auditing")}
    findings += [finding for listing in by_stage.values() for finding in listing]
    for run in progress(runs_of(recorded), "checking results"):
        stages = with_ancestors({run.scoring} & snapshot.graph.keys(), snapshot.parents)
        if stages and not any(by_stage[name] for name in stages):  # else the cause has been named
            findings += check_result(run, trusting=False)
    replayed = []
    for name in chosen:
        if is_stale(snapshot, name):
            findings.append(Finding("replay", name, "it is stale, so it cannot be replayed"))
        elif differences := replay(snapshot, name):
            findings += [Finding("replay", *difference) for difference in differences]
        else:
            replayed.append(name)
    findings += Published(root, trusting=False).findings()
    findings += returned(snapshot)
    findings += [Finding("unpulled", *source) for source in unpulled(snapshot)]
    warnings = [*(f for f in findings if f.kind in _WARNINGS), *_warnings(snapshot)]
    findings = [finding for finding in findings if finding.kind not in _WARNINGS]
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


def _stage(receipts: Receipts, name: str) -> list[Finding]:
    snapshot = receipts.snapshot
    findings = list(_edited_while_running(snapshot, name))
    if name not in snapshot.records:
        return [*findings, Finding("stale", name, "it has not run; run `dvc repro`")]
    findings += (damaged := list(_outputs(snapshot, name)))
    findings += _cache(snapshot, name)
    findings += receipts.findings(name, None if damaged else snapshot.hash_of.sha256)
    if not snapshot.graph[name].frozen and (
        changed := changes_since(snapshot, name, snapshot.hash_of)
    ):
        cause = f"it is stale: {', '.join(changed)} changed; run `dvc repro`"
        findings.append(Finding("stale", name, cause))
    return findings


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
        for artifact, part in objects:  # grows by a folder's files
            stored = snapshot.cached(part)
            if not stored.exists():
                if path not in snapshot.graph[name].uncached and snapshot.hash_of(path) is not None:
                    yield Finding("uncached", artifact, "DVC's cache lacks it; run `dvc fetch`")
            elif file_digest(stored) != part.removesuffix(".dir"):
                cause = f"its cache object {stored} is corrupt; delete that, and run `dvc pull`"
                yield Finding("corrupt", artifact, f"{cause} or `dvc repro`")
            elif part.endswith(".dir"):
                listing = json.loads(stored.read_bytes())
                objects += [(f"{path}/{entry['relpath']}", entry["md5"]) for entry in listing]


def _edited_while_running(snapshot: Snapshot, name: str) -> Iterator[Finding]:
    """A stage that notices such an edit fails, and leaves this note until its next run."""
    note = snapshot.root / ".pairflow" / "edited" / f"{name}.json"
    if note.exists() and any(snapshot.hash_of(out) is None for out in snapshot.graph[name].outs):
        for path in json.loads(note.read_bytes()):
            cause = f"it was edited during {name}, which therefore failed; run `dvc repro`"
            yield Finding("input_edited", path, cause)


def _warnings(snapshot: Snapshot) -> Iterator[Finding]:
    code = ("dvc.yaml", *CODE, "lineage/", "pairflow/")
    for entry in listed(snapshot.root, "status", "--porcelain", "--no-renames", "--", *code):
        yield Finding("uncommitted", entry[3:], "this code is not committed")
    for name in snapshot.records:
        if snapshot.graph[name].frozen and is_stale(snapshot, name):
            yield Finding("frozen", name, "it is frozen, and what it was made from has changed")
    yield from changed_libraries(snapshot, snapshot.records)
    for path in leftovers(snapshot.root):
        yield Finding("leftover", path, "no stage writes it; run `pairflow prune`")
