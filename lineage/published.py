"""Compares each field of a project's published results with the record that it was made from."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from lineage.checks.finding import OTHER_CODE, UNCHECKED, Finding
from lineage.checks.result import check_result, check_stages, refuse, with_receipts
from lineage.freshness import other_code_in
from lineage.git_files import listed
from lineage.kinds.find import find_run
from lineage.kinds.run import Run
from lineage.recorded import Recorded
from lineage.results import (
    LABELER,
    SPLITS,
    Entry,
    entry_of,
    is_checkout,
    labeler_entry,
    own_files,
    reference_files,
    scores_path,
)
from lineage.tools import git
from pipeline.core.errors import UserError
from pipeline.core.formats import write_json
from pipeline.learning.differences import MISSING, Difference, differences

WITHDRAWN = "results/withdrawn.txt"
"""Lists the entries that were removed on purpose. A line begins with a file's name and a run."""
_FIGURES = (*SPLITS, "intervals", "spread")
_METHOD = ("lineage/results.py", "pipeline/learning/bootstrap.py")
"""The code that chooses an entry's fields, and computes its statistics."""

Entries = dict[str, Entry]
"""The entries of one file, by run."""


class Source(NamedTuple):
    """The record that an entry was made from, or else why none is."""

    findings: list[Finding]
    recorded: Recorded | None = None
    run: Run | None = None


