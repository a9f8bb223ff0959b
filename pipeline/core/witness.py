"""A local list of the receipts that stages wrote here, or that passed a full check here.

It spares commands from checking such a result again, and shows when one of those receipts was
edited. Anyone can write to it, so the audit never takes it as proof that a result is right.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pipeline.core.machine import home_project

_FILE = ".pairflow/witnessed"


def record(root: Path, receipts: Iterable[tuple[Mapping[str, Any], str]]) -> None:
    """Adds receipts, each with the SHA-256 of its file."""
    (file := home_project(root) / _FILE).parent.mkdir(exist_ok=True)
    with file.open("a", encoding="utf-8") as lines:
        lines.write("".join(f"{digest} {execution(receipt)}\n" for receipt, digest in receipts))


def witnessed(root: Path) -> dict[str, set[str]]:
    """Gives the SHA-256 of the receipts that are known of each execution of a stage."""
    file, digests = home_project(root) / _FILE, defaultdict(set)
    text = file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
    for digest, _, name in (line.partition(" ") for line in text.splitlines()):
        digests[name].add(digest)
    return dict(digests)


def execution(receipt: Mapping[str, Any]) -> str:
    """Names one execution of a stage."""
    return f"{receipt['stage']} {receipt['started']}"
