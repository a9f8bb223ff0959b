"""How a file is read, for a person to check."""

from collections import Counter
from typing import Any

from pipeline.readers.table.classes import find_classes
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Sheet

_SHOWN = 5


def listed(sheet: Sheet, layout: Layout) -> list[dict[str, Any]]:
    labels = _labels(sheet, layout)
    return [{"left": r.left, "right": r.right, "label": labels.get(r.label)} for r in sheet.records]


def summary(sheet: Sheet, layout: Layout) -> str:
    rows, lines = listed(sheet, layout), [*sheet.grid.notes]
    lines += (f"warning: {warning}" for warning in sheet.grid.warnings)
    if sheet.labelled:
        counts, order = Counter(row["label"] for row in rows), _labels(sheet, layout).values()
        each = (f"{name!r} × {counts[name]:,}" for name in dict.fromkeys(order))
        lines.append(f"labels, in order: {', '.join(each)}")
    else:
        questions, answers = (len({row[side] for row in rows}) for side in ("left", "right"))
        kind = "intents" if sheet.shape == "intents" else "answers"
        lines.append(f"no labels; as a FAQ, {questions:,} questions and {answers:,} {kind}")
    first = (
        f"{record.line}: {record.left[:60]!r} | {record.right[:60]!r} | {row['label']!r}"
        for record, row in zip(sheet.records[:_SHOWN], rows, strict=False)
    )
    return "\n".join(["\n  ".join([f"{sheet.grid.file}: {len(rows):,} rows", *lines]), *first])


def _labels(sheet: Sheet, layout: Layout) -> dict[str | None, int | str]:
    """Maps each label as it is written to its class's number or name, in the classes' order."""
    if not sheet.labelled:
        return {}
    classes, shown = find_classes([sheet], layout.classes), dict[str | None, int | str]()
    for label, number in sorted(classes.number.items(), key=lambda item: item[1]):
        name = classes.names[number] if classes.names else str(number)
        shown[label] = int(name) if name.removeprefix("-").isdecimal() else name
    return shown
