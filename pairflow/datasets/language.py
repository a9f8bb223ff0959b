"""Tells a dataset's language, and the tokenizer that suits it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

_TEXTS_READ, _CHARACTERS_READ = 1000, 200
_SURE = 0.5
_MAYBE_ENGLISH = 0.01  # terse English passes for a creole, with English the second guess
_FEW = 0.04  # of the texts; the detector takes fewer English ones than this for another language
_MOST = 0.9


def detect_language(texts: Sequence[str]) -> str:
    """Gives an ISO 639 code, or `mul`. Texts of no clear language count as English."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    some = [text[:_CHARACTERS_READ].lower() for text in texts[:: 1 + len(texts) // _TEXTS_READ]]
    han, latin, others = (
        len(re.findall(script, "".join(some)))
        for script in ("[\u3400-\u9fff]", "[a-z]", "[\u3040-\u30ff\uac00-\ud7af]")
    )
    if 3 * han > latin and others < _FEW * han:  # a character says as much as three letters
        return "zh"
    detector = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    votes = Counter(
        code
        for (code, chance), *rest in map(detector.rank, some)
        if chance > _SURE and dict(rest).get("en", 0) < _MAYBE_ENGLISH
    )
    letters = [letter for letter in "".join(some) if letter.isalpha()]
    foreign = sum(letter > "\u024f" for letter in letters) > 2 * _FEW * len(letters)
    if not foreign and votes.total() - votes["en"] < max(2, _FEW * len(some)):
        return "en"
    code, count = max(votes.items(), key=lambda vote: vote[1], default=("mul", 0))
    return str(code) if code != "en" and count >= _MOST * votes.total() else "mul"


def segmentation(language: str) -> dict[str, Any]:
    if language == "zh":
        return {"tokenizer": "jieba", "simplify": True}
    return {"tokenizer": "english" if language == "en" else "unicode"}
