"""These functions compare and order labels as people write them. The last class is positive."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

MOST_CLASSES = 20
MISSING = {"n/a", "#n/a", "n.a.", "nan", "<na>", "null", "\\n", "?", "-", "--"}
"""People and programs write these where there is no label."""
MISSING_AMONG_CODES = MISSING | {"na", "none", "unknown", "tbd"}
"""Among names, these others may be classes."""

_NO = "0 -1 false f no n 否 假 不是"
_YES = "1 true t yes y 是 真"
_OPPOSITES = """
    different:same wrong:right wrong:correct negative:positive neg:pos bad:good 不同:相同 错:对
    错误:正确 无关:相关
"""
_ENTAILMENT = (
    "contradiction contradictory contradicts contradict refutes refuted 矛盾",
    "neutral notenoughinfo nei unknown 中立 中性",
    "entailment entails entailed entail supports supported 蕴含 蕴涵 蘊含 蘊涵",
)
_ENTAILMENT_LETTERS = ("c", "n", "e")
_SCALES = (
    _ENTAILMENT,
    _ENTAILMENT_LETTERS,
    ("unrelated", "related", "adequate"),
    ("negative neg", "neutral", "positive pos"),
    ("low", "medium", "high"),
    ("bad poor", "fair", "good", "excellent", "perfect"),
    ("irrelevant", "complement", "substitute", "exact"),
    ("wrong incorrect", "partial partly partiallycorrect", "right correct"),
    ("irrelevant notrelevant", "partial partiallyrelevant", "relevant", "highlyrelevant"),
    ("不相关 无关", "部分相关 弱相关", "相关 强相关"),
    ("不匹配", "部分匹配", "匹配 完全匹配"),
)
"""Each scale runs from its lowest step up, with the names that each step goes by."""
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?", re.I)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NEGATIONS = ("not", "non", "no", "un", "in", "ir", "dis", "mis", "不", "非", "未")


def printable(text: str) -> str:
    """Spells out the characters that would steer a terminal, as Python escapes them."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def as_number(label: str) -> float | None:
    """Reads a number that has a decimal point or a decimal comma."""
    text = unicodedata.normalize("NFKC", label[:41]).replace("−", "-")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_code(label: str) -> bool:
    return as_number(label) is not None or yes_or_no(label) is not None


@cache
def plain(label: str) -> str:
    """Normalises a label, so that Yes, `yes.` and ｙｅｓ are one, as are 1, 1,00 and 1.0e+00."""
    text = " ".join(unicodedata.normalize("NFKC", printable(label)).casefold().split())
    text = re.sub(r"(?<=[^\W\d]{2})[.。]$", "", text)
    if re.fullmatch(r"-?[0-9](\.[0-9]+)?e\+0[0-8]", text):
        text = str(float(text))
    number = re.fullmatch(r"\+?(-?[0-9]{1,9})(?:[.,]0{1,2}|\.0+)?", text)
    return str(int(number[1])) if number else text


@cache
def yes_or_no(label: str) -> int | None:
    return 1 if plain(label) in _YES.split() else 0 if plain(label) in _NO.split() else None


def are_yes_and_no(labels: Sequence[str]) -> bool:
    """Says whether labels mean yes and no. -1, 0 and 1 together are three classes."""
    return all(yes_or_no(label) is not None for label in labels) and not {"0", "-1"} <= {*labels}


def natural_order(labels: Sequence[str]) -> list[str] | None:
    """Orders distinct plain labels, or gives None if their names do not tell how."""
    if all(re.fullmatch(r"-?[0-9]+", label) for label in labels):
        return sorted(labels, key=int)
    for no, yes in (labels, labels[::-1]) if len(labels) == 2 else ():
        negated = any(_letters(no) == prefix + _letters(yes) for prefix in _NEGATIONS)
        if negated or f"{no}:{yes}" in _OPPOSITES.split():
            return [no, yes]
    for scale in _SCALES if len(labels) > 1 else ():
        steps = {_step(label, scale): label for label in labels}
        if len(steps) == len(labels) and -1 not in steps:
            return [steps[step] for step in sorted(steps)]
    return None


def tell_of_entailment(labels: Iterable[str]) -> bool:
    """Says whether plain labels are entailment's. Other scales have `neutral` too."""
    said = {*labels} - {"", "-", "-1"}
    if "e" in said and len(said) > 1 and said <= {*_ENTAILMENT_LETTERS}:
        return True
    return any(_step(label, _ENTAILMENT) in (0, 2) or "entail" in label for label in said)


def _step(label: str, scale: Sequence[str]) -> int:
    return next((n for n, names in enumerate(scale) if _letters(label) in names.split()), -1)


def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", label)
