"""These detectors find the columns of the shapes that hold questions with their right answers."""

import re
from pathlib import PurePath

from pipeline.core.errors import UserError
from pipeline.readers.table import names
from pipeline.readers.table.cells import is_list
from pipeline.readers.table.detection.pairs import (
    Roles,
    find_label,
    find_verdict,
    has_label_flag,
    is_joined,
    too_few_texts,
)
from pipeline.readers.table.grid import Nested
from pipeline.readers.table.table import Column, Table

_IDENTIFIER = re.compile(r"[\w./#:-]+", re.ASCII)


def beir(table: Table) -> Roles | None:
    if not table.grid.members or PurePath(table.grid.members[0]).parent.name != "qrels":
        return None
    if table.width not in (3, 4):  # TREC's form has a column of zeros after the first
        raise UserError(f"{table.grid.file} must have the columns query-id, corpus-id and score.")
    named = [c for key in ("queryid", "corpusid", "score") if (c := table.named([key]))]
    query, document, score = named if len(named) == 3 else (table.columns[n] for n in (0, -2, -1))
    return {"query": [query], "document": [document], "score": [score]}


def squad(table: Table) -> Roles | None:
    """Recognises SQuAD's own JSON, and its rows as the Hugging Face hub has them."""
    for key in ("paragraphs", "qas"):
        if (nested := table.named([key])) and nested.values and type(nested.values[0]) is Nested:
            context = table.named(["context"])
            return {"paragraphs": [nested]} | ({"context": [context]} if context else {})
    if (spans := table.named(["answers"])) and spans.values:
        question, context = table.named(["question"]), table.named(["context"])
        return {"question": [question], "paragraph": [context]} if question and context else None
    return None


def knowledge_base(table: Table) -> Roles | None:
    """Finds a question, perhaps its further wordings, and its answer, by their columns' names."""
    layout, wordings = table.layout, table.matching(names.WORDINGS)
    if not (table.is_faq or wordings or layout.shape):
        return None
    answer = table.flagged(layout.right) or _find_answer(table)
    if not (answer or wordings):
        return _questions_with_ids(table)
    if answer and not wordings and table.is_faq and not layout.left:
        _require_questions(table, answer)
    questions = _find_questions(table, answer, wordings)
    wordings = [column for column in wordings if column not in (*questions, answer)]
    if not questions or not (wordings or table.is_faq or layout.shape):
        return None
    texts, label = [*questions, *wordings, answer or questions[0]], []
    if has_label_flag(table):
        label = find_label(table, texts)
    elif table.is_faq or table.named(names.LABELS):
        label = find_verdict(table, texts)
    # A question and a similar one are a pair, unless cells hold several similar ones.
    lists = [
        "\n" in cell or is_list(cell) for column in wordings for cell in table.cells_of(column)
    ]
    several = len(wordings) > 1 or table.is_usual(lists)
    is_pair = not answer and (label or not (table.task == "faq" or several))
    if not layout.shape and (is_pair or (label and table.task != "faq")):
        return None
    further = {"further wordings": wordings} if wordings else {}
    return {"question": questions, **further, "answer": texts[-1:], "label": label}


def _find_answer(table: Table) -> Column | None:
    has_intent = any(key in names.INTENTS for key in table.keys)
    # Beside an intent, an object called `answer` belongs to the one utterance.
    answers = [c for c in table.matching(names.ANSWERING) if not (has_intent and "." in c.name)]
    if answers := [column for column in answers if column.values]:
        # `answer` goes before `answer_html`, and both before `a`.
        return table.named([min((c.key for c in answers), key=lambda k: (len(k) < 2, len(k)))])
    has_title = any(key in names.TITLES for key in table.keys) or table.matching(names.ASKING)
    return table.named(names.BODIES) if has_title and not has_intent else None


