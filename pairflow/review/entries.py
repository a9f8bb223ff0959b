"""Finds a FAQ's entries, and describes them for the review page."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from pairflow.releases.week import words_in
from pairflow.review.actions import shown_value
from pipeline.readers.fields import is_public
from pipeline.readers.spelling import folded, wording
from pipeline.readers.store.faq import Faq

T = TypeVar("T")

PAGE = 50
_WORDINGS_LISTED, _VERY_SURE = 20, 0.9


def search(
    faq: Faq, words: str, retired: bool, start: int, ask: Callable[[str], dict[str, Any]]
) -> dict[str, Any]:
    """Finds the entries that have all the words, the closest first, and the model's answer.

    The model has a nearest answer to any nonsense, and may be fairly sure of it. So its answer
    counts only if it is very sure, or is confident and the FAQ has one of the words.
    """
    gone = (e.id for e in faq.store.entries.values() if e.answer and (e.retired or e.into))
    ids = list(gone if retired else faq.questions)
    if phrase := wording(words):
        ranks = {id_: _closeness(faq.described(id_), phrase) for id_ in ids}
        reply = None if retired else ask(words)
        if reply and reply["confident"] and (id_ := faq.store.served_id(reply["answers"][0]["id"])):
            texts = (text for pair in faq.pairs for text in (pair.left, pair.right))
            terms = words_in(words)
            if reply["confidence"] >= _VERY_SURE or any(terms & words_in(text) for text in texts):
                ranks[id_] = max(ranks[id_], 0.5) + 0.25
        ids = sorted((id_ for id_ in ids if ranks[id_]), key=lambda id_: -ranks[id_])
    shown, paging = page_of(ids, start)
    return paging | {"entries": [summary(faq, id_) for id_ in shown]}


def _closeness(entry: dict[str, Any], phrase: str) -> float:
    """Grades an entry from 5, where the phrase is its id or its question, to 0."""
    terms, questions = phrase.split(), [*map(folded, entry["questions"])]
    values = map(shown_value, entry["fields"].values())
    rest = folded(" ".join([entry["id"], entry["answer"], *values]))
    if not all(term in rest or any(term in text for text in questions) for term in terms):
        return 5 * any(wording(text) == phrase for text in questions)
    if phrase in map(wording, (entry["id"], entry["answer"], *questions)):
        return 5
    if any(phrase in text for text in questions):
        return 4
    if any(all(term in text for term in terms) for text in questions):
        return 3
    return 2 if phrase in rest else 1


def page_of(items: Sequence[T], start: int) -> tuple[Sequence[T], dict[str, Any]]:
    """Gives the items from `start`; or the last page, if there are no longer so many."""
    start = min(start, max(0, len(items) - 1) // PAGE * PAGE)
    return items[start : start + PAGE], {"start": start, "size": PAGE, "count": len(items)}


def served_entries(faq: Faq, ids: Iterable[str]) -> list[dict[str, Any]]:
    return [summary(faq, id_) for id_ in dict.fromkeys(map(faq.store.served_id, ids)) if id_]


def summary(faq: Faq, entry_id: str) -> dict[str, Any]:
    questions = (entry := faq.described(entry_id))["questions"]
    return entry | {"questions": questions[:_WORDINGS_LISTED], "wordings": len(questions)}


def form_of(faq: Faq, entry_id: str | None) -> dict[str, Any]:
    """Gives all that can be edited of an entry, or of a new one, and the names of the fields."""
    blank: dict[str, Any] = {"answer": "", "questions": [], "fields": {}}
    entry = faq.described(entry_id) if entry_id else blank
    every = [entry["fields"], *(other.fields for other in faq.store.served.values())]
    links = (name for fields in every for name in fields if is_public(name, [fields[name]], ()))
    return entry | {
        "fields": {name: shown_value(value) for name, value in entry["fields"].items()},
        "link": next(links, "Link"),
        "names": sorted({name for fields in every for name in fields}),
    }
