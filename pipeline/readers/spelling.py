"""These functions say when two texts count as the same."""

import re
import unicodedata

_MARKS = ".,;:!?。、؟،؛।"
_ANY_MARK = re.compile(f"[¿¡{_MARKS}]")
_PUNCTUATION = re.compile(
    rf"[¿¡]|(?<![{_MARKS}\s])[{_MARKS}\s]+$"
    # Within a text, only marks that end a word: those of 3.5, .NET and != are part of it.
    rf"|(?<=[^\s{_MARKS}])[{_MARKS}]+(?![\x21-\x7e])|[。、]"
)


def spaced(text: str) -> str:
    """Gives the same for texts that differ in nothing but spacing, as one answer's copies may."""
    return " ".join(text.split())


def folded(text: str) -> str:
    """Gives the same for texts that differ only in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def wording(text: str) -> str:
    """Gives the same for texts that differ in sentence punctuation too. C++ and C# differ."""
    plain = folded(text)
    if not _ANY_MARK.search(bare := plain.rstrip(f"{_MARKS} ")):  # the usual case, and far quicker
        return bare or plain
    return " ".join(_PUNCTUATION.sub("", plain).split()) or plain