class Published:
    """The files of a project's results/, with their history in git."""

    def __init__(self, root: Path, trusting: bool = True) -> None:
        self.root, self._trusting = root, trusting
        self._open, self._history = cache(partial(Recorded, root)), cache(self._read_history)

    def findings(self) -> Iterator[Finding]:
        """Checks every entry, and that none has gone."""
        if is_checkout(self.root):
            cause = "these are the reference results, whose models are not here to be checked"
            yield Finding("reference", "results", cause)
            return
        files = {path: self.read(path) for path in own_files(self.root)}
        for path, entries in files.items():
            if entries is None:
                cause = "it is no list of published runs; `git restore` brings the last one back"
                yield Finding("results", path, cause)
            else:
                yield from self.check(path, entries, entries)
        yield from self._deleted(files)
        for path in reference_files(self.root):
            for run, entry in (self.read(path) or {}).items():
                if any(not keeps_figures(entry, e) for _, e in self._versions(path, entry)[:1]):
                    yield Finding(
                        "results", path, f"{run}'s scores are not those that were shipped"
                    )

    def read(self, path: str, commit: str | None = None) -> Entries | None:
        """Reads a file's entries; None if it is no list of different runs."""
        with suppress(ValueError, TypeError, KeyError):
            listing = json.loads(self._open(commit).snapshot.read(path) or b"")
            entries = {e["run"]: e for e in listing if isinstance(e["run"] + e["commit"], str)}
            return entries if len(entries) == len(listing) else None
        return None

    def check(self, path: str, entries: Entries, runs: Collection[str]) -> list[Finding]:
        """Checks these runs' entries, and their paired tests against the file's others."""
        source_of, findings = cache(lambda run: self.source(path, entries[run])), []
        for name in runs:
            findings += (source := source_of(name)).findings
            for rival, p in _tests(entries[name]).items() if source.run else ():
                if rival not in entries or _tests(entries[rival]).get(name) != p:
                    cause = f"{name}: its p against {rival} is not that run's p against it"
                    findings.append(Finding("results", path, cause))
                elif source.run and (other := source_of(rival).run):
                    again = source.run.p_against(other)
                    if p != again and p != other.p_against(source.run):
                        difference = Difference(("p", rival), p, again)
                        findings += self._judged(path, entries[name], [difference])
        return findings

    def source(self, path: str, entry: Entry) -> Source:
        """Finds the version of the project that gives this very entry."""
        name, attempts = entry["run"], []
        if not self._has(entry["commit"]):
            cause = f"{name}: this history has no commit {entry['commit']}; publish it again"
            return Source([Finding("results", path, f"{cause}, or run `git fetch --unshallow`")])
        other_scores: list[Difference] = []
        for commit in dict.fromkeys([None, *self._holders(path, entry)]):
            if (unlike := self._unlike_scores(entry, commit)) != []:
                other_scores = other_scores or unlike or []
            elif (attempt := self._attempt(path, entry, self._open(commit))).recorded:
                return attempt
            else:
                attempts.append(attempt)
        if attempts:
            return min(attempts, key=lambda a: (a.findings[0].kind != UNCHECKED, len(a.findings)))
        cause = str(other_scores[0]) if other_scores else "no commit records such a run"
        return Source([Finding("results", path, f"{name}: {cause}")])

    def record_behind(self, path: str, run: str) -> Recorded:
        """Opens the version of the project that a published score is of, if its entry holds."""
        if path in reference_files(self.root):
            raise UserError(
                f"{path} came with pairflow, and its record did not. Run its preset, and compare "
                "with `pairflow verify`."
            )
        if run not in (entries := self.read(path) or {}):
            raise UserError(
                f"{path} has no entry of {run}. It has: {', '.join(entries) or 'none'}."
            )
        refuse(path, self.check(path, entries, [run]), tolerated=(OTHER_CODE,))
        recorded = self.source(path, entries[run]).recorded
        assert recorded
        return recorded

    def commit_fault(self, entry: Entry, recorded: Recorded) -> str | None:
        """Says why the commit that an entry names is not one with the code behind a record."""
        if not self._has(commit := entry.get("commit", "")):
            return f"this history has no commit {commit}"
        stage = recorded.snapshot.makers(scores_path(entry["run"]))[0]
        changed = other_code_in(self._open(commit), recorded, stage)
        return f"{commit[:10]} has another {changed[0]} than it ran" if changed else None

    def commits(self) -> set[str]:
        """Lists the commits whose outputs the check of the present entries may need."""
        return {commit for _, _, commit in self.records() if commit}

    def records(self) -> Iterator[tuple[str, str, str | None]]:
        """Gives each entry's file and run with each commit that has its scores; None is here."""
        for path in own_files(self.root):
            for run, entry in (self.read(path) or {}).items():
                for commit in (None, *self._holders(path, entry)) * self._has(entry["commit"]):
                    if self._unlike_scores(entry, commit) == []:
                        yield path, run, commit

    def withdraw(self, path: str, run: str) -> None:
        """Removes an entry, and lists it as removed on purpose."""
        with (self.root / WITHDRAWN).open("a", encoding="utf-8") as lines:
            lines.write(f"\n{Path(path).stem} {run}\n"[not lines.tell() :])
        kept = [entry for name, entry in (self.read(path) or {}).items() if name != run]
        for entry in kept:
            _tests(entry).pop(run, None)
        write_json(self.root / path, kept)

    def remove_reference_entries(self) -> list[Path]:
        """Migrates the files in which reference results were mixed with the project's own."""
        ours = ("--grep=^Start a pairflow project", "--grep=^Upgrade pairflow to")
        changed = []
        for path in own_files(self.root):
            commits = git(self.root, "log", "--format=%H", *ours, "--", path).split()
            shipped = (entry for c in commits for entry in (self.read(path, c) or {}).values())
            foreign = {(e["run"], e["commit"]) for e in shipped if not self._has(e["commit"])}
            entries = self.read(path) or {}
            kept = {run: e for run, e in entries.items() if (run, e["commit"]) not in foreign}
            if len(kept) < len(entries):
                for entry in (entry for entry in kept.values() if "p" in entry):
                    entry["p"] = {rival: p for rival, p in entry["p"].items() if rival in kept}
                write_json(self.root / path, list(kept.values()))
                changed.append(self.root / path)
        return changed

    def _attempt(self, path: str, entry: Entry, recorded: Recorded) -> Source:
        name, run = entry["run"], None
        try:
            if name == LABELER:
                stages = with_receipts(recorded, "srl_train")
                findings = check_stages(recorded, stages, {scores_path(name)})
            else:
                findings = check_result(run := find_run(name, recorded), self._trusting)
            findings = [Finding(f.kind, path, f"{name}: {f}") for f in findings]
            if all(finding.kind == OTHER_CODE for finding in findings):
                expected = entry_of(run) if run else labeler_entry(recorded)
                expected |= {"commit": entry["commit"]} | (
                    {"p": _tests(entry)} if "p" in expected else {}
                )
                findings += self._judged(path, entry, list(differences(entry, expected)))
                # An earlier release kept an entry's commit when new code gave the same scores.
                fault = self.commit_fault(entry, recorded)
                if fault and ("sha256" in entry or len(self._versions(path, entry)) < 2):
                    findings.append(Finding("results", path, f"{name}: {fault}"))
        except UserError as error:
            advice = f"Else publish it again, or remove it and list it in {WITHDRAWN}."
            return Source([Finding(UNCHECKED, path, f"{name} cannot be checked. {error} {advice}")])
        if any(finding.kind != OTHER_CODE for finding in findings):
            return Source(findings)
        return Source(findings, recorded, run)

    def _judged(self, path: str, entry: Entry, unlike: list[Difference]) -> list[Finding]:
        """A field that other code wrote, and that nobody has edited since, is no finding."""
        method = unlike and git(self.root, "diff", "--name-only", entry["commit"], "--", *_METHOD)
        versions = [version for _, version in self._versions(path, entry)]
        findings = []
        for difference in unlike:
            cause, absent = f"{entry['run']}: {difference}", difference.stated is MISSING
            values = [value for v in versions if (value := _at(v, difference.path)) is not MISSING]
            unedited = (values or absent) and all(value == difference.stated for value in values)
            if not (method and versions and unedited):
                findings.append(Finding("results", path, cause))
            elif not absent:
                cause += ", by today's method; `pairflow publish` computes it anew"
                findings.append(Finding(OTHER_CODE, path, cause))
        return findings

    def _deleted(self, files: dict[str, Entries | None]) -> Iterator[Finding]:
        lines = (self._open(None).snapshot.read(WITHDRAWN) or b"").decode("utf-8-sig", "replace")
        withdrawn = {tuple(line.split()[:2]) for line in lines.splitlines()}
        present = {(run, e["commit"]) for held in files.values() for run, e in (held or {}).items()}
        log = ("log", "--format=", "--name-only", "--no-renames", "--relative")
        for path in sorted({*listed(self.root, *log, "--", ":(glob)results/*.json")} - {""}):
            last = {run: e for _, held in self._history(path) for run, e in held.items()}
            now, name = files.get(path, {}), Path(path).stem
            for run, entry in last.items() if now is not None else ():
                gone = run not in (now or {}) and (run, entry["commit"]) not in present
                if gone and (name, run) not in withdrawn and self._has(entry["commit"]):
                    advice = f"restore it, or add the line `{name} {run}` to {WITHDRAWN}"
                    yield Finding("results", path, f"{run} was published, and is gone; {advice}")

    def _unlike_scores(self, entry: Entry, commit: str | None) -> list[Difference] | None:
        """Compares an entry's scores with a version's; None if that has none of the run."""
        try:
            scores = json.loads(self._open(commit).snapshot.read(scores_path(entry["run"])) or b"")
        except ValueError:
            return None
        stated, held = ({s: side[s] for s in SPLITS if s in side} for side in (entry, scores))
        return list(differences(stated, held))

    def _holders(self, path: str, entry: Entry) -> Iterator[str]:
        """Lists where an entry's record may be, since a run may be committed after `publish`."""
        yield entry["commit"]
        yield from (commit for commit, _ in self._versions(path, entry))
        later = (f"{entry['commit']}..HEAD", "--", scores_path(entry["run"]))
        yield from git(self.root, "log", "--format=%H", *later).split()[-1:]

    def _versions(self, path: str, entry: Entry) -> list[tuple[str, Entry]]:
        """Lists each state of the entry with this run and commit, and where git first has it."""
        versions: list[tuple[str, Entry]] = []
        for commit, entries in self._history(path):
            then = entries.get(entry["run"], {})
            if then.get("commit") == entry["commit"] and all(then != e for _, e in versions):
                versions.append((commit, then))
        return versions

    def _read_history(self, path: str) -> list[tuple[str, Entries]]:
        commits = git(self.root, "log", "--reverse", "--format=%H", "--", path).split()
        return [(commit, self.read(path, commit) or {}) for commit in commits]

    def _has(self, commit: str) -> bool:
        try:
            return self._open(commit).snapshot.commit == commit
        except UserError:
            return False


def keeps_figures(entry: Entry, earlier: Entry) -> bool:
    """Says whether each figure of the earlier entry stands. The later one may have more."""
    return all(entry.get(key) == earlier[key] for key in _FIGURES if key in earlier)


def _tests(entry: Entry) -> dict[str, Any]:
    return entry["p"] if isinstance(entry.get("p"), dict) else {}


def _at(value: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
    return value
