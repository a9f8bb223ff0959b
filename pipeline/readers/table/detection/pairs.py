"""These detectors find the columns of pairs and triplets: by flag, by name, or by content."""

import re
from collections import defaultdict

from pipeline.core.errors import UserError
from pipeline.readers.table import names
from pipeline.readers.table.cells import is_list, split_joined
from pipeline.readers.table.table import SAMPLE, Column, Table

Roles = dict[str, list[Column]]
"""A detector gives the columns that play each role, or None if the table has another shape."""

_ANCHORS = ["anchor", *names.QUESTIONS, "sent0", "sentence", "text", "origin"]
_KIND = "(s|passages?|ctxs|contexts?|docs?|documents?|texts?|answers?)?[0-9]*"
_POSITIVE = re.compile(f"(pos|positive|entailment|正例|正样本){_KIND}|textpos")
_NEGATIVE = re.compile(f"(hard)?(neg|negative|contradiction|负例|负样本){_KIND}|textneg")
_VAGUE_LABELS = ("label", "labels", "class", "target", "y", "标签", "標籤", "标注")


def pairs(table: Table) -> Roles:
    left, right = _find_texts(table)
    return {"left": [left], "right": [right], "label": find_label(table, [left, right])}


def joined(table: Table) -> Roles | None:
    if names.name_a_pair(table.keys) and not table.layout.shape:
        return None
    if len(both := [*filter(is_joined, table.columns)]) != 1:
        return None
    # Beside another text, such a cell holds the turns of a dialogue.
    if any(c.is_text and not c.is_category for c in table.free(both)) and not table.layout.shape:
        return None
    return {"both texts": both, "label": find_label(table, both)}


def is_joined(column: Column) -> bool:
    return 2 * sum(len(split_joined(value)) > 1 for value in column.values) > len(column.values)


def triplets(table: Table) -> Roles | None:
    anchor = table.flagged(table.layout.left) or table.named(_ANCHORS)
    positive = [column for column in table.matching(_POSITIVE) if not column.is_label]
    negative = [column for column in table.matching(_NEGATIVE) if not column.is_label]
    if not positive and (right := table.named(["sent1", *names.ANSWERS], [anchor])):
        listed = right.key == "answers" and any(map(is_list, right.values))
        positive = [right] if negative or listed else []
    if table.layout.shape and not (anchor and positive):  # then they go by their order
        texts = [column for column in table.free() if column.is_text]
        anchor, positive, negative = next(iter(texts), None), texts[1:2], texts[2:]
    is_judged = (
        table.layout.label not in (None, "none")
        or any(column.key in names.LABELS and column.is_binary for column in table.columns)
        or any(column.is_score for column in table.free())
    )
    if not (anchor and positive) or (is_judged and not negative):
        return None
    return {"anchor": [anchor], "positive": positive, "negative": negative}


def _find_texts(table: Table) -> tuple[Column, Column]:
    layout = table.layout
    if table.width < 2:
        what = "a FAQ needs answers too" if table.task == "faq" else "a pair needs two"
        raise UserError(
            f"{table.grid.file} has one column, and {what}. Check the file, or --delimiter."
        )
    left, right = table.flagged(layout.left), table.flagged(layout.right)
    label = None if layout.label == "none" else table.flagged(layout.label)
    taken = [column for column in (left, right, label) if column]
    if len(set(taken)) < len(taken):
        raise UserError("--left, --right and --label must name different columns.")
    if left and right:
        return left, right
    for pair in (pair for pair in names.PAIRS if {*pair} <= {*table.keys}):
        first, second = (table.named([key]) for key in pair)
        if left in (None, first) and right in (None, second) and label not in (first, second):
            assert first and second
            return first, second
    free = table.free([*taken, label or table.named(names.LABELS, but=taken)])
    texts = _by_content(table, free, [left, right].count(None))
    return left or texts[0], right or texts[-1]


def _by_content(table: Table, free: list[Column], count: int) -> list[Column]:
    """Rules out one kind of column after another, until `count` are left to be the texts."""
    if (sure := sum(column.is_text for column in free)) < count:
        if len(free) < count:
            raise UserError(too_few_texts(table, sure + 2 - count))
        table.doubt(too_few_texts(table, sure + 2 - count))
    fullest = max(len(column.values) for column in free)
    for is_other in (
        lambda column: column.key in names.LABELS,
        lambda column: column.is_binary,
        lambda column: column.is_id,
        lambda column: column.is_label,
        lambda column: column.is_tag,
        lambda column: column.is_category,
        lambda column: len(column.values) < 0.9 * fullest,
    ):
        if len(free) > count:
            free = [column for column in free if not is_other(column)]
    if len(free) != count:
        raise UserError(
            f"Cannot tell which two columns of {table.grid.file} hold the texts. Choose with "
            f"--left and --right from {table.listing()}; or name its layout with --shape."
        )
    return free


