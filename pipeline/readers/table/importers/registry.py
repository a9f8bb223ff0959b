"""This tries every importer. Each is a module with `read(export) -> Imported | None`."""

from itertools import count

from pipeline.core.errors import UserError
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.importers import dialogflow, luis, qna_maker, rasa
from pipeline.readers.table.importers.export import Export, Object


def import_export(grid: Grid, export: Export) -> list[tuple[int, Object]] | None:
    """Reads an export by its product's rules, and gives None if no product made it.

    Each record comes with its line, or else with its number.
    """
    readings = (product.read(export) for product in (dialogflow, rasa, qna_maker, luis))
    if (imported := next(filter(None, readings), None)) is None:
        return None
    grid.passed_over.update(imported.left_out)
    if not imported.records:
        raise UserError(
            f"{grid.file} is from {imported.product}, and has no intent with a fixed answer: "
            f"{'; '.join(grid.omissions)}."
        )
    grid.unit = "line" if imported.lines else "record"
    grid.decisions.append(f"exported by {imported.product}")
    grid.warnings += imported.warnings
    return list(zip(imported.lines or count(1), imported.records, strict=False))
