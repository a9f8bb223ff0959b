"""This deals with label cells that name no class: marks of unlabelled rows, and graded scores."""

from collections import Counter

from pipeline.core.errors import UserError
from pipeline.readers.table import labels, names
from pipeline.readers.table.grid import BadRowError
from pipeline.readers.table.reading import Record
from pipeline.readers.table.table import Column, Table


def labelled_records(table: Table, column: Column, records: list[Record]) -> list[Record]:
    """Drops the records that have no label. With --positive-from, each score becomes 1 or 0."""
    grid, lowest = table.grid, table.layout.positive_from
    counts = Counter(labels.plain(record.label or "") for record in records)
    listed = set(map(labels.plain, table.layout.classes or ()))
    undecided = set() if lowest is not None else _undecided(table, counts) - listed
    for mark in sorted(undecided):
        grid.passed_over[f"rows marked {mark!r} as unlabelled"] = counts.pop(mark)
    bad, kept = _bad_labels(table, counts, listed), []
    for record in records:
        if (label := labels.plain(record.label or "")) in bad:
            cause = f"the label {(record.label or '')[:40]!r} {bad[label]}"
            error = BadRowError(cause) if label else BadRowError("it has no label", "Fill it in")
            grid.bad_rows.append((record.line, error))
        elif label not in undecided:
            kept.append(record)
    scores = {label: labels.as_number(label) for label in counts.keys() - bad.keys()}
    numbers = [number for number in scores.values() if number is not None]
    if lowest is None:
        if not listed and numbers and len(numbers) == len(scores):
            _require_classes(table, column, kept, numbers)
        if {*names.ENTAILMENT} <= {*table.keys} and "2" in scores and not listed:
            grid.decisions.append("the last class is positive; if 0 is entailment, --classes 2,1,0")
        return kept
    if lowest > 1 and {*numbers} == {0, 1}:
        raise UserError(f"{grid.file} has the labels 0 and 1, so it needs no --positive-from.")
    grid.decisions.append(f"scores from {lowest:g} are positive")
    positive = {label for label, score in scores.items() if score is not None and score >= lowest}
    return [r._replace(label=str(int(labels.plain(r.label or "") in positive))) for r in kept]


def _undecided(table: Table, counts: Counter[str]) -> set[str]:
    """Finds the `-` or `-1` that entailment sets write where their annotators did not agree."""
    marks, others = counts.keys() & {"-", "-1"}, counts.keys() - {"-", "-1", ""}
    if labels.tell_of_entailment(others):
        return marks
    headed = {*names.ENTAILMENT} <= {*table.keys}
    if not others <= {"0", "1", "2"} or not (headed or len(others) == 3):
        return set()
    # -1 may also be the lowest class, which is seldom so rare.
    rare = all(2 * counts["-1"] <= counts[label] for label in others) and others != {"1"}
    return marks if rare or (headed and "2" in others) else marks - {"-1"}


def _bad_labels(table: Table, counts: Counter[str], listed: set[str]) -> dict[str, str]:
    """Says what is wrong with each label that cannot be used."""
    layout = table.layout
    said = {k: n for k, n in counts.items() if k and k not in labels.MISSING_AMONG_CODES}
    coded = sum(n for k, n in said.items() if labels.is_code(k)) > 0.9 * sum(said.values())
    missing = labels.MISSING if table.asking or layout.skip_bad_rows else set()
    missing = (labels.MISSING_AMONG_CODES if coded else missing) - listed
    bad = {}
    for label in counts:
        if not label or (label in missing and not (label == "-" and "+" in counts)):
            bad[label] = "names no class"
        elif layout.positive_from is not None:
            if labels.as_number(label) is None:
                bad[label] = "is no score"
        elif listed and label not in listed and layout.skip_bad_rows:
            bad[label] = "is not among --classes"
        elif coded and not listed and not labels.is_code(label):
            bad[label] = "is unlike the others, and not among --classes"
    return bad


def _require_classes(
    table: Table, column: Column, records: list[Record], scores: list[float]
) -> None:
    """Stops at scores. Whole numbers are classes, unless they are many or are called scores."""
    written = {record.label for record in records}
    broken = {text for text in written if not (labels.as_number(text or "") or 0.0).is_integer()}
    fractions = (record for record in records if record.label in broken)
    called = column.key in names.SCORES and not {*scores} <= {-1, 0, 1}
    called = table.asking and (called or (table.is_guess(column) and column.is_score))
    first = next(fractions, None)
    if first is None and not called and len(scores) <= labels.MOST_CLASSES:
        return
    kept = ", --classes to keep each grade as a class" if first is None and called else ""
    first = first or records[0]
    raise table.grid.fault(
        first.line,
        f"the label {first.label!r} is a score: {column.title} runs from {min(scores):g} to "
        f"{max(scores):g}. Pass `--positive-from SCORE` with the lowest that is a match{kept}, or "
        "`--label none`",
    )