def too_few_texts(table: Table, count: int) -> str:
    file, flags = table.grid.file, f"with --left and --right from {table.listing()}."
    if count and table.task == "faq":
        return f"Cannot tell the questions of {file} from its answers. Choose {flags}"
    if count:
        return (
            f"{file} has only one column of text, and a pair needs two. For questions with their "
            f"intents, pass `--task faq`. Else choose the texts {flags}"
        )
    return (
        f"{file} holds ids or numbers, not texts. If it is BEIR's qrels, give the folder that has "
        f"corpus.jsonl, queries.jsonl and qrels/. Else choose the texts {flags}"
    )


def has_label_flag(table: Table) -> bool:
    layout = table.layout
    return bool(layout.label or layout.classes or layout.positive_from is not None)


def find_label(table: Table, texts: list[Column]) -> list[Column]:
    """Finds the labels' column. The list is empty if there is none."""
    layout, file = table.layout, table.grid.file
    if layout.label == "none":
        return []
    if flagged := table.flagged(layout.label or None):
        return [flagged]
    if table.task == "faq" and not has_label_flag(table):
        return find_verdict(table, texts)
    free, named = table.free(texts), table.named(names.LABELS, but=texts)
    scores = [column for column in free if column.key in names.SCORES and column.is_number]
    scores = scores or [column for column in free if column.is_score]
    classes = [c for c in free if c.is_binary] or [c for c in free if c.is_scale]
    # With no name to go by, a lone short column that is no id can only be meant as the label.
    short = [c for c in free if c.is_category or (c.is_short and not c.is_id)]
    digits = (c for c in free if all(len(value) == 1 and value.isdigit() for value in c.values))
    short = short or [c for c in digits if all(c.index > text.index for text in texts)]
    if table.task == "faq":  # whose rows often have a topic or a priority
        short = []
    if layout.positive_from is not None:
        numbers = [c for c in free if c.is_number and (c is named or c in short or c.is_binary)]
        graded = [named] if named and named.is_number and not named.is_binary else []
        if not (candidates := graded or scores or numbers):
            raise UserError(
                f"--positive-from needs a column of scores. Name one with --label: {file} has "
                f"{table.listing()}."
            )
    elif named:
        return [named]
    elif scores and not (table.asking or classes or layout.classes or {*scores} & {*short}):
        table.doubt(
            f"{scores[0].title} of {file} looks like scores, and is not used. Under `table` in "
            "params.yaml, set `positive_from` to use it, or `label: none`."
        )
        candidates = short
    else:
        candidates = classes or scores or short
    if len(candidates) > 1:
        raise UserError(
            f"Cannot tell which column of {file} holds the label. Choose with --label from "
            f"{', '.join(column.title for column in candidates)}; or pass `--label none`."
        )
    return candidates


def find_verdict(table: Table, texts: list[Column]) -> list[Column]:
    """Finds the column that says which of a FAQ's answers are right. `texts[0]` is the question.

    It takes a clear name, or rival answers to one question. Any other column is a field.
    """
    free = [column for column in table.free(texts) if column.is_label]
    named = [column for column in free if column.key in names.LABELS]
    for column in named:
        if column.key not in _VAGUE_LABELS or _tells_apart(table, texts[0], column):
            return [column]
    telling = [c for c in free if not c.is_id or c.is_short or c.is_score]
    telling = [column for column in telling if _tells_apart(table, texts[0], column)]
    verdict = (telling or [column for column in named if column.is_binary])[:1]
    answered = any(names.ANSWERING.fullmatch(column.key) for column in texts)
    if verdict and table.task == "faq" and table.asking and answered:
        raise UserError(
            f"Does {verdict[0].title} of {table.grid.file} mark the right answers? If so, pass "
            f"`--label '{verdict[0].name or verdict[0].index + 1}'`; if it is a field, "
            "`--label none`."
        )
    return verdict


def _tells_apart(table: Table, question: Column, column: Column) -> bool:
    """Says whether the rows of one question differ in a column, for a fifth of all rows."""
    last, marks = max(question.index, column.index), defaultdict[str, list[str]](list)
    rows = [cells for _, cells in table.rows[:SAMPLE] if len(cells) > last]
    for cells in rows:
        marks[cells[question.index]].append(cells[column.index])
    return 5 * sum(len(said) for said in marks.values() if len({*said}) > 1) >= max(1, len(rows))
