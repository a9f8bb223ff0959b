"""A reply may carry only the fields that the team has named, and the entry's link."""

import re
from collections.abc import Collection

from pipeline.readers.corpus import Fields, values_of
from pipeline.readers.spelling import folded

_LINK_NAME = re.compile(
    r"((html|page|article|help|faq|public|canonical|web)[ _-]?)?(url|link)s?|permalink|href"
    r"|lien|enlace|ссылка|链接|連結|网址|網址|リンク|링크"
)
_ADDRESS = r"(https?://|www\.|/(?!/))[^\s@]*(/\S*)?"
_LINK = re.compile(rf"{_ADDRESS}|[^\n]{{1,100}} \({_ADDRESS}\)", re.I)
"""A link is an address with no password in it, or a workbook's cell that links to one."""


def is_link(name: str, value: str | list[str]) -> bool:
    """Says whether a field is the entry's link. An address in a column `Ticket` is not."""
    return bool(_LINK_NAME.fullmatch(folded(name))) and all(
        len(text) <= 2000 and _LINK.fullmatch(text) for text in values_of(value)
    )


def public_fields(fields: Fields, named: Collection[str]) -> Fields:
    """Keeps the fields that are `named` as public, and the link."""
    public = {*map(folded, named)}
    return {
        name: value
        for name, value in fields.items()
        if folded(name) in public or is_link(name, value)
    }
