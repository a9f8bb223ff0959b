"""This writes a workbook's number or date as its format shows it."""

import datetime
import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

_TOKEN = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*\]|(\[[^]]*\]|[_*].)|(AM/PM|y+|m+|d+|h+|s+|[#0?][#0?,.]*|.)',
    re.I | re.S,
)
_SYSTEM_DATES = ("mm-dd-yy", "m/d/yy h:mm")  # which each computer shows in its own way


def shown(value: Any, form: str) -> str | None:
    """Formats a value. Gives None if the format adds nothing to it, or is not understood."""
    if form in ("General", "@", *_SYSTEM_DATES) or isinstance(value, bool | str) or "[h" in form:
        return None
    sections = form.split(";")
    if isinstance(value, datetime.date | datetime.time):
        return _moment(value, _tokens(sections[0]))
    if not isinstance(value, int | float) or abs(value) > 1e15 or re.search("[Ee][+-]|\\?/", form):
        return None
    has_sign = value < 0 and len(sections) > 1
    return _number(abs(value) if has_sign else value, _tokens(sections[has_sign]))


def _tokens(form: str) -> list[tuple[str, bool]]:
    """Gives each part of a format, and whether it is a code. Colours and padding are left out."""
    return [(code or "".join(texts), bool(code)) for *texts, _, code in _TOKEN.findall(form)]


def _number(value: float, tokens: list[tuple[str, bool]]) -> str | None:
    places = [n for n, (text, code) in enumerate(tokens) if code and text[0] in "#0?"]
    if len(places) != 1:
        return None
    whole, _, fraction = tokens[places[0]][0].partition(".")
    exact = Decimal(repr(abs(value))) * (100 if ("%", True) in tokens else 1)
    rounded = exact.quantize(Decimal(10) ** -min(len(fraction), 10), ROUND_HALF_UP)
    before, _, after = f"{rounded:{',' * (',' in whole)}f}".partition(".")
    after = after.rstrip("0").ljust(fraction.count("0"), "0")
    digits = before.zfill(whole.count("0")) + "." * bool(after) + after
    parts = (digits if n == places[0] else text for n, (text, _) in enumerate(tokens))
    return ("-" * (value < 0) + "".join(parts)).strip()


def _moment(moment: datetime.date | datetime.time, tokens: list[tuple[str, bool]]) -> str:
    if isinstance(moment, datetime.time):
        moment = datetime.datetime.combine(datetime.date(1900, 1, 1), moment)
    elif not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    codes = [text.lower() for text, code in tokens if code and text[0].isalpha()]
    parts, at = [], 0
    for text, code in tokens:
        if not (code and text[0].isalpha()):
            parts.append(text)
            continue
        kind, size, at = text[0].lower(), len(text), at + 1
        before, after = "".join(codes[at - 2 : at - 1])[:1], "".join(codes[at : at + 1])[:1]
        numbers = {
            "y": moment.year % (100 if size < 3 else 10_000),
            "m": moment.minute if before == "h" or after == "s" else moment.month,
            "d": moment.day,
            "h": (moment.hour - 1) % 12 + 1 if "am/pm" in codes else moment.hour,
            "s": moment.second,
        }
        if kind in "md" and size > 2:
            name = moment.strftime("%B" if kind == "m" else "%A")
            parts.append(name if size > 3 else name[:3])
        elif kind in numbers:
            parts.append(str(numbers[kind]).zfill(min(size, 2)))
        else:
            parts.append(("AM", "PM")[moment.hour >= 12] if size > 1 else text)
    return "".join(parts).strip()
