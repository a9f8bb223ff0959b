"""Compares each receipt with dvc.lock, with its stage's params, and with itself."""

from collections.abc import Callable, Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import pipeline
from lineage.checks.finding import Finding
from lineage.snapshot import Snapshot
from pipeline.core import witness
from pipeline.core.declarations import is_address
from pipeline.core.errors import UserError
from pipeline.core.hashing import Hasher, file_digest, listing_sha256
from pipeline.learning.differences import differences, flattened

Receipt = dict[str, Any]
_CORE = "pipeline/core"
_PRECISION = dict.fromkeys(["train", "srl_train", "faq_train"], "precision")
_PRECISION["evaluate"] = "scoring_precision"
"""The stages that compute as their params say, each with the param that sets its precision."""


class Receipts:
    """The receipts of one version of a project."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self._witnessed = snapshot, witness.witnessed(snapshot.root)

    def findings(
        self, stage: str, sha256_of: Callable[[str], str | None] | None = None
    ) -> list[Finding]:
        """Checks a receipt, if it is at hand. `sha256_of` hashes those outputs that are."""
        again = f"run `dvc repro --force --single-item {stage}`"
        try:
            if (receipt := self.snapshot.receipt(stage)) is None:
                return []
            findings = [*self._against_lock(stage, receipt), *self._in_itself(stage, receipt)]
            if sha256_of and not findings:
                findings += self._against_files(stage, receipt, sha256_of)
        except UserError as error:
            return [Finding("disagrees", self.snapshot.graph[stage].receipt, str(error))]
        except (AttributeError, LookupError, TypeError) as error:
            cause = f"a field is missing or damaged ({error!r})"
            findings = [Finding("receipt", self.snapshot.graph[stage].receipt, cause)]
        return [Finding(f.kind, f.artifact, f"{f.cause}; {again}") for f in findings]

    def digest(self, stage: str) -> str:
        """Gives the SHA-256 of a receipt's file; empty if it is not at hand."""
        path = self.snapshot.graph[stage].receipt
        file = self.snapshot.version(path, self.snapshot.records[stage].outs.get(path))
        return file_digest(file, "sha256") if file else ""

    def seal(self, stages: Iterable[str]) -> str:
        """Gives one SHA-256 for these receipts, and so for every output that they list."""
        return listing_sha256({self.snapshot.graph[n].receipt: self.digest(n) for n in stages})

    def is_witnessed(self, stage: str) -> bool:
        receipt = self.snapshot.receipt(stage)
        known = receipt and self._witnessed.get(witness.execution(receipt))
        return self.digest(stage) in (known or ())

    def _against_lock(self, stage: str, receipt: Receipt) -> Iterator[Finding]:
        record = self.snapshot.records[stage]
        for path in record.products | receipt["outputs"]:
            if receipt["outputs"].get(path) != record.products.get(path):
                cause = f"dvc.lock disagrees with the receipt of {stage}, which wrote other bytes"
                yield Finding("disagrees", path, f"{cause}, as after `dvc commit` of an edit")
        for path in record.deps | receipt["inputs"]:
            if receipt["inputs"].get(path) != record.deps.get(path) and not is_address(path):
                cause = f"{stage} began with another version of this input than dvc.lock records"
                how = (
                    "it was edited during the stage, or afterwards and passed off with `dvc commit`"
                )
                yield Finding("input_edited", path, f"{cause}: {how}")
        if receipt["params"] != record.params:
            cause = "dvc.lock disagrees with its receipt about the params, as after `dvc commit`"
            yield Finding("disagrees", stage, cause)

    def _in_itself(self, stage: str, receipt: Receipt) -> Iterator[Finding]:
        causes = [*map(str, differences(receipt["stage"], stage, ("stage",)))]
        causes += [*_against_params(stage.partition("@")[0], receipt), *_hardware(receipt)]
        if not causes and witness.execution(receipt) in self._witnessed:
            causes += ["it was edited after its stage wrote it"] * (not self.is_witnessed(stage))
        return (Finding("receipt", self.snapshot.graph[stage].receipt, cause) for cause in causes)

    def _against_files(
        self, stage: str, receipt: Receipt, sha256_of: Callable[[str], str | None]
    ) -> Iterator[Finding]:
        record, running = self.snapshot.records[stage], Hasher(Path(pipeline.__file__).parents[1])
        if "sha256" not in receipt and record.deps.get(_CORE) != running(_CORE):
            return  # an earlier release wrote it
        for path in record.products:
            if sha256_of(path) not in (None, receipt["sha256"][path]):
                yield Finding("sha256", path, f"its SHA-256 is not the one that {stage} recorded")


def changed_libraries(snapshot: Snapshot, stages: Iterable[str]) -> Iterator[Finding]:
    """Finds the libraries whose installed version is not the one that the stages ran with."""
    users: dict[tuple[str, str], list[str]] = {}
    for stage in stages:
        try:
            libraries = (snapshot.receipt(stage) or {}).get("libraries", {})
        except UserError:
            continue  # the check of the receipt reports that
        for library, version in libraries.items():
            if "/" not in library:  # else it is of another environment
                users.setdefault((library, version), []).append(stage)
    for (library, version), (first, *others) in users.items():
        if (installed := _installed(library)) != version:
            who = first + f" and {len(others)} more" * bool(others)
            cause = f"{who} used {version}, but {installed} is installed"
            yield Finding("library", library, f"{cause}; `dvc repro --force` runs them with it")


def _against_params(kind: str, receipt: Receipt) -> Iterator[str]:
    """`settings` are the params with their defaults, and the other fields follow from those."""
    given, settings = dict(flattened(receipt["params"])), receipt.get("settings", {})
    for key, value in flattened(settings):
        # Validation turns a text such as "yes" or "3" into another type.
        if (
            given.get(key) is not None
            and _is_text(given[key]) == _is_text(value)
            and ".needs." not in key
        ):
            yield from map(str, differences(value, given[key], ("settings", key)))
    sections = [section for section in settings.values() if isinstance(section, dict)]
    seeds = [s.get("seeds") or [s["seed"]] for s in sections if "seeds" in s or "seed" in s]
    if seeds and receipt.get("seeds", seeds[0]) not in seeds:
        yield f"it names the seeds {receipt['seeds']}, and its params {seeds[0]}"
    facts = {"device": "device", "precision": _PRECISION[kind]} if kind in _PRECISION else {}
    for fact, param in facts.items():
        for asked in (section[param] for section in sections if param in section):
            if asked not in ("auto", receipt.get(fact, asked)):
                yield f"it names the {fact} {receipt[fact]}, and its params {asked}"


def _is_text(value: Any) -> bool:
    return any(isinstance(part, str) for part in (value if isinstance(value, list) else [value]))


def _hardware(receipt: Receipt) -> Iterator[str]:
    if "device" not in receipt:
        return
    device, name, precision = (receipt[key] for key in ("device", "device_name", "precision"))
    if device not in ("cpu", "cuda", "mps"):
        yield f"its device {device} is none that pairflow computes on"
    elif (device == "cuda") == (name == (processor := receipt["machine"]["processor"])):
        yield f"its device {device} is called {name}, on a machine whose processor is {processor}"
    elif device == "cuda" and receipt["libraries"].get("torch", "").endswith("+cpu"):
        yield "it names a GPU, and a build of torch that cannot use one"
    if precision not in ("fp32", "bf16", *(["fp16"] if device == "cuda" else [])):
        yield f"it names the precision {precision}, which {device} does not have"


def _installed(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "none"
