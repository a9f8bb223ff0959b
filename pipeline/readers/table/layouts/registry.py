"""Every layout. A module has `NAMES`, those of its columns, and `read(table) -> Reading | None`."""

from types import ModuleType

from pipeline.core.errors import UserError
from pipeline.readers.table.layouts import (
    beir,
    intents,
    joined,
    knowledge_base,
    pairs,
    squad,
    triplets,
)
from pipeline.readers.table.reading import Reading
from pipeline.readers.table.table import Table

LAYOUTS: dict[str, ModuleType] = {
    module.__name__.rpartition(".")[2]: module
    for module in (beir, squad, triplets, knowledge_base, intents, joined, pairs)
}
"""In the order in which they are tried."""
NAMES: set[str] = {name for module in LAYOUTS.values() for name in module.NAMES}


def find_layout(table: Table) -> tuple[str, Reading]:
    shape = table.layout.shape
    if shape is not None and shape not in LAYOUTS:
        raise UserError(f"There is no shape {shape!r}. Choose from {', '.join(LAYOUTS)}.")
    if shape is None and table.layout.left and table.layout.right:
        shape = "pairs"
    for name in [shape] if shape else LAYOUTS:
        if reading := LAYOUTS[name].read(table):
            return name, reading
    raise UserError(f"{table.grid.file} lacks the columns of {shape}. It has {table.listing()}.")
