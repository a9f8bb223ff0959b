"""What a FAQ lacks: entries for some topics, a difference between two entries, and wordings."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pairflow.logs.reading import Logged, is_marked_wrong
from pairflow.review.decided import Decided
from pairflow.review.desk import Desk
from pairflow.review.entries import PAGE, served_entries
from pairflow.review.inbox import key, tally
from pipeline.learning.faq.confusions import Confusion
from pipeline.readers.spelling import wording
from pipeline.readers.store.faq import Faq

_FEW_WORDINGS = 3


def problems(desk: Desk) -> dict[str, Any]:
    with desk.turn:
        faq, replies = desk.draft()[0], desk.replies()
        decided, asked = Decided(faq.store, desk.steps.all(), replies), faq.questions
        unanswered = [q for q in tally(replies, ()).values() if not decided.has_entry(key(q.text))]
        topics, unread = desk.inbox.topics(unanswered)
        few = [entry_id for entry_id in asked if len(asked[entry_id]) < _FEW_WORDINGS]
        few.sort(key=lambda entry_id: len(asked[entry_id]))
        return {
            "topics": topics,
            "unread": unread,
            "confused": _confused(faq, desk.model.confused, replies),
            "few": served_entries(faq, few[:PAGE]),
            "few_count": len(few),
        }


def _confused(faq: Faq, tested: list[Confusion], replies: list[Logged]) -> list[dict[str, Any]]:
    """Lists pairs of entries: those that are the same, and then those most often mixed up."""
    pairs, counts = dict[frozenset[str], dict[str, Any]](), defaultdict[Any, Counter[str]](Counter)
    reported = (r for r in replies if is_marked_wrong(r) and r["right"] and r["ids"])
    sightings = [
        *((ids, what, 1, text) for ids, what, text in _twins(faq)),
        *(((r["right"], r["ids"][0]), "reported", 1, r["question"]) for r in reported),
        *((pair.ids, "tested", pair.times, pair.question) for pair in tested),
    ]
    for ids, source, times, question in sightings:
        if len(both := frozenset(filter(None, map(faq.store.served_id, ids)))) == 2:
            pairs.setdefault(both, {"ids": ids, "question": question})
            counts[both][source] += times

    def weight(both: frozenset[str]) -> tuple[bool, int]:
        seen = counts[both]
        return bool(seen["same_answer"] or seen["same_question"]), seen.total() + seen["reported"]

    return [
        {"entries": served_entries(faq, pairs[both]["ids"]), "question": pairs[both]["question"]}
        | dict(counts[both])
        for both in sorted(pairs, key=weight, reverse=True)[:PAGE]
    ]


def _twins(faq: Faq) -> Iterator[tuple[tuple[str, str], str, str]]:
    """Finds the entries that have an earlier one's answer or question, word for word."""
    first = dict[tuple[str, str], str]()
    for entry_id, questions in faq.questions.items():
        answer = faq.store.entries[entry_id].answer
        for what, text in (*(("same_question", q) for q in questions), ("same_answer", answer)):
            if (earlier := first.setdefault((what, wording(text)), entry_id)) != entry_id:
                yield (earlier, entry_id), what, text if what == "same_question" else ""
