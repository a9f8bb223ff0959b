"""Has Prefect's server send a notice when no night has succeeded for too long.

It is an automation, so a server of the user's own sends it even when `pairflow serve` is dead.
"""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from prefect import get_client
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture

from flows.notify import as_action

_SUCCESS = "prefect.flow-run.Completed"
_GRACE_HOURS = 12
_YEAR = timedelta(days=366)


def usual_wait(cron: str) -> float:
    """Gives the hours of the schedule's longest gap, and half a day for the run itself."""
    from prefect.server.schemas.schedules import CronSchedule

    try:
        times = asyncio.run(CronSchedule(cron=cron).get_dates(1000, end=datetime.now(UTC) + _YEAR))
    except ValueError:  # a day that never comes, such as 30 February
        times = []
    gaps = (later.timestamp() - earlier.timestamp() for earlier, later in pairwise(times))
    return round(max(gaps, default=_YEAR.total_seconds()) / 3600) + _GRACE_HOURS


def expect_success(deployment: str, hours: float, blocks: Sequence[str]) -> None:
    """Makes, changes or removes the automation. Its clock runs on if nothing has changed."""
    body = (
        f"No run of reproduce/{deployment} has completed for {hours:g} hours. Check that "
        "`pairflow serve` is running, that its schedule is not paused, and how its last runs ended."
    )
    trigger = EventTrigger.model_validate(
        {
            "posture": Posture.Proactive,
            "after": [_SUCCESS],  # each success starts the wait anew
            "expect": [_SUCCESS],
            "within": timedelta(hours=hours),
            "match_related": [
                {"prefect.resource.role": role, "prefect.resource.name": name}
                for role, name in (("flow", "reproduce"), ("deployment", deployment))
            ],
        }
    )
    wanted = AutomationCore(
        name=f"{deployment}: no night has succeeded",
        description=" ".join([f"After {hours:g} hours, tells", *blocks]),
        trigger=trigger,
        actions=[as_action(block, "no night has succeeded", body) for block in blocks],
    )
    with get_client(sync_client=True) as client:
        existing = client.read_automations_by_name(wanted.name)
        if [(old.description, old.actions) for old in existing] == [
            (wanted.description, wanted.actions)
        ]:
            return
        for old in existing:
            client.delete_automation(old.id)
        if blocks:
            client.create_automation(wanted)
