"""Every importer. A module has `read(export) -> Imported | None`."""

from itertools import count

from pipeline.core.errors import UserError
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.importers import dialogflow, luis, qna_maker, rasa
from pipeline.readers.table.importers.export import Export, Record


def import_export(grid: Grid, export: Export) -> list[tuple[int, Record]] | None:
    """Reads an export by its product's rules, and tells `grid` how. None if no product made it.

    Each record comes with its line, or else with its number.
    """
    readings = (product.read(export) for product in (dialogflow, rasa, qna_maker, luis))
    if (imported := next(filter(None, readings), None)) is None:
        return None
    left_out = [f"{what}, passed over: {n:,}" for what, n in (+imported.left_out).items()]
    if not imported.records:
        raise UserError(
            f"{grid.file} is from {imported.product}, and has no intent with a fixed answer: "
            f"{'; '.join(left_out)}."
        )
    grid.unit = "line" if imported.lines else "record"
    grid.notes += [f"exported by {imported.product}", *left_out]
    grid.warnings += imported.warnings
    return list(zip(imported.lines or count(1), imported.records, strict=False))
