"""These functions take apart a cell that holds several texts."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from pipeline.readers.table.grid import BadRowError, Nested
from pipeline.readers.table.params import Separator

SEPARATORS: dict[Separator, re.Pattern[str]] = {
    "line": re.compile(r"\n"),
    "pipe": re.compile(r"\n|[|｜]+"),
    "hashes": re.compile(r"\n|##+"),
    "semicolon": re.compile(r"[\n;；]"),
}
"""These separate wordings. The later ones are likelier to be mere punctuation."""
BULLET = re.compile(r"^([-*•]|[0-9]{1,2}[.)、])\s+")
_LIST = re.compile(r"""\[\s*(["'{].*)?\]""", re.S)
_TEXT_KEYS = ("text", "question", "questionText", "utterance")
_JOINT = re.compile(r"\[SEP\]|<sep>|(?:</s>\s*)+|\|\|\|", re.I)
_WRAPPING = re.compile(r"^(\[CLS\]|<s>)|(\[SEP\]|</s>)$", re.I)


def split_wordings(cell: str, separator: Separator | None) -> list[str]:
    return [*filter(None, map(str.strip, SEPARATORS[separator or "line"].split(cell)))]


def split_joined(cell: str) -> list[str]:
    """Gives the texts that an encoder's separator such as [SEP] joins, or those of a list."""
    if not isinstance(cell, Nested):
        return [text.strip() for text in _JOINT.split(_WRAPPING.sub("", cell))]
    listed = isinstance(cell.value, list) and all(isinstance(text, str) for text in cell.value)
    return [text.strip() for text in cell.value] if listed else []


def is_list(cell: str) -> bool:
    return isinstance(cell, Nested) or bool(_LIST.fullmatch(cell))


def texts_in(cell: str) -> list[str]:
    """Gives a cell's text, or those of its list. The list may be written out, as in CSV."""
    value = cell.value if isinstance(cell, Nested) else _parsed(cell) if is_list(cell) else cell
    return [*filter(None, map(_text, value if isinstance(value, list) else [value]))]


def titled(title: str, text: str) -> str:
    """Joins a passage's title and text."""
    return f"{title.strip()} {text.strip()}".strip()


def _text(item: Any) -> str:
    if isinstance(item, dict) and (key := next(filter(item.get, _TEXT_KEYS), None)):
        return titled(str(item.get("title") or ""), _text(item[key]))
    if isinstance(item, dict) and item.get("text") == "":
        return str(item.get("title") or "").strip()
    if item is not None and not isinstance(item, str):
        raise BadRowError("a list holds something that is no text", "List texts alone")
    return (item or "").strip()


def _parsed(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError), warnings.catch_warnings(action="ignore"):
        # NumPy writes a list with no commas, which Python would read as one text.
        if repr(value := ast.literal_eval(cell)) == cell:
            return value
    raise BadRowError("a cell holds a list that is not JSON", "Save the file as JSON Lines")
