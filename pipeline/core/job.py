"""One run of one stage: it gets its declared params, and leaves a receipt."""

import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pipeline.core import machine, witness
from pipeline.core.declarations import Declaration, have_changed, is_address, is_receipt, read_stage
from pipeline.core.errors import UserError
from pipeline.core.formats import stamped, write_json
from pipeline.core.hashing import Hasher, file_digest, remembered_md5
from pipeline.core.params import NONE, Params, validate
from pipeline.core.progress import say
from pipeline.core.tracking import Trackers

T = TypeVar("T")


@dataclass
class Job:
    declaration: Declaration
    facts: dict[str, Any] = field(default_factory=dict)
    """What the stage adds to its receipt."""

    @property
    def kind(self) -> str:
        return self.declaration.name.partition("@")[0]

    @property
    def key(self) -> str:
        return self.declaration.name.partition("@")[2]

    def params(self, schema: type[T], path: str) -> T:
        """A stage can read only the params that dvc.yaml lists for it."""
        if path not in self.declaration.params:
            raise UserError(
                f"{self.declaration.name} reads the param {path}. params.yaml must have it, and "
                "dvc.yaml must list it for the stage."
            )
        value = validate(schema, self.declaration.params[path], path)
        if isinstance(value, Params):
            self.facts.setdefault("settings", {})[path] = value.model_dump(mode="json")
        return value

    def require_wired(self, paths: Iterable[str]) -> None:
        """Refuses to read what DVC does not track for the stage, since that could go stale."""
        if unwired := [path for path in paths if path not in (NONE, *self.declaration.deps)]:
            raise UserError(
                f"wiring.yaml does not follow params.yaml: {self.declaration.name} must depend on "
                f"{', '.join(unwired)}. Run `pairflow check --fix`, then this again."
            )

    def note(self, **facts: Any) -> None:
        self.facts.update(facts)

    def count_rows(self, read: int, written: int, dropped: Mapping[str, int] | None = None) -> None:
        reasons = {reason: count for reason, count in (dropped or {}).items() if count}
        self.facts["rows"] = {"in": read, "out": written, "dropped": reasons}


@contextmanager
def running(name: str) -> Iterator[Job]:
    """Writes the receipt, if one is declared, on success. On failure, leaves no output."""
    started, clock = datetime.now(UTC).isoformat(timespec="milliseconds"), time.monotonic()
    sources: dict[str, bytes | None] = {}
    if (declared := read_stage(name, sources=sources)) is None:
        raise UserError(f"There is no stage '{name}'. `dvc stage list` shows the stages.")
    job = Job(declared)
    hash_of = Hasher(md5=remembered_md5)
    inputs = {path: hash_of(path) for path in declared.deps if not is_address(path)}
    if missing := [path for path, md5 in inputs.items() if md5 is None]:
        raise UserError(
            f"{name} needs {', '.join(missing)}. Run `pairflow check`, then `dvc repro {name}`."
        )
    note = Path(f".pairflow/edited/{name}.json")  # for the audit, since a failure has no receipt
    fresh = tuple(path for path in declared.outs if path not in declared.persistent)
    _remove((*fresh, str(note)))
    opening = {"stage": name, "started": started, "inputs": inputs, "params": declared.params}
    trackers = Trackers()
    try:
        trackers.report("START", opening)
        yield job
        # DVC hashes the inputs only after the command ends, and would record an edit as used.
        params = ((have_changed(sources) and read_stage(name)) or declared).params
        edited = [path for path, md5 in inputs.items() if hash_of(path) != md5]
        edited += [path for path, value in declared.params.items() if params.get(path) != value]
        if edited:
            write_json(note, edited)
            raise UserError(f"{', '.join(edited)} changed while {name} ran. Run it again.")
        duration = round(time.monotonic() - clock, 2)
        outputs = {path: hash_of(path) for path in declared.outs if not is_receipt(path)}
        receipt = opening | {
            "outputs": outputs,
            "sha256": {path: hash_of.sha256(path) for path in outputs},
            **job.facts,
            "libraries": {**machine.loaded_libraries(), **job.facts.get("libraries", {})},
            "machine": machine.describe(),
            "duration_s": duration,
            "peak_memory_mb": machine.peak_memory_mb(),
        }
        if any(map(is_receipt, declared.outs)):
            write_json(Path(declared.receipt), stamped("receipt", receipt))
            witness.record(Path(), [(receipt, file_digest(Path(declared.receipt), "sha256"))])
    except BaseException:
        _remove(fresh)
        trackers.report("FAIL", opening)
        raise
    trackers.report("COMPLETE", receipt)
    say(f"{name}: done in {duration:.1f} s")


def _remove(paths: tuple[str, ...]) -> None:
    for path in map(Path, paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
