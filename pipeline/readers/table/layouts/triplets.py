"""An anchor with its positive and negative texts, single or listed, as for embedding models."""

import re
from collections.abc import Iterator

from pipeline.readers.table import names
from pipeline.readers.table.layouts.lists import is_list, texts_in
from pipeline.readers.table.reading import BadRowError, Reading, Record
from pipeline.readers.table.table import Table

_ANCHORS = ["anchor", *names.QUESTIONS, "sent0", "sentence", "text", "origin"]
_KIND = "(s|passages?|ctxs|contexts?|docs?|documents?|texts?|answers?)?[0-9]*"
_POSITIVE = re.compile(f"(pos|positive|entailment|正例|正样本){_KIND}|textpos")
_NEGATIVE = re.compile(f"(hard)?(neg|negative|contradiction|负例|负样本){_KIND}|textneg")
NAMES = {"anchor", "pos", "positive", "neg", "negative", "sent0", "hardneg", "正例", "负例"}


def read(table: Table) -> Reading | None:
    anchor = table.flagged(table.layout.left) if table.layout.left else table.named(_ANCHORS)
    positive, negative = (
        [n for n in table.matching(name) if not table.is_label(n)]
        for name in (_POSITIVE, _NEGATIVE)
    )
    if not positive and (right := table.named(["sent1", *names.ANSWERS], [anchor])) is not None:
        listed = any(map(is_list, table.values[right])) and table.keys[right] == "answers"
        positive = [right] if negative or listed else []
    if table.layout.shape and (anchor is None or not positive):  # then by their order
        texts = list(filter(table.is_text, table.free()))
        anchor, positive, negative = texts[0] if texts else None, texts[1:2], texts[2:]
    has_labels = table.layout.label not in (None, "none") or any(
        table.keys[n] in names.LABELS and table.is_binary(n) for n in range(table.width)
    )
    if anchor is None or not positive or (has_labels and not negative):
        return None
    if not negative and any(map(table.is_score, table.free())):
        return None
    labelled = bool(negative) and table.layout.label != "none"

    def records(line: int, cells: list[str]) -> Iterator[Record]:
        if not any(cells[n] for n in positive + negative) or not cells[anchor]:
            raise BadRowError("it lacks its anchor, or any text to pair it with. Fill it in")
        before = None
        for label, columns in (("1", positive), ("0", negative)):
            for text in (text for n in columns for text in texts_in(cells[n])):
                yield (before := Record(line, cells[anchor], text, label if labelled else None))
        if before is None:
            reading.count("rows whose lists are empty")

    used = {"anchor": [anchor], "positive": positive, "negative": negative}
    reading = Reading(records, used, labelled, directed=table.keys[anchor] in names.QUESTIONS)
    return reading
