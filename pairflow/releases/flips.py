"""What a FAQ's new version fixes and breaks. The review page and the weekly report both show this.

A FAQ looks up the questions that it holds, so its held-out predictions are not what its users get.
Here both versions answer as their service would.
"""

from typing import Any, NamedTuple

from lineage.kinds.faq import FaqRun
from lineage.kinds.run import Run
from lineage.rivalry import flipped
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.readers.spelling import wording
from pipeline.serving.faq.store import UNANSWERABLE, read_entries, read_known_questions

DECLINED = "(declined)"
_MOST_ASKED = 2000


class Labelled(NamedTuple):
    text: str
    right: frozenset[str]
    """The ids of its right entries. An unanswerable question has none."""


def served_flips(old: Run, new: FaqRun) -> dict[str, Any] | None:
    """Compares the replies to each labelled question, once. None if a model is not pulled.

    It has the keys of `flipped`. `weaker` lists the questions that are now answered rightly only
    because they are looked up, and `held_out` says how the model fares without that help.
    """
    assert isinstance(old, FaqRun)
    try:
        (before, was), (today, now) = _labelled(old), _labelled(new)
        heirs = {alias: id_ for id_, entry in now.items() for alias in entry["aliases"] or ()}
        by_text = {entry["text"]: id_ for id_, entry in now.items()}
        gone = (entry for id_, entry in was.items() if id_ not in now and entry["text"] in by_text)
        heirs = {entry["id"]: by_text[entry["text"]] for entry in gone} | heirs
        before = {
            key: Labelled(text, frozenset(heirs.get(id_, id_) for id_ in right))
            for key, (text, right) in before.items()
        }
        dropped = {key: q for key, q in before.items() if q.right and q.right <= now.keys()}
        labels = dropped | today
        differing = [
            question
            for key, question in labels.items()
            if not (key in before and key in today and before[key].right == question.right)
        ]
        asked = differing[:_MOST_ASKED]
        given = _replies(old, asked), _replies(new, asked)
    except UserError:
        return None

    rows = []
    for (text, right), then, today_id in zip(asked, *given, strict=True):
        ids = then and heirs.get(then, then), today_id
        was_right, is_right = (id_ in right if right else id_ is None for id_ in ids)
        if was_right != is_right:
            entry = now.get(min(right, default=""), {})
            rows.append(
                {"left": text, "label": entry.get("text", DECLINED)}
                | {"old": was[then]["text"] if then else DECLINED}
                | {"new": now[today_id]["text"] if today_id else DECLINED}
                | {"file": entry.get("file", ""), "line": entry.get("line", "")}
                | {"change": "fixed" if is_right else "broken"}
            )
    fixed = sum(row["change"] == "fixed" for row in rows)
    counts = {"now_right": fixed, "now_wrong": len(rows) - fixed}
    counts["compared"] = len(labels) - len(differing) + len(asked)
    counts["edited"] = sum(was[id_]["text"] != now[id_]["text"] for id_ in was.keys() & now.keys())
    return counts | {"rows": rows} | _held_out(old, new, {wording(row["left"]) for row in rows})


def _held_out(old: FaqRun, new: FaqRun, listed: set[str]) -> dict[str, Any]:
    flips = flipped(old, new, ("dev", "test", "traffic"))
    if not flips or not flips["compared"]:
        return {"held_out": "The two have no held-out question in common.", "weaker": []}
    gain = flips["now_right"] - flips["now_wrong"]
    how = f"{abs(gain):,} {'more' if gain > 0 else 'fewer'}" if gain else "as many"
    said = f"Of {flips['compared']:,} held-out questions, asked as if new, it gets {how} right."
    missed = {wording(row["left"]): row for row in flips["rows"] if row["change"] == "broken"}
    return {"held_out": said, "weaker": [row for key, row in missed.items() if key not in listed]}


def _labelled(run: FaqRun) -> tuple[dict[str, Labelled], dict[str, dict[str, Any]]]:
    """Gives the questions that a model holds, and its entries by id."""
    columns, known = read_entries(run.folder), read_known_questions(run.folder)
    entries = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    questions = [Labelled(text, frozenset()) for text in read_json(run.folder / UNANSWERABLE)]
    for text, answers in zip(known["text"], known["answers"], strict=True):
        questions.append(Labelled(text, frozenset(entries[n]["id"] for n in answers)))
    return {wording(q.text): q for q in questions}, {entry["id"]: entry for entry in entries}


def _replies(run: FaqRun, asked: list[Labelled]) -> list[str | None]:
    """Gives the id of each question's answer, or None where it declines."""
    if not asked:
        return []
    with run.asker("local") as asker:
        replies = asker([question.text for question in asked], 1)
    return [reply["answers"][0]["id"] if reply["confident"] else None for reply in replies]