def _require_questions(table: Table, answer: Column) -> None:
    """Stops at a sheet of answers alone, where some other column would pass for the questions."""
    named = [column for column in table.matching(names.ASKING) if column is not answer]
    has_texts = {*names.UTTERED} & {*table.keys} or any(c.is_text for c in table.free([answer]))
    if named and not any(column.values for column in named):
        table.doubt(
            f"The column {named[0].title} of {table.grid.file} is empty. Fill it in, or name the "
            "column of the questions with --left."
        )
    elif not (named or has_texts):
        table.doubt(
            f"{table.grid.file} has answers, and no column of questions. Name one with --left; or "
            "give a file of questions as --train, and this one as --answers."
        )


def _find_questions(table: Table, answer: Column | None, wordings: list[Column]) -> list[Column]:
    if flagged := table.flagged(table.layout.left):
        return [flagged]
    asking = (c for c in table.matching(names.ASKING) if c not in (answer, *wordings))
    if questions := [column for column in asking if not column.is_id]:
        return questions
    if named := table.named([*names.UTTERED, *names.TITLES], [answer]):
        return [named]
    if wordings or not answer:
        return wordings[:1] if answer else []
    texts = [column for column in table.free([answer]) if column.is_text]
    marked = [c for c in texts if 2 * sum("?" in v or "？" in v for v in c.values) > len(c.values)]
    if len(texts := marked or [column for column in texts if not column.is_tag] or texts) > 1:
        raise UserError(
            f"Cannot tell which column of {table.grid.file} holds the questions. Choose with "
            f"--left from {', '.join(column.title for column in texts)}."
        )
    return texts


def _questions_with_ids(table: Table) -> Roles | None:
    """Recognises questions that have their entries' ids in place of the answers."""
    if not (ids := table.id_column) or table.task != "faq":
        return None
    free = table.free([ids])
    questions = _find_questions(table, ids, []) if table.matching(names.ASKING) else free
    others = [c for c in free if c not in questions and c.is_text and not c.is_tag]
    intent = ("label", "labels", "category", "class", "topic", *names.INTENTS)
    if len(questions) != 1 or others or (not table.layout.id and table.named(intent)):
        return None
    return {"question": questions, "id": [ids]}


def intents(table: Table) -> Roles | None:
    """Finds a question and the name of its intent, which then serves as its answer."""
    layout = table.layout
    sure = table.task == "faq" or layout.shape == "intents"
    named = table.named(names.INTENTS) and table.is_faq
    if names.name_a_pair(table.keys) and not (layout.shape or named):
        return None
    flag = layout.right or (None if layout.label == "none" else layout.label)
    if not (intent := table.flagged(flag) or table.named(names.CLASSES)):
        if len(candidates := [c for c in table.free() if _holds_intents(c, sure)]) != 1:
            return None
        intent = candidates[0]
    if (not table.is_faq and any(map(is_joined, table.columns))) or (intent.is_label and not sure):
        return None
    others = table.free([intent])
    texts = [column for column in others if column.is_text and column.key not in names.CLASSES]
    if intent.key in names.CLASSES and intent.key not in names.LABELS:
        texts = [column for column in texts if not column.is_tag] or texts
    uttered = table.named(names.UTTERED, [intent])
    if named:
        texts = table.matching(names.ASKING)[:1] or ([uttered] if uttered else texts)
    question = table.flagged(layout.left) or next(iter(texts), None)
    certain = named or (sure and intent.key in names.CLASSES) or intent.key in names.SPELT_OUT
    is_judged = not certain and any(column.is_binary or column.is_score for column in others)
    if not question or (not layout.shape and (len(texts) > 1 or is_judged)):
        return None
    if not sure and (table.task == "pairs" or layout.label == "none"):
        table.doubt(too_few_texts(table, 1))
    return {"question": [question], "intent": [intent]}


def _holds_intents(column: Column, sure: bool) -> bool:
    """Recognises names such as `card_arrival`; and, in a sure FAQ, any codes that repeat."""
    if not all(map(_IDENTIFIER.fullmatch, column.values)):
        return False
    repeats = len({*column.values}) < len(column.values)
    return (sure and repeats) or (not column.is_id and any("_" in v for v in column.values))
