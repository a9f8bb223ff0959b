"""Whether the hub still gives the encoders that the stages used."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lineage.snapshot import Snapshot
from pipeline.core.errors import UserError
from pipeline.features.pretrained.params import PINNED, current_revision


def unpinned_encoders(snapshot: Snapshot) -> Iterator[tuple[str, str, str | None, list[str]]]:
    """Each one's name, the commit used, the hub's today if it answers, and the stages.

    A commit cannot move, so the hub is asked only about names, branches and tags.
    """
    users: dict[tuple[str, str | None, str], list[str]] = {}
    for stage, record in snapshot.records.items():
        with suppress(UserError):  # the audit tells of a bad receipt
            for used in (snapshot.receipt(stage) or {}).get("pretrained", []):
                name, commit = used["name"], used["revision"]
                asked = list(_revisions(record.params, name)) or [PINNED.get(name)]
                if commit and commit not in asked:
                    users.setdefault((name, asked[0], commit), []).append(stage)
    for (name, revision, commit), stages in users.items():
        yield name, commit, current_revision(name, revision), stages


def _revisions(params: Any, name: str) -> Iterator[str | None]:
    """Lists the revisions of the entries that name this encoder."""
    if isinstance(params, dict):
        if params.get("name") == name:
            yield params.get("revision")
        for value in params.values():
            yield from _revisions(value, name)
