"""This imports the JSON, .qna files and sheets of QnA Maker and of its successor in Azure."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

from pipeline.readers.table import names
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.importers.export import (
    Export,
    Imported,
    Object,
    as_object,
    is_true,
    objects,
)
from pipeline.readers.table.importers.lu_syntax import REFERENCE, bullets, sections

_PRODUCT, _FOLLOW_UPS = "QnA Maker", "follow-ups"
_QUESTION = re.compile(r"^[ \t]*#+[ \t]*\?", re.M)
_ID = re.compile(r"""<a id\s*=\s*["']([^"']*)""")
_FOLLOW_UP = re.compile(r"\(#([^()]*)\)\s*`context-only`")
_COLUMNS = {"question", "answer", "iscontextonly"}


def read(export: Export) -> Imported | None:
    alone = len(export.files) == 1
    texts = [*map(export.text, export.ending_in(".qna", ".lu", *[".md"] * alone))]
    if any(map(_QUESTION.search, texts)):
        return _read_qna(texts)
    if not (alone and export.ending_in(".json")):
        return None
    document = _lower(export.parsed(export.files[0]))
    lists = (document.get("qnadocuments"), document.get("qnalist"))
    pairs = objects(next(filter(None, lists), _lower(document.get("assets")).get("qnas")))
    imported = Imported(_PRODUCT)
    for pair in map(_lower, pairs):
        if is_true(_lower(pair.get("context") or pair.get("dialog")).get("iscontextonly")):
            imported.left_out[_FOLLOW_UPS] += 1
            continue
        listed = map(_lower, objects(metadata := pair.get("metadata")))
        fields = as_object(metadata) or {str(tag.get("name")): tag.get("value") for tag in listed}
        kept = ("id", "questions", "answer", "source")
        imported.records.append(fields | {key: pair[key] for key in kept if key in pair})
    return imported if pairs else None


def _lower(value: Any) -> Object:
    """Gives an object with its keys in lower case, in which the exports differ."""
    return {key.lower(): inner for key, inner in as_object(value).items()}


def _read_qna(texts: list[str]) -> Imported:
    imported = Imported(_PRODUCT)
    follow_ups = {_target(target) for text in texts for target in _FOLLOW_UP.findall(text)}
    for text in texts:
        entry_id = ""
        for number, title, lines in sections(text):
            if not title.startswith("?"):
                imported.left_out["intents of LUIS"] += bool(title and bullets(lines))
            elif follow_ups.isdisjoint(_targets(record := _pair(title, lines), entry_id)):
                imported.records.append(record)
                imported.lines.append(number)
            else:
                imported.left_out[_FOLLOW_UPS] += 1
            links = [line for line in map(str.strip, lines) if REFERENCE.fullmatch(line)]
            imported.left_out["links to other files"] += 0 if title else len(links)
            # An id stands above its question, and so in the section before.
            entry_id = next(iter(_ID.findall("".join(lines).rpartition("```")[2])), "")
    return imported


def _pair(title: str, lines: list[str]) -> Object:
    head, _, rest = "\n".join(lines).partition("```")
    answer = re.sub(r"^(markdown)?[ \t]*\n", "", rest.rpartition("```")[0])
    asked, *filters = re.split(r"\*+Filters:\*+", head)
    tags = (line.partition("=") for line in bullets("".join(filters).split("\n")))
    wordings = [text for text in bullets(asked.split("\n")) if not REFERENCE.fullmatch(text)]
    return {name.strip(): value.strip() for name, _, value in tags} | {
        "questions": [title[1:].strip(), *wordings],
        "answer": dedent(answer).strip().replace("\\#", "#"),
    }


def _targets(record: Object, entry_id: str) -> Iterator[str]:
    """Yields the names by which a prompt may link to a pair."""
    yield from (_target(f"?{question}") for question in record["questions"])
    yield entry_id


def _target(link: str) -> str:
    return f"?{names.key(link)}" if link.startswith("?") else link


def unescape_sheet(grid: Grid) -> None:
    """Undoes the escapes of an exported sheet, and gives each tag of `Metadata` a column.

    Its follow-ups are left out with other rows that are not to be served.
    """
    header = grid.rows[0].cells if grid.rows and not grid.names else []
    if not {*(keys := [*map(names.key, header)])} >= _COLUMNS:
        return
    grid.decisions.append(f"exported by {_PRODUCT}")
    for _, cells in (row for row in grid.rows[1:] if len(row.cells) <= len(keys)):
        row = dict(zip(keys, cells, strict=False))
        if "answer" in row:
            cells[keys.index("answer")] = row["answer"].replace("\\n", "\n").strip()
        tags = (tag.partition(":") for tag in row.get("metadata", "").split("|"))
        for name, _, value in (tag for tag in tags if tag[2] and names.key(tag[0]) not in keys):
            header += [name] * (name not in header)
            cells += [""] * (header.index(name) + 1 - len(cells))
            cells[header.index(name)] = value
