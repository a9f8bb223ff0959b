"""A reply may carry only the fields that the team has named, and the entry's link."""

import re
from collections.abc import Collection, Iterable

from pipeline.readers.corpus import Fields, values_of
from pipeline.readers.spelling import folded

_LINK_NAME = re.compile(
    r"((html|page|article|help|faq|public|canonical|web)[ _-]?)?(url|link)s?|permalink|href"
    r"|lien|enlace|ссылка|链接|連結|网址|網址|リンク|링크"
)
_ADDRESS = r"(https?://|www\.|/(?!/))[^\s@]*(/\S*)?"
_LINK = re.compile(rf"{_ADDRESS}|[^\n]{{1,100}} \({_ADDRESS}\)", re.I)
"""A link is an address with no password in it, or a workbook's cell that links to one."""


def is_public(name: str, values: Iterable[str | list[str]], named: Collection[str]) -> bool:
    """Says whether a field is `named` as public, or is the link in one of these values.

    An address in a column `Ticket` is no link.
    """
    if folded(name) in map(folded, named):
        return True
    return bool(_LINK_NAME.fullmatch(folded(name))) and any(
        all(len(text) <= 2000 and _LINK.fullmatch(text) for text in values_of(value))
        for value in values
    )


def public_fields(fields: Fields, named: Collection[str]) -> Fields:
    """Keeps the fields that are `named` as public, and the link."""
    return {name: value for name, value in fields.items() if is_public(name, [value], named)}
