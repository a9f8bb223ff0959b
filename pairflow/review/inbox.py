"""The logged and uploaded questions that nobody has labelled yet, the most useful first."""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from pairflow.logs.reading import Logged
from pairflow.review.grouping import groups, interleaved, worth
from pipeline.features.runtime import on_all_cores
from pipeline.serving.faq.asker import Asker, Matches

DRAWN_SHARE, _MOST_DRAWN = 0.2, 200
_POOL, _ASKED_AT_ONCE = 3000, 250
"""So many are grouped. A page does not wait for them all, and each visit brings in more."""
_CARDS = 30
_MARKED_WRONG = 3  # counts as much as so many declined questions


@dataclass(slots=True)
class Question:
    text: str
    confidence: float
    count: int = 0
    wrong: int = 0
    drawn: int = 0
    lot: float = 1
    said_right: list[str | None] = field(default_factory=list)

    @property
    def weight(self) -> float:
        return self.count + _MARKED_WRONG * self.wrong


def key(text: str) -> str:
    """Gives the same for a question that is typed again. It must be quick."""
    return " ".join(text.casefold().split()).rstrip("?!.？。 ") or text


def lot_of(reply: Logged) -> float:
    """Draws a reply's lot by its id alone, so that its confidence and its label have no say."""
    return zlib.crc32(reply["reply_id"].encode()) / 2**32


def tally(replies: list[Logged], decided: Container[str]) -> dict[str, Question]:
    """Counts the replies to each question that is not decided, and those drawn at random."""
    found: dict[str, Question] = {}
    share = min(DRAWN_SHARE, _MOST_DRAWN / max(1, len(replies)))
    for reply in replies:
        if (name := key(text := reply["question"])) in decided or not name.strip():
            continue
        if (one := found.get(name)) is None:
            one = found[name] = Question(text.strip(), reply.get("confidence", 0))
        one.count += 1
        if (lot := lot_of(reply)) < share:
            one.drawn, one.lot = one.drawn + 1, min(one.lot, lot)
        if "right" in reply:
            one.said_right.append(reply["right"])
            one.wrong += reply["right"] != (reply["ids"][0] if reply["confident"] else None)
    return found


class Inbox:
    """It keeps what today's model says to each question."""

    def __init__(self, asker: Asker) -> None:
        self.asker, self._found = asker, dict[str, Matches]()
        self._ids = asker.answers["id"].to_pylist()

    def cards(self, waiting: Iterable[Question], decided: int) -> dict[str, Any]:
        every = list(waiting)
        drawn = sorted((one for one in every if one.drawn), key=lambda one: one.lot)[:_CARDS]
        rest = (one for one in every if not one.drawn)
        pool = heapq.nlargest(
            _POOL, rest, lambda q: q.weight * (1.1 - q.confidence * (not q.wrong))
        )
        new = [one.text for one in (*drawn, *pool) if one.text not in self._found][:_ASKED_AT_ONCE]
        self._found.update(zip(new, on_all_cores(self.asker.find, new), strict=True))
        known = {
            q.text
            for q in pool
            if q.text in self._found and self._found[q.text].known and not q.wrong
        }
        pool = [one for one in pool if one.text in self._found and one.text not in known]
        grouped = [self._card(group) for group in islice(self._groups(pool), _CARDS)]
        cards = interleaved(grouped, [self._card([one]) for one in drawn], decided)
        return {"cards": cards[:_CARDS], "waiting": len(every) - len(known)}

    def topics(self, questions: list[Question]) -> list[dict[str, Any]]:
        """Groups the questions that it declines, of those that it has been asked."""
        asked = (one for one in questions if one.text in self._found)
        declined = [one for one in asked if not self.asker.is_confident(self._found[one.text])]
        cards = (self._card(group) for group in islice(self._groups(declined), _CARDS))
        return [card for card in cards if card["count"] > 1]

    def _groups(self, pool: list[Question]) -> Iterable[list[Question]]:
        if not pool:
            return []
        found = [self._found[one.text] for one in pool]
        sure = [0 if one.wrong else said.confidence for one, said in zip(pool, found, strict=True)]
        worths = worth(np.array([one.weight for one in pool], float), np.array(sure))
        vectors = np.array([said.vector for said in found])
        return (
            [pool[n] for n in group] for group in groups(vectors, worths, self.asker.ranker.floor)
        )

    def _card(self, group: list[Question]) -> dict[str, Any]:
        """What the users said was right is suggested before what the model says."""
        votes, found = defaultdict[str, float](float), [self._found[one.text] for one in group]
        for one, said in zip(group, found, strict=True):
            for answer, score in zip(said.answers[:3], said.scores, strict=False):
                votes[self._ids[answer]] += score
            for right in filter(None, one.said_right):
                votes[right] += 2
        return {
            "questions": [{"text": one.text, "count": one.count} for one in group],
            "count": sum(one.count for one in group),
            "wrong": sum(one.wrong for one in group),
            "declined": not self.asker.is_confident(found[0]),
            "drawn": group[0].drawn,
            "suggested": heapq.nlargest(3, votes, votes.__getitem__),
        }
