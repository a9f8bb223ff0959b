"""This finds a FAQ's records, wherever they lie in a nested document, and flattens them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import DEPTH
from pipeline.readers.table import names
from pipeline.readers.table.importers.export import objects
from pipeline.readers.table.publication import tells_of_publication

Flat = dict[str, Any]
_OF_SQUAD = ("paragraphs", "qas")
_LANGUAGE = re.compile(r"(?i)[a-z]{2}([-_][a-z0-9]{2,4})?")


def find_records(name: str, document: Any) -> list[Flat]:
    """Gives the largest set of objects that have a question, and an answer or an intent."""
    by_keys: dict[tuple[str, str], list[Flat]] = defaultdict(list)
    for keys, record in _walk(name, document, {}, "", 0):
        by_keys[keys].append(record)
    return max(by_keys.values(), key=len, default=[])


def flat(record: Flat) -> Flat:
    """Gives an inner object's values as `outer.inner`. SQuAD's `answers` stay as they are."""
    if not any(isinstance(value, dict) for value in record.values()):
        return record
    values: Flat = {}
    for key, value in record.items():
        inner = isinstance(value, dict) and key != "answers"
        values |= {f"{key}.{sub}": part for sub, part in value.items()} if inner else {key: value}
    return {key: value for key, value in values.items() if "@" not in key}


def _walk(
    name: str, node: Any, above: Flat, under: str, depth: int
) -> Iterator[tuple[tuple[str, str], Flat]]:
    """Yields the records in a node, whose key is `under`. They inherit the values `above` it."""
    if depth > DEPTH:
        raise UserError(f"{name} is nested too deeply: the limit is {DEPTH} levels.")
    if isinstance(node, list):
        if under == "" and depth > 1 and len(node) > 1 and all(isinstance(t, str) for t in node):
            yield ("", ""), above | {"question": node[0], "answer": node[1:]}
        for item in (item for item in node if isinstance(item, list | dict)):
            yield from _walk(name, item, above, "", depth + 1)
        return
    if not isinstance(node, dict) or any(key in node for key in _OF_SQUAD):
        return
    if translations := _translations(node):
        yield from ((_roles(tuple(node)), above | flat(record)) for record in translations)
        return
    asking, answering = _roles(tuple(record := flat(node)))
    if asking and (answering or under) and not _holds_records(record[asking]):
        named = {} if answering else {"intent": under}
        if answering or isinstance(record[asking], list):
            yield (asking, answering), above | named | record
            return
    plain = {k: v for k, v in node.items() if isinstance(v, str) and _is_group_name(k) and depth}
    group = above | {"section" if k in names.TITLES else k: v for k, v in plain.items()}
    marks = (k for k, v in node.items() if depth and tells_of_publication(k))
    group |= {f"section.{key}": node[key] for key in marks if not isinstance(node[key], dict)}
    for key, value in node.items():
        if isinstance(value, str) and key.endswith(("?", "？")):
            yield ("?", ""), above | {"question": key, "answer": value}
        elif isinstance(value, list | dict):
            yield from _walk(name, value, group, key, depth + 1)


def _translations(node: Flat) -> list[Flat]:
    """Gives a record for each language, where question and answer are objects by language."""
    question, answer = (node.get(key) for key in _roles(tuple(node)))
    if not (isinstance(question, dict) and isinstance(answer, dict)):
        return []
    if not all(map(_LANGUAGE.fullmatch, languages := {**question, **answer})):
        return []
    records = []
    for code in languages:
        record = {
            key: value.get(code) if isinstance(value, dict) and {*value} & {*languages} else value
            for key, value in node.items()
        }
        ids = {"id": f"{record['id']}-{code}"} if "id" in record else {}
        records.append(record | {"language": code} | ids)
    return records


def _holds_records(value: Any) -> bool:
    """Says whether a list called `questions` holds whole entries, and not the wordings of one."""
    return any(all(_roles(tuple(flat(first)))) for first in objects(value)[:1])


def _is_group_name(key: str) -> bool:
    return names.key(key) in (*names.TITLES, "category", "topic", "section", "language", "lang")


@lru_cache(1000)
def _roles(keys: tuple[str, ...]) -> tuple[str, str]:
    """Names the key of the question, and that of the answer or the intent; "" for none."""
    plain = {names.key(key): key for key in keys}
    asking = [*filter(names.ASKING.fullmatch, plain), *names.UTTERED, *names.TITLES]
    answering = [*filter(names.ANSWERING.fullmatch, plain), *names.INTENTS, *names.BODIES]
    first, second = (
        next((plain[k] for k in some if k in plain), "") for some in (asking, answering)
    )
    return first, second
