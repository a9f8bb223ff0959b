"""The recorded ancestry of an artifact, as OpenLineage run events."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from lineage.recorded import Recorded
from pipeline.core.errors import UserError


def as_events(recorded: Recorded, stages: Iterable[str]) -> Iterator[str]:
    """Gives a line of JSON for the start and for the end of each stage."""
    try:
        from openlineage.client.serde import Serde

        from pipeline.trackers.openlineage import Events
    except ModuleNotFoundError:
        raise UserError("This needs the client: pip install 'pairflow[openlineage]'") from None
    snapshot = recorded.snapshot
    events = Events(recorded.root, snapshot.graph, recorded.hash_of, snapshot.version)
    for name in stages:
        # Without a receipt, nothing says when the stage ran.
        untimed = {"stage": name, "started": datetime.now(UTC).isoformat(), "duration_s": 0}
        receipt = (snapshot.receipt(name) or untimed) | {"inputs": snapshot.records[name].deps}
        yield Serde.to_json(events.of("START", receipt))
        yield Serde.to_json(events.of("COMPLETE", receipt))
