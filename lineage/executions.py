"""Every execution of a stage that a project has a record of, and what followed from a file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_START = re.compile(r"^ *cmd: ", re.MULTILINE)
_SECTION = re.compile(r"^( *)(deps|outs):\n((?:\1[ -].*\n)+)", re.MULTILINE)
_FILE = re.compile(r"- path: (.*)\n(?: +[^ -].*\n)*? +md5: '?([0-9a-f]{32}(?:\.dir)?)")
"""DVC writes its records in one layout. A YAML parser would take minutes over a year of them."""


class Execution(NamedTuple):
    """Paths map to their hashes."""

    command: str
    deps: dict[str, str]
    outs: dict[str, str]


def executions_in(records: Iterable[bytes]) -> Iterator[Execution]:
    """Reads versions of dvc.lock, and entries of DVC's run cache."""
    texts = (record.decode(errors="replace") for record in records)
    for block in {block for text in texts for block in _START.split(text)[1:]}:
        files = {name: dict(_FILE.findall(body)) for _, name, body in _SECTION.findall(block)}
        yield Execution(block.partition("\n")[0], files.get("deps", {}), files.get("outs", {}))


def made_from(seeds: set[str], executions: Iterable[Execution]) -> set[str]:
    """Adds the hashes of all outputs that follow from these.

    One that an execution has also made without them does not: its bytes owe them nothing.
    """
    inputs: dict[str, list[set[str]]] = defaultdict(list)
    for execution in executions:
        for md5 in execution.outs.values():
            inputs[md5].append({*execution.deps.values()})
    reached = set(seeds)
    while new := {md5 for md5 in inputs.keys() - reached if all(d & reached for d in inputs[md5])}:
        reached |= new
    return reached
