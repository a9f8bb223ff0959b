"""The last week's logged questions: how many, how many declined, and whether they have drifted."""

import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import regex

from lineage.kinds.faq import FaqRun
from lineage.kinds.run import Run
from pairflow.logs.masking import MASK
from pairflow.logs.reading import Logged, LogReader
from pairflow.logs.retention import DAY
from pipeline.core.errors import UserError
from pipeline.readers.spelling import folded
from pipeline.serving.faq.store import read_known_questions
from pipeline.stages.report.tables import NOTHING, Table, percent, plain

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\p{L}\p{M}]+")
_FEWEST, _CLEARLY, _NOTABLY = 30, 3, 0.05  # questions, standard errors, and a share of the words


def week_tables(log: Path, runs: list[Run]) -> list[Table]:
    """A log names no run, so each FAQ gets the replies that gave one of its entries."""
    if not (faqs := [run for run in runs if isinstance(run, FaqRun)]):
        raise UserError("--log goes with a FAQ, and this project has none that is built.")
    replies, tables = LogReader(log).replies(), []
    for run in faqs:
        answered = [r for r in replies if len(faqs) == 1 or any(map(run.shown, r["ids"]))]
        known = read_known_questions(run.folder)["text"]
        tables.append(week_table(run.name, answered, known, time.time()))
    return tables


def week_table(name: str, replies: list[Logged], known: list[str], now: float) -> Table:
    weeks = [[r for r in replies if (now - r["time"]) // (7 * DAY) == ago] for ago in (0, 1)]
    counts = Counter(word for text in known for word in words_in(text))
    usual = _strange(known, counts, 1)  # each known question, against all the others
    strange = [_strange((reply["question"] for reply in week), counts, 0) for week in weeks]

    def share(marks: Iterable[float]) -> str:
        return percent(float(np.mean(listed))) if len(listed := list(marks)) else NOTHING

    lines = [
        plain("questions", *(f"{len(week):,}" for week in weeks)),
        plain("declined, %", *(share(not reply["confident"] for reply in week) for week in weeks)),
        plain("with feedback", *(f"{sum('right' in reply for reply in week):,}" for week in weeks)),
        plain("words that the FAQ's questions lack, %", *map(share, strange)),
    ]
    said = f"Each of the FAQ's own questions has {share(usual)}% of words that the others lack."
    warnings, verdict = [], "There are too few questions to tell whether they have drifted."
    if min(len(strange[0]), len(usual)) >= _FEWEST:
        error = np.sqrt(sum(np.var(shares) / len(shares) for shares in (strange[0], usual)))
        verdict = "The week's questions have not drifted from those."
        if np.mean(strange[0]) - np.mean(usual) > max(_NOTABLY, _CLEARLY * error):
            verdict = "`pairflow review` shows what is new."
            warnings.append("The week's questions have drifted from those that it was trained on.")
    head = ["", "last 7 days", "the 7 before"]
    return Table(f"The week's questions to {name}", head, lines, [f"{said} {verdict}"], warnings)


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(folded(MASK.sub(" ", text))))


def _strange(texts: Iterable[str], counts: Counter[str], most: int) -> list[float]:
    """Gives each text's share of words that no more than `most` known questions have."""
    return [
        sum(counts[w] <= most for w in words) / len(words)
        for words in map(words_in, texts)
        if words
    ]
