"""A folder or an archive whose files make one FAQ: a chatbot's project, or pages of Markdown."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from pipeline.readers.table.documents.markdown import read_page
from pipeline.readers.table.documents.nested import Flat, find_records

_SAYINGS = re.compile(r"(.*intents/[^/]+)_usersays_([a-z]{2}(?:-[a-z]+)?)\.json", re.I)
_RASA = re.compile(r"(^|/)(domain|data/.*|domain/.*|nlu|responses|rules|stories)\.ya?ml$")
PAGES = (".md", ".markdown", ".mdx", ".qna", ".lu")


def read_bundle(
    members: list[str], text: Callable[[str], str], parsed: Callable[[str], Any]
) -> list[Flat] | None:
    """None unless the files belong together. `text` and `parsed` read a member."""
    if sayings := [found for found in map(_SAYINGS.fullmatch, members) if found]:
        whole = (one for one in sayings if f"{one[1]}.json" in members)
        return [_dialogflow(parsed(f"{one[1]}.json"), parsed(one[0]), one[2]) for one in whole]
    if len(rasa := list(filter(_RASA.search, members))) > 1:
        joined: Flat = {}
        for part in (part for part in map(parsed, rasa) if isinstance(part, dict)):
            for key, value in part.items():
                if isinstance(value, list) and isinstance(joined.setdefault(key, []), list):
                    joined[key] += value
                elif isinstance(value, dict) and isinstance(joined.setdefault(key, {}), dict):
                    joined[key] |= value
        return find_records(rasa[0], joined)
    if members and all(PurePath(name).suffix.lower() in PAGES for name in members):
        pages = ((name, read_page(name, text(name))) for name in members)
        return [record | {"page": name} for name, page in pages for _, record in page]
    return None


def _dialogflow(intent: Any, sayings: Any, language: str) -> Flat:
    try:
        messages = (
            one for reply in intent.get("responses", ()) for one in reply.get("messages", ())
        )
        own = (one.get("speech") for one in messages if one.get("lang", language) == language)
        answer = next(filter(None, own), intent["name"])
        examples = ["".join(part["text"] for part in one["data"]) for one in sayings]
        answer = "out_of_scope" if intent.get("fallbackIntent") else answer
        return {
            "intent": intent["name"],
            "language": language,
            "examples": examples,
            "answer": answer,
        }
    except (AttributeError, KeyError, TypeError):
        return {"examples": "a damaged intent"}
