"""This turns the labels of sheets into numbered classes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.core.errors import UserError
from pipeline.readers.corpus import BY_RETRIEVAL, RIGHT_OR_NOT, SAME_OR_NOT
from pipeline.readers.table import labels
from pipeline.readers.table.reading import Sheet


@dataclass(frozen=True)
class Classes:
    names: list[str] | None
    """This is None for yes and no."""
    ordered: bool
    """Their order is known, and not merely alphabetical."""
    number: dict[str, int]
    """This gives the class of each label as it is written."""


def find_classes(sheets: Sequence[Sheet], given: Sequence[str] | None) -> Classes:
    """Finds the classes of all of a dataset's files. `given` lists them in order."""
    counts = Counter(r.label for sheet in sheets for r in sheet.records if r.label is not None)
    written = list(dict.fromkeys(map(labels.plain, counts)))

    def refuse(label: str, cause: str) -> UserError:
        sheet, line = next((s, r.line) for s in sheets for r in s.records if r.label == label)
        return sheet.grid.fault(line, f"the label {label[:40]!r} {cause}")

    def classes(names: Sequence[str], ordered: bool) -> Classes:
        order, shown = list(map(labels.plain, names)), list(map(labels.printable, names))
        for label in counts:
            if labels.plain(label) not in order:
                raise refuse(label, f"is not among --classes ({', '.join(shown)})")
        return Classes(shown, ordered, {w: order.index(labels.plain(w)) for w in counts})

    if given:
        if len(set(map(labels.plain, given))) < len(given):
            raise UserError("--classes lists a class twice.")
        return classes(given, ordered=True)
    if labels.are_yes_and_no(written):
        return Classes(None, True, {label: labels.yes_or_no(label) or 0 for label in counts})
    for label in counts:
        if re.fullmatch(r"-?[0-9]*[.,][0-9]+", labels.plain(label)):
            raise refuse(label, "is a score. Pass `--positive-from SCORE` to make two classes")
    order = labels.natural_order(written)
    codes = [w for w in counts if labels.yes_or_no(w) is not None or labels.plain(w).isdigit()]
    if order is None and codes and (others := [w for w in counts if w not in codes]):
        raise refuse(
            min(others, key=counts.__getitem__),
            f"is unlike {codes[0]!r}. Correct it, or list them all with --classes",
        )
    if len(written) > labels.MOST_CLASSES:
        raise UserError(
            f"{sheets[0].grid.file} has {len(written):,} different labels, and the limit is "
            f"{labels.MOST_CLASSES}. Name the right column with --label."
        )
    spelt = {labels.plain(label): label for label in sorted(counts, key=counts.__getitem__)}
    if order and labels.tell_of_entailment(written):  # some sets shout these, and others do not
        spelt = {name: name for name in written}
    names = [
        name if name.lstrip("-").isdigit() else spelt[name] for name in order or sorted(written)
    ]
    return classes(names, ordered=order is not None)


def class_numbers(
    sheet: Sheet, names: Sequence[str], given: Sequence[str] | None = None
) -> list[int]:
    """Gives each record's class among `names`, which a model or a dataset has.

    `given` lists the sheet's own labels in the same order, where it calls the classes otherwise.
    """
    known = ", ".join(map(labels.printable, names))
    if not sheet.labelled:
        raise UserError(f"{sheet.grid.file} has no labels ({known}). Name them with --label.")
    if given and len(given) != len(names):
        raise UserError(f"--classes must list {len(names)} labels, one for each of {known}.")
    number = {labels.plain(name): n for n, name in enumerate(given or names)}
    written = list({labels.plain(record.label or "") for record in sheet.records})
    is_natural = labels.natural_order([*number]) == [*number]
    ordered = is_natural or [*names] in (SAME_OR_NOT, RIGHT_OR_NOT)
    if not given and len(names) == 2 and not {*written} <= number.keys():
        # Two classes may go by other names, so long as it is plain which is the positive one.
        if labels.are_yes_and_no(written) and (ordered or labels.are_yes_and_no([*number])):
            number = {label: labels.yes_or_no(label) or 0 for label in written}
        elif ordered and len(written) == 2 and number.keys().isdisjoint(written):
            worded = not any(map(labels.is_code, written))
            order = labels.natural_order(written) if worded else None
            number = {label: n for n, label in enumerate(order)} if order else number
    elif not given and [*names] == BY_RETRIEVAL:
        # These have numbers of our own. Others' numbers differ: entailment is 0 in some sets.
        number |= {str(n): n for n in range(len(names))}
    for record in sheet.records:
        if labels.plain(record.label or "") not in number:
            culprit = next(
                (r for r in sheet.records if not _fits(r.label or "", number, len(names))), record
            )
            raise sheet.grid.fault(
                culprit.line,
                f"the label {(culprit.label or '')[:40]!r} is none of the classes {known}. "
                "Correct it, or list the file's own labels in that order with --classes",
            )
    return [number[labels.plain(record.label or "")] for record in sheet.records]


def _fits(label: str, number: dict[str, int], classes: int) -> bool:
    return labels.plain(label) in number or (classes == 2 and labels.yes_or_no(label) is not None)
