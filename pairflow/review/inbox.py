"""The logged and uploaded questions that nobody has labelled yet, the most useful first."""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from pairflow.logs.reading import Logged, is_marked_wrong
from pairflow.review.grouping import groups, interleaved, worth
from pairflow.review.topics import topics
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
    def fits_none(self) -> bool:
        """Says whether users have reported it, and none of them knew a right entry."""
        return bool(self.said_right) and not any(self.said_right)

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
    questions: dict[str, Question] = {}
    share = min(DRAWN_SHARE, _MOST_DRAWN / max(1, len(replies)))
    for reply in replies:
        if (name := key(text := reply["question"])) in decided or not name.strip():
            continue
        if (question := questions.get(name)) is None:
            question = questions[name] = Question(text.strip(), reply.get("confidence", 0))
        question.count += 1
        if (lot := lot_of(reply)) < share:
            question.drawn, question.lot = question.drawn + 1, min(question.lot, lot)
        if "right" in reply:
            question.said_right.append(reply["right"])
            question.wrong += is_marked_wrong(reply)
    return questions


class Inbox:
    """It keeps what today's model says to each question."""

    def __init__(self, asker: Asker) -> None:
        self.asker, self._matches = asker, dict[str, Matches]()
        self._ids = asker.answers["id"]

    def cards(self, waiting: Iterable[Question], decided: int) -> dict[str, Any]:
        every = list(waiting)
        drawn = sorted(
            (question for question in every if question.drawn), key=lambda question: question.lot
        )[:_CARDS]
        rest = (question for question in every if not question.drawn)
        pool = heapq.nlargest(
            _POOL, rest, lambda q: q.weight * (1.1 - q.confidence * (not q.wrong))
        )
        self._read([*drawn, *pool])
        known = {
            q.text
            for q in pool
            if q.text in self._matches and self._matches[q.text].known and not q.wrong
        }
        pool = [
            question
            for question in pool
            if question.text in self._matches and question.text not in known
        ]
        grouped = [self._card(group) for group in islice(self._groups(pool), _CARDS)]
        cards = interleaved(grouped, [self._card([question]) for question in drawn], decided)
        return {"cards": cards[:_CARDS], "waiting": len(every) - len(known)}

    def topics(self, questions: list[Question]) -> tuple[list[dict[str, Any]], int]:
        """Finds what people ask and no entry fits. It also counts the questions yet to be read."""
        pool = heapq.nlargest(_POOL, questions, lambda q: q.weight * (1.1 - q.confidence))
        unread = self._read(pool)
        pool = [q for q in pool if (said := self._matches.get(q.text)) and not said.known]
        matches = [self._matches[question.text] for question in pool]
        sure = [0 if q.fits_none else m.confidence for q, m in zip(pool, matches, strict=True)]
        ranked = topics(
            np.array([said.vector for said in matches]),
            1 - np.array(sure),
            np.array([question.count for question in pool]),
            self.asker.ranker.floor,
        )
        return [self._card([pool[n] for n in topic]) for topic in ranked[:_CARDS]], unread

    def _read(self, questions: list[Question]) -> int:
        """Asks the model some more of the questions, and counts the rest."""
        unread = [question.text for question in questions if question.text not in self._matches]
        new = unread[:_ASKED_AT_ONCE]
        self._matches.update(zip(new, self.asker.find(new), strict=True))
        return len(unread) - len(new)

    def _groups(self, pool: list[Question]) -> Iterable[list[Question]]:
        if not pool:
            return []
        matches = [self._matches[question.text] for question in pool]
        sure = [
            0 if question.wrong else said.confidence
            for question, said in zip(pool, matches, strict=True)
        ]
        worths = worth(np.array([question.weight for question in pool], float), np.array(sure))
        vectors = np.array([said.vector for said in matches])
        return (
            [pool[n] for n in group] for group in groups(vectors, worths, self.asker.ranker.floor)
        )

    def _card(self, group: list[Question]) -> dict[str, Any]:
        """What the users said was right is suggested before what the model says."""
        votes, matches = (
            defaultdict[str, float](float),
            [self._matches[question.text] for question in group],
        )
        for question, said in zip(group, matches, strict=True):
            for answer, score in zip(said.answers[:3], said.scores, strict=False):
                votes[self._ids[answer]] += score
            for right in filter(None, question.said_right):
                votes[right] += 2
        return {
            "questions": [{"text": question.text, "count": question.count} for question in group],
            "count": sum(question.count for question in group),
            "wrong": sum(question.wrong for question in group),
            "declined": not self.asker.is_confident(matches[0]),
            "drawn": group[0].drawn,
            "suggested": heapq.nlargest(3, votes, votes.__getitem__),
        }
