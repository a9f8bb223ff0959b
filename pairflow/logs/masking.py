"""Takes mail addresses, and phone and card numbers, out of a question."""

import re

_MAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64} ?[@＠] ?[\w-]{1,63}(?:[.．][\w-]{1,63})+")
_NUMBER = re.compile(r"[+＋(（]{0,2}\d(?:[\s()（）./\u2010-\u2015－-]{0,3}\d){6,}")
_DATE = re.compile(r"(19|20)\d\d-[01]\d-[0-3]\d|[0-3]?\d[./][0-3]?\d[./](19|20)\d\d")


def masked(text: str) -> str:
    """Any run of seven digits goes, so an account's or an order's number does too. Dates stay."""
    text = _MAIL.sub("[mail]", text) if "@" in text or "＠" in text else text
    return _NUMBER.sub(lambda found: found[0] if _DATE.fullmatch(found[0]) else "[number]", text)
