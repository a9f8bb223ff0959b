"""These functions say when two texts count as the same."""

import re
import unicodedata

_MARKS = ".,;:!?。、؟،؛।"
_ENDINGS = f"{_MARKS} "
_PUNCTUATION = re.compile(
    # It starts with one set of characters, which `re` finds far quicker than a lookbehind.
    rf"[¿¡{_MARKS}](?:(?<=[¿¡])"
    # Within a text, only marks that end a word: those of 3.5, .NET and != are part of it.
    rf"|(?<=[^\s{_MARKS}].)[{_MARKS}]*(?![\x21-\x7e])|(?<=[。、]))"
)


def spaced(text: str) -> str:
    """Gives the same for texts that differ in nothing but spacing, as one answer's copies may."""
    is_tidy = text.isprintable() and "  " not in text  # no other space is printable
    return text.strip() if is_tidy else " ".join(text.split())


def folded(text: str) -> str:
    """Gives the same for texts that differ only in case, width or spacing."""
    return spaced(unicodedata.normalize("NFKC", text).casefold())


def wording(text: str) -> str:
    """Gives the same for texts that differ in sentence punctuation too. C++ and C# differ."""
    plain = folded(text)
    bare, inner_marks = _PUNCTUATION.subn("", plain.rstrip(_ENDINGS))
    return (spaced(bare) if inner_marks else bare) or plain
