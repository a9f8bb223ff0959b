"""A question and the name of its intent. It is a FAQ whose answers are those names."""

import re

from pipeline.readers.table import names
from pipeline.readers.table.detection.columns import too_few_texts
from pipeline.readers.table.grid import NESTED
from pipeline.readers.table.labels import printable
from pipeline.readers.table.layouts.joined import is_joined
from pipeline.readers.table.reading import BadRowError, Reading, Record
from pipeline.readers.table.table import Table

_SPELT_OUT = ["labeltext", "labelname"]
_INTENTS = """
    intent intents intentname intentlabel 意图 意图名称 意圖 tag category categories label labels
    class topic 类别 分类 标签 類別 intentid answerid faqid
"""
_NAMES = [*_SPELT_OUT, *_INTENTS.split()]
NAMES = {*_NAMES, "text", "utterance", "utterances", "example", "message", "文本", "句子"}
_IDENTIFIER = re.compile(r"[\w./#:-]+", re.ASCII)


def read(table: Table) -> Reading | None:
    layout = table.layout
    sure = table.task == "faq" or layout.shape == "intents"
    named = table.named(names.INTENTS) is not None and table.is_faq
    if table.names_a_pair() and not (layout.shape or named):
        return None
    intent = table.flagged(layout.right or (None if layout.label == "none" else layout.label))
    if intent is None:
        intent = table.named(_NAMES)
    if intent is None:
        found = [n for n in table.free() if _holds_intents(table, n, sure)]
        intent = found[0] if len(found) == 1 else None
    if intent is None or any(map(is_joined, table.values if not table.is_faq else ())):
        return None
    if table.is_label(intent) and not sure:
        return None
    others = table.free([intent])
    texts = [n for n in others if table.is_text(n) and table.keys[n] not in _NAMES]
    if table.keys[intent] in _NAMES and table.keys[intent] not in names.LABELS:
        texts = [n for n in texts if not table.is_tag(n)] or texts
    uttered = [*table.matching(names.ASKING)[:1], table.named(names.UTTERED, [intent])]
    if named and (own := next((n for n in uttered if n is not None), None)) is not None:
        texts = [own]
    text = table.flagged(layout.left) if layout.left else texts[0] if texts else None
    judged = not (named or (sure and table.keys[intent] in _NAMES)) and any(
        table.is_binary(n) or table.is_score(n) for n in others
    )
    if not layout.shape and (len(texts) > 1 or (judged and table.keys[intent] not in _SPELT_OUT)):
        return None
    if text is None:
        return None
    if not sure and (table.task == "pairs" or layout.label == "none"):
        table.doubt(too_few_texts(table, 1))

    def records(line: int, cells: list[str]) -> list[Record]:
        if not (cells[text] and cells[intent]):
            raise BadRowError(f"it has no {'intent' if cells[text] else 'question'}. Fill it in")
        name = cells[intent] if cells[intent] == NESTED else printable(cells[intent])
        return [Record(line, cells[text], name, None)]

    return Reading(records, {"question": [text], "intent": [intent]}, directed=True)


def _holds_intents(table: Table, column: int, sure: bool) -> bool:
    """Names such as `card_arrival`; or, in what is known to be a FAQ, any codes that repeat."""
    values = table.values[column]
    if not all(map(_IDENTIFIER.fullmatch, values)):
        return False
    if sure and len({*values}) < len(values):
        return True
    return not table.is_id(column) and any("_" in value for value in values)
