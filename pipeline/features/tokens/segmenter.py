"""Text into words, by a dataset's settings."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

import regex

from pipeline.core.errors import UserError
from pipeline.features.tokens.chinese import Entry, Jieba
from pipeline.features.tokens.english import english_words
from pipeline.features.tokens.params import SegmentParams

_CHARACTER = re.compile(r"[A-Za-z]+|[0-9]+|\S")
# A script without spaces is cut into characters. A letter keeps its marks, which `re` would drop.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"{_UNSPACED}\p{{M}}*|(?:(?!{_UNSPACED})\w)+|\S"
# jieba's: a word, a frequency and a tag, of which either may be missing. After a Latin word, only
# a short tag is one, so that `apple pay` is named as an entry that cannot work.
_TAG = r"(?<![ -~])\s+(?:[a-z]+|PER|LOC|ORG|TIME)|\s+(?:[a-z]{1,2}|eng|nrt|nrfg)"
_ENTRY = re.compile(rf"(.+?)(?:\s+([0-9]+)(?:\s+[A-Za-z]+)?|{_TAG})?")


def read_dictionary(path: Path) -> list[Entry]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    matches = (
        _ENTRY.fullmatch(line.strip()) for line in lines if not line.lstrip().startswith("#")
    )
    return [(match[1], int(match[2]) if match[2] else None) for match in matches if match]


class Segmenter:
    def __init__(self, params: SegmentParams, dictionary: Sequence[Entry] = ()) -> None:
        self.params = params
        self._simplify: Callable[[str], str] | None = None
        if params.simplify:
            from opencc import OpenCC

            self._simplify = OpenCC("t2s").convert
        self._dictionary = [(self.normalise(word), count) for word, count in dictionary]
        self._cut: Callable[[str], list[str]]
        match params.tokenizer:
            case "jieba":
                self._cut = Jieba(self._dictionary)
            case "characters":
                self._cut = _CHARACTER.findall
            case "english":
                self._cut = english_words
            case "unicode":
                self._cut = regex.compile(_WORD).findall
            case "spaces":
                self._cut = str.split

    def __call__(self, text: str) -> list[str]:
        return [word for word in self._cut(self.normalise(text)) if not word.isspace()]

    def normalise(self, text: str) -> str:
        if self.params.nfkc:
            text = unicodedata.normalize("NFKC", text)
        if self._simplify:
            text = self._simplify(text)
        return text.lower() if self.params.lowercase else text

    def ineffective_entries(self) -> list[str]:
        """Entries that do not segment to themselves, such as those with spaces or symbols."""
        return [word for word, count in self._dictionary if count != 0 and self(word) != [word]]
