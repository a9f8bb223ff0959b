"""Finds a table's two texts and its label: by flag, by name, or by content."""

from pipeline.core.errors import UserError
from pipeline.readers.table import names
from pipeline.readers.table.detection.verdicts import find_verdict, is_flagged
from pipeline.readers.table.table import Table

NAMES = {*names.TEXTS, *names.LABELS, *names.SCORES}


def find_texts(table: Table) -> tuple[int, int]:
    layout = table.layout
    if table.width < 2:
        what = "a FAQ needs answers too" if table.task == "faq" else "a pair needs two"
        raise UserError(
            f"{table.grid.file} has one column, and {what}. Check the file, or --delimiter."
        )
    left, right = table.flagged(layout.left), table.flagged(layout.right)
    label = None if layout.label == "none" else table.flagged(layout.label)
    taken = [n for n in (left, right, label) if n is not None]
    if len(set(taken)) < len(taken):
        raise UserError("--left, --right and --label must name different columns.")
    if left is not None and right is not None:
        return left, right
    for pair in (pair for pair in names.PAIRS if {*pair} <= {*table.keys}):
        first, second = (table.named([key]) for key in pair)
        if left in (None, first) and right in (None, second) and label not in (first, second):
            assert first is not None and second is not None
            return first, second
    if label is None:
        label = table.named(names.LABELS, but=taken)
    texts = _by_content(table, table.free([*taken, label]), [left, right].count(None))
    return texts.pop(0) if left is None else left, texts.pop(0) if right is None else right


def _by_content(table: Table, free: list[int], count: int) -> list[int]:
    """Less and less is taken for a text, until only so many columns are left."""
    sure = list(filter(table.is_text, free))
    if len(sure) < count:
        message = too_few_texts(table, len(sure) + 2 - count)
        if len(free) < count:
            raise UserError(message)
        table.doubt(message)
    fullest = max(len(table.values[n]) for n in free)
    for is_other in (
        lambda n: table.keys[n] in names.LABELS,
        table.is_binary,
        table.is_id,
        table.is_label,
        table.is_tag,
        table.is_category,
        lambda n: len(table.values[n]) < 0.9 * fullest,
    ):
        if len(free) > count:
            free = [n for n in free if not is_other(n)]
    if len(free) != count:
        raise UserError(
            f"Cannot tell which two columns of {table.grid.file} hold the texts. Choose with "
            f"--left and --right from {table.listing()}; or name its layout with --shape."
        )
    return free


def too_few_texts(table: Table, found: int) -> str:
    listed = f"with --left and --right from {table.listing()}."
    choice = f"Else choose the texts {listed}"
    if found and table.task == "faq":
        return f"Cannot tell the questions of {table.grid.file} from its answers. Choose {listed}"
    if found:
        return (
            f"{table.grid.file} has only one column of text, and a pair needs two. For questions "
            f"with their intents, pass `--task faq`. {choice}"
        )
    return (
        f"{table.grid.file} holds ids or numbers, not texts. If it is BEIR's qrels, give the "
        f"folder that has corpus.jsonl, queries.jsonl and qrels/. {choice}"
    )


def find_label(table: Table, texts: list[int]) -> int | None:
    layout, file = table.layout, table.grid.file
    if layout.label == "none":
        return None
    if layout.label:
        return table.flagged(layout.label)
    if table.task == "faq" and not is_flagged(table):
        return find_verdict(table, texts[0], texts)
    free = table.free(texts)
    named = table.named(names.LABELS, but=texts)
    scores = [n for n in free if table.keys[n] in names.SCORES and table.is_number(n)]
    scores = scores or list(filter(table.is_score, free))
    binary = list(filter(table.is_binary, free))
    # With no name to go by, a lone short column that is no id can only be meant as the label.
    short = [n for n in free if table.is_category(n) or (table.is_short(n) and not table.is_id(n))]
    digits = (n for n in free if all(len(v) == 1 and v.isdigit() for v in table.values[n]))
    short = short or [n for n in digits if n > max(texts)]  # in too few rows to repeat
    scales = list(filter(table.is_scale, free))
    if table.task == "faq":  # whose rows often have a topic or a priority
        short = []
    settled = binary or scales or layout.classes or {*scores} & {*short}
    if layout.positive_from is not None:
        graded = named is not None and table.is_number(named) and not table.is_binary(named)
        numbers = [n for n in free if table.is_number(n) and n in (named, *short, *binary)]
        found = [named] if graded and named is not None else scores or numbers
        if not found:
            raise UserError(
                f"--positive-from needs a column of scores. Name one with --label: {file} has "
                f"{table.listing()}."
            )
    elif named is not None:
        return named
    elif scores and not table.asking and not settled:
        table.doubt(
            f"{table.title(scores[0])} of {file} looks like scores, and is not used. Under `table` "
            "in params.yaml, set `positive_from` to use it, or `label: none`."
        )
        found = short
    else:
        found = binary or scales or scores or short
    if len(found) > 1:
        raise UserError(
            f"Cannot tell which column of {file} holds the label. Choose with --label from "
            f"{', '.join(map(table.title, found))}; or pass `--label none`."
        )
    return found[0] if found else None


def is_guess(table: Table, label: int | None) -> bool:
    """Whether only its content says that the label's column is one."""
    return label is not None and not table.layout.label and table.keys[label] not in names.LABELS
