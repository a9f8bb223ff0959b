"""The texts of a cell that may hold a list of them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from pipeline.readers.table.grid import Nested
from pipeline.readers.table.reading import BadRowError

_LIST = re.compile(r"""\[\s*(["'{].*)?\]""", re.S)
_TEXT_KEYS = ("text", "question", "questionText", "utterance")


def is_list(cell: str) -> bool:
    return isinstance(cell, Nested) or bool(_LIST.fullmatch(cell))


def texts_in(cell: str) -> list[str]:
    """The list may be written out, as in a CSV file, and its texts may be passages with titles."""
    value: Any = (
        cell.value if isinstance(cell, Nested) else _parsed(cell) if is_list(cell) else cell
    )
    texts = map(_text, value if isinstance(value, list) else [value])
    return [text for text in texts if text]


def titled(title: str, text: str) -> str:
    """As retrieval benchmarks join them."""
    return f"{title.strip()} {text.strip()}".strip()


def _text(item: Any) -> str:
    if isinstance(item, dict) and (key := next(filter(item.get, _TEXT_KEYS), None)):
        return titled(str(item.get("title") or ""), _text(item[key]))
    if isinstance(item, dict) and item.get("text") == "":
        return str(item.get("title") or "").strip()
    if item is not None and not isinstance(item, str):
        raise BadRowError("a list holds something that is no text. List texts alone")
    return (item or "").strip()


def _parsed(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError), warnings.catch_warnings(action="ignore"):
        # NumPy writes a list with no commas, which Python would read as one text.
        if repr(value := ast.literal_eval(cell)) == cell:
            return value
    raise BadRowError("a cell holds a list that is not JSON. Save the file as JSON Lines")
