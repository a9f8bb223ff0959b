"""Label cells that name no class: those that mark a row as unlabelled, and graded scores."""

from collections import Counter

from pipeline.core.errors import UserError
from pipeline.readers.table import labels, names
from pipeline.readers.table.detection.columns import is_guess
from pipeline.readers.table.reading import Record
from pipeline.readers.table.table import Table


def labelled_records(table: Table, column: int, records: list[Record]) -> list[Record]:
    """Less those with no label. With --positive-from, each score has become 1 or 0."""
    grid, lowest = table.grid, table.layout.positive_from
    counts = Counter(labels.plain(record.label or "") for record in records)
    listed = set(map(labels.plain, table.layout.classes or ()))
    undecided = set() if lowest is not None else _undecided(table, counts) - listed
    for mark in sorted(undecided):
        grid.notes.append(
            f"rows marked {mark!r} as unlabelled, passed over: {counts.pop(mark):,} (--classes)"
        )
    bad = _bad(table, counts, listed)
    kept = []
    for record in records:
        if (label := labels.plain(record.label or "")) in bad:
            cause = f"the label {(record.label or '')[:40]!r} {bad[label]}. Mend it"
            grid.bad_rows.append((record.line, cause if label else "it has no label. Fill it in"))
        elif label not in undecided:
            kept.append(record)
    scores = {label: labels.as_number(label) for label in counts.keys() - bad.keys()}
    numbers = [number for number in scores.values() if number is not None]
    if lowest is None:
        if not listed and numbers and len(numbers) == len(scores):
            _require_classes(table, column, kept, numbers)
        return kept
    if lowest > 1 and {*numbers} == {0, 1}:
        raise UserError(f"{grid.file} has the labels 0 and 1, so it needs no --positive-from.")
    grid.notes.append(f"scores from {lowest:g} are positive")
    positive = {label for label, score in scores.items() if score is not None and score >= lowest}
    return [r._replace(label=str(int(labels.plain(r.label or "") in positive))) for r in kept]


def _undecided(table: Table, counts: Counter[str]) -> set[str]:
    """Entailment sets write `-` or `-1` where their annotators did not agree."""
    marks, others = counts.keys() & {"-", "-1"}, counts.keys() - {"-", "-1", ""}
    if labels.tell_of_entailment(others):
        return marks
    headed = {*names.ENTAILMENT} <= {*table.keys}
    if not others <= {"0", "1", "2"} or not (headed or len(others) == 3):
        return set()
    # -1 may also be the lowest class, which is seldom so rare.
    rare = all(2 * counts["-1"] <= counts[label] for label in others) and others != {"1"}
    return marks if rare or (headed and "2" in others) else marks - {"-1"}


def _bad(table: Table, counts: Counter[str], listed: set[str]) -> dict[str, str]:
    """What is wrong, by label."""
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


def _require_classes(table: Table, column: int, records: list[Record], found: list[float]) -> None:
    """Whole numbers are classes, unless they are many or their column is called a score."""
    fractions = (r for r in records if not (labels.as_number(r.label or "") or 0.0).is_integer())
    called = table.keys[column] in names.SCORES and not {*found} <= {-1, 0, 1}
    called = table.asking and (called or (is_guess(table, column) and table.is_score(column)))
    first = next(fractions, None)
    if first is None and not called and len(found) <= labels.MOST_CLASSES:
        return
    kept = ", --classes to keep each grade as a class" if first is None and called else ""
    first = first or records[0]
    raise table.grid.fault(
        first.line,
        f"the label {first.label!r} is a score: {table.title(column)} runs from {min(found):g} to "
        f"{max(found):g}. Pass `--positive-from SCORE` with the lowest that is a match{kept}, or "
        "`--label none`",
    )
