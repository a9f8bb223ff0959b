"""Edits of params.yaml and dvc.yaml that keep their comments, anchors and layout."""

import io
import re
from typing import Any

from ruamel.yaml import YAML

from pipeline.core.declarations import DEFINITION, PARAMS
from pipeline.core.params import parse_yaml
from pipeline.migration import migrate_params

_MARK = "pairflow_drops_this_key"
_PAIR = rf"""\w+: ['"]?{_MARK}['"]?"""
_MARKED = re.compile(rf"^ *{_PAIR} *(#.*)?\n|, {_PAIR}|{_PAIR}(, )?", re.MULTILINE)
"""A marked key with its line, or with its comma."""


def editor(file: str) -> YAML:
    """Gives a parser that writes the file back as it was laid out."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    if file == DEFINITION:
        yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def text_of(document: Any, file: str) -> str:
    editor(file).dump(document, text := io.StringIO())
    return text.getvalue()


def migrate_text(text: str) -> str:
    """Brings the text of a params file to today's format. Today's stays as it is."""
    if (wanted := migrate_params(values := parse_yaml(text.encode(), PARAMS))) == values:
        return text
    _mark_dropped(document := editor(PARAMS).load(text), wanted)
    text = _MARKED.sub("", text_of(document, PARAMS))
    text = re.sub(r" ?`pipeline/none` fills a .*", "", text)  # in a preset's opening comment
    # One change at a time, since entries that copy an anchor's keys may inherit it.
    while (values := parse_yaml(text.encode(), PARAMS)) != wanted:
        text = text_of(_changed_once(editor(PARAMS).load(text), values, wanted), PARAMS)
    return text


def _mark_dropped(mapping: Any, wanted: dict[str, Any]) -> None:
    """Marks the keys to drop. Deleting one would lose the comments below it."""
    for key, value in list(mapping.non_merged_items()):
        if key not in wanted:
            mapping[key] = _MARK
        elif isinstance(value, dict) and isinstance(wanted[key], dict):
            _mark_dropped(value, wanted[key])


def _changed_once(node: Any, values: Any, wanted: Any) -> Any:
    """Corrects the first difference. What cannot be edited in place is written out anew."""
    if not (isinstance(values, dict) and isinstance(wanted, dict)) or values.keys() - wanted.keys():
        return wanted
    key = next(key for key in wanted if key not in values or values[key] != wanted[key])
    if key in (written := dict(node.non_merged_items())):
        node[key] = _changed_once(node[key], values[key], wanted[key])
    else:  # never last, where the comments on the next entry hang
        node.insert(int(len(written) > 1), key, wanted[key])
    return node
