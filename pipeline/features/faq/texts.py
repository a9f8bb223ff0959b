"""Cuts a FAQ's texts into the terms that BM25 and the word classifier read."""

from collections.abc import Iterable

from pipeline.features.retrieval.search import passage


def readable(text: str) -> str:
    """Spells an intent's name, such as card_arrival, as words."""
    return text if " " in text else text.replace("_", " ")


def terms_of(words: Iterable[str]) -> list[str]:
    return passage("", [part for word in words for part in word.split("_")]).terms
