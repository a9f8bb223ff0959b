"""This takes mail addresses, long numbers and secret tokens out of a question."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import partial

import regex

# These scripts put no space between an address and the words around it.
_UNSPACED = r"\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"(?:(?![{_UNSPACED}])\w|[\u0300-\u036f])"
_LOCAL, _LABEL = rf"(?:{_LETTER}|[.+'%．＋－-])", rf"(?:{_LETTER}|[－-]){{1,63}}"
_HAN = r"\p{Han}"
_MAIL = regex.compile(
    rf"(?:(?<!{_LOCAL}){_LOCAL}{{1,64}}|{_HAN}{{1,4}}) ?[@＠] ?"
    rf"(?:{_LABEL}[.．。]{_LABEL}|{_HAN}{{1,20}}[.．](?:{_LABEL}|{_HAN}{{2}}))(?:[.．]{_LABEL})*"
)
_LINK = regex.compile(
    r"(?:(?P<scheme>[a-z]{1,20}://)(?:[\w.%:+-]{1,200}@)?(?P<host>[a-z0-9.:-]+)"
    rf"|(?<!{_LETTER}|[.-]|[@＠] ?)"  # with no scheme, it must not be a mail address's end
    r"(?P<host>(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24})(?=[/?#][a-z0-9?#/]))"
    r"(?P<rest>(?:[a-z0-9/?#&=%+~:;@!$*,._|-]*[a-z0-9/=_-])?)",
    regex.IGNORECASE,
)
_LINK_PART = regex.compile(r"([^/?#&;=]{1,30}=)?([^/?#&;]*)")
_WORD = r"(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,4}|v?[0-9]{1,4})"
_WORDS = regex.compile(rf"{_WORD}(?:[-_.]{_WORD})*")
_TOKEN = regex.compile(
    r"(?<![\w-])(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"  # a UUID
    r"|eyJ[\w-]+\.[\w.-]*\w"  # a JSON Web Token
    r"|(?=[\w-]*[0-9])(?=[\w-]*[A-Za-z])(?=[\w-]*?(?![0-9]{20})[A-Za-z0-9]{20})[\w-]+)",
    regex.ASCII,
)
_BETWEEN_DIGITS = r"[\s()（）./．／・\p{Pd}\p{Cf}\u2212\u2500ーｰ]"
_NUMBER = regex.compile(rf"[+＋(（]{{0,2}}\d(?:{_BETWEEN_DIGITS}{{0,3}}\d){{6,}}")
_DATE = regex.compile(r"(19|20)\d\d([-/])[01]\d\2[0-3]\d|[0-3]?\d[./][0-3]?\d[./](19|20)\d\d")
_ERROR_CODE = r"(?<![a-z0-9])0x[0-9a-f]{1,8}(?![a-z0-9])"
_CODE = regex.compile(rf"(?P<error>{_ERROR_CODE})|\d{{7,}}", regex.IGNORECASE)
MASK = regex.compile(r"\[(?:mail|number|token)\]")


class Masker:
    """This masks questions. What the FAQ's own texts hold is no personal data, and so stays."""

    def __init__(self, faq_texts: Iterable[str] = ()) -> None:
        self._held = set[str]()
        for text in faq_texts:
            patterns = [_NUMBER, _CODE, _TOKEN] if regex.search(r"\d", text) else []
            patterns += [_MAIL] * _has_at_sign(text) + [_LINK] * _may_link(text)
            self._held.update(_key(m[0]) for pattern in patterns for m in pattern.finditer(text))

    def __call__(self, text: str) -> str:
        """Masks a text. Any run of seven digits goes, so an order's number does too."""
        if _may_link(text):
            return self._replace(_LINK, _bare_link, self._mask_mails, text)
        return self._mask_mails(text)

    def _mask_mails(self, text: str) -> str:
        if _has_at_sign(text):
            return self._replace(_MAIL, lambda _: "[mail]", self._mask_tokens, text)
        return self._mask_tokens(text)

    def _mask_tokens(self, text: str) -> str:
        return self._replace(_TOKEN, lambda _: "[token]", self._mask_numbers, text)

    def _mask_numbers(self, text: str) -> str:
        """Sets codes apart first, or a digit nearby would make one longer number with them."""
        mask = partial(self._replace, _NUMBER, _bare_number, str)
        codes = (m for m in _CODE.finditer(text) if m["error"] or _key(m[0]) in self._held)
        return _joined(text, ((code, code[0]) for code in codes), mask)

    def _replace(
        self,
        pattern: regex.Pattern[str],
        mask: Callable[[regex.Match[str]], str],
        mask_rest: Callable[[str], str],
        text: str,
    ) -> str:
        matches = pattern.finditer(text)
        masks = ((m, m[0] if _key(m[0]) in self._held else mask(m)) for m in matches)
        return _joined(text, masks, mask_rest)


def _joined(
    text: str, masks: Iterable[tuple[regex.Match[str], str]], mask_rest: Callable[[str], str]
) -> str:
    """Puts each mask in its match's place, and has `mask_rest` see only the text between them."""
    parts, end = [], 0
    for match, mask in masks:
        parts += [mask_rest(text[end : match.start()]), mask]
        end = match.end()
    return "".join([*parts, mask_rest(text[end:])])


def _bare_link(link: regex.Match[str]) -> str:
    """Keeps a link's host, the plain words of its path, and the names of its parameters."""

    def bare(part: regex.Match[str]) -> str:
        name, value = part[1] or "", part[2]
        if name and not _WORDS.fullmatch(name[:-1]):
            return "[token]"
        is_plain = not name and _WORDS.fullmatch(value) and not _NUMBER.search(value)
        return part[0] if is_plain or not value else f"{name}[token]"

    return f"{link['scheme'] or ''}{link['host']}{_LINK_PART.sub(bare, link['rest'])}"


def _bare_number(number: regex.Match[str]) -> str:
    return number[0] if _DATE.fullmatch(unicodedata.normalize("NFKC", number[0])) else "[number]"


def _key(code: str) -> str:
    """Gives the same for a code in another case or width, and for a number spaced otherwise."""
    code = unicodedata.normalize("NFKC", code).casefold()
    return regex.sub(r"\D", "", code) if _NUMBER.fullmatch(code) else code


def _has_at_sign(text: str) -> bool:
    return "@" in text or "＠" in text


def _may_link(text: str) -> bool:
    return "/" in text or ("." in text and ("?" in text[:-1] or "#" in text))
