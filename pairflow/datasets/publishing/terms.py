"""Under which terms a dataset's rows came, and whether they may be passed on."""

import re
from dataclasses import dataclass
from typing import Any

from pipeline.core.params import NONE
from pipeline.stages.ingest import reader_named

_OPEN = re.compile(
    r"cc0-1\.0|cc-by(-sa)?-\d\.\d|mit|apache-2\.0|bsd-[23]-clause|odbl|odc-by|pddl|unlicense"
    r"|cdla-(permissive|sharing)-\d\.\d"
)
_CREATIVE_COMMONS = re.compile(r"cc-by(-nc)?(-sa|-nd)?-\d\.\d")
_CLOSED = re.compile(r"proprietary|confidential|internal|private|none|all-rights-reserved")


@dataclass(frozen=True)
class Terms:
    text: str
    licence: str
    """An id as the Hugging Face Hub spells it, which may be `other` or `unknown`."""
    warning: str | None = None
    """What stands against passing the rows on."""


def terms_of(name: str, params: dict[str, Any]) -> Terms:
    """Takes an entry of `datasets`. A public corpus keeps its terms, whatever `licence` says."""
    if params["ingest"].get("path", NONE) == NONE:
        origin = reader_named(params["ingest"]["reader"]).ORIGIN
        effect = "limit" if origin.may_be_passed_on else "forbid"
        return Terms(origin.terms, "other", f"The terms of {name} {effect} passing it on.")
    if not (stated := params.get("licence")):
        warning = f"{name} has no licence (datasets.{name}.licence), so nobody may pass it on."
        return Terms("No licence is stated.", "unknown", warning)
    text, key = f"Licence: {stated}.", re.sub(r"[\s_]+", "-", stated.strip().lower())
    key = {"cc0": "cc0-1.0", "odbl-1.0": "odbl"}.get(key, key)
    if _OPEN.fullmatch(key):
        return Terms(text, key)
    if _CREATIVE_COMMONS.fullmatch(key):
        effect = "forbids passing on a changed copy, which this is"
        effect = effect if "-nd-" in key else "forbids passing it on for commercial use"
        return Terms(text, key, f"The licence of {name} {effect}.")
    if _CLOSED.fullmatch(key):
        return Terms(text, "other", f"The licence of {name} forbids passing it on.")
    return Terms(text, "other", f"pairflow does not know the licence of {name}. Read it first.")
