"""A dataset's feeds in params.yaml."""

from pathlib import Path
from typing import Any

from pairflow.datasets.feeds.addresses import storable
from pairflow.projects.wiring.draft import Draft
from pipeline.core.params import read_yaml, validate
from pipeline.core.progress import say
from pipeline.readers.feeds import INDIRECT, Feed


def feeds_of(root: Path, name: str) -> list[Feed]:
    """Lists the feed that replaces rows first, since appended ones may refer to its rows."""
    listed = read_yaml(root / "params.yaml")["datasets"][name].get("feeds", [])
    feeds = validate(list[Feed], listed, f"datasets.{name}.feeds")
    return sorted(feeds, key=lambda feed: feed.append is not None)


def feed_entry(given: str, query: str | None, **settings: Any) -> dict[str, Any]:
    feed = Feed(address=storable(given), query=query, **settings)
    return feed.model_dump(exclude_defaults=True)


def record_feed(root: Path, name: str, given: str, entry: dict[str, Any]) -> None:
    """Adds a feed, in place of the one that did the same job."""
    draft = Draft(root)
    dataset = draft.params["datasets"][name]
    if entry not in (earlier := dataset.get("feeds", [])):
        others = [feed for feed in earlier if feed.get("append") != entry.get("append")]
        dataset.insert(0, "feeds", [*others, entry])  # never last, where the next comments hang
        draft.fix(models=False)
    say_recorded(name, given)


def say_recorded(name: str, given: str) -> None:
    say(f"`pairflow sync {name}` and each scheduled run read it again, by datasets.{name}.feeds.")
    if "@" in given and not given.startswith(INDIRECT) and storable(given) != given:
        say(
            "Its password is not stored. Set the driver's variable, such as PGPASSWORD; or give "
            "the address as env:VARIABLE or block:NAME."
        )
