"""What is in production, and whether a run's newest model is better."""

from typing import NamedTuple

from lineage.kinds.find import find_run
from lineage.kinds.run import Run
from lineage.recorded import Recorded
from lineage.releases import production
from lineage.rivalry import on_its_rows
from pipeline.core.errors import UserError
from pipeline.learning.bootstrap import SIGNIFICANT


class Standing(NamedTuple):
    run: str
    version: str | None
    label: str
    tone: str
    sentence: str


def standing_of(new: Run) -> Standing:
    root, name = new.recorded.root, new.name
    if (live := production(root, name)) is None:
        return Standing(name, None, "Not promoted", "unsure", "No version is in production.")
    old, since = find_run(name, Recorded(root, live.commit)), f"Promoted on {live.time:%Y-%m-%d}."
    if old.recorded.model(name) == new.recorded.model(name):
        return Standing(
            name, live.version, "Up to date", "good", f"{since} It is the newest model."
        )
    try:
        match, why = on_its_rows(old, new, "test"), "They have no test row in common."
        revised = " Its content has changed since." * (new.content() != old.content())
    except UserError as error:
        match, why, revised = None, str(error), ""
    if match is None:
        return Standing(name, live.version, "Not compared", "unsure", f"{since} {why}")
    label, tone, how = "No clear difference", "unsure", "which may be chance"
    if match.p < SIGNIFICANT and match.gain:
        label, tone = (
            ("The newest is better", "good") if match.gain > 0 else ("The newest is worse", "bad")
        )
        how = "which is beyond noise"
    said = f"{since} On the test rows that both have, the newest model has {match}, {how}.{revised}"
    return Standing(name, live.version, label, tone, said)
