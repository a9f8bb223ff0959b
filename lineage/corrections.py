"""Tells a corrected answer from a spoilt one, between two versions of a FAQ."""

from collections import Counter
from collections.abc import Mapping

Answers = Mapping[str, set[str]]
"""Each question's right answers."""


def corrections(before: Answers, after: Answers) -> dict[str, str]:
    """Maps each answer that is gone to the new one that took its questions, and no others'."""
    had, has = (set[str]().union(*side.values()) for side in (before, after))
    links = {
        (old, new)
        for question in before.keys() & after.keys()
        for old in before[question] - has
        for new in after[question] - had
    }
    uses = Counter(text for link in links for text in link)
    return {old: new for old, new in links if uses[old] == uses[new] == 1}
