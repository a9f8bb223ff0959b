"""This reads JSON, JSON Lines and Parquet, whose columns have names of their own."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import require_shape, require_size
from pipeline.readers.table.formats.nested import find_records, flat
from pipeline.readers.table.formats.parts import choose_part, split_of
from pipeline.readers.table.grid import BadRowError, Grid, GridRow, as_cell
from pipeline.readers.table.importers.export import Export
from pipeline.readers.table.importers.registry import import_export
from pipeline.readers.table.params import Layout

_GAP = re.compile(r"\s*")
_JSON_LINES = re.compile(r"^[{[].*[]}]\s*\n[{[]", re.M)


def read_json_text(grid: Grid, text: str, layout: Layout, split: str | None) -> Grid:
    """Reads JSON or JSON Lines, told by content, since many a .json file holds lines."""
    values = list(_values(grid, text, bool(layout.skip_bad_rows)))
    if len(values) == 1 and (records := records_of(grid, values[0][1], layout, split)) is not None:
        grid.unit, values = "record", list(enumerate(records, 1))
    grid.decisions.append("JSON" if grid.unit == "record" else "JSON Lines")
    return fill_records(grid, values, layout)


def parse_json(grid: Grid, text: str) -> Any:
    return next((value for _, value in _values(grid, text, skip=False)), None)


def records_of(grid: Grid, whole: Any, layout: Layout, split: str | None) -> list[Any] | None:
    """Finds a document's records, and gives None if it is itself one record."""
    name = grid.file if grid.file.endswith(".json") else f"{grid.file}.json"
    export = Export(grid.file, [name], str, lambda _: whole)
    if not layout.sheet and (imported := import_export(grid, export)) is not None:
        return [record for _, record in imported]
    parts = [n for n, part in whole.items() if _is_table(part)] if isinstance(whole, dict) else []
    if len(parts) > 1 and (any(map(split_of, parts)) or layout.sheet):
        chosen = choose_part(grid, parts, layout.sheet, split)
        beside = [n for n in parts if n.startswith("oos_") and split_of(n) == split_of(chosen)]
        outside = (row for n in beside if n != chosen for row in whole[n])
        marked = [[row[0], "oos"] if isinstance(row, list) and row else row for row in outside]
        return [*(_records(whole[chosen]) or ()), *marked]
    plain = _records(whole)
    if plain and isinstance(plain[0], list) and not isinstance(whole, dict):
        return plain
    by_columns = isinstance(whole, dict) and "columns" in whole
    nested = [] if by_columns else find_records(grid.file, whole)
    if nested and len(nested) >= len(plain or ()):
        return nested
    if len(parts) > 1 and all(isinstance(part, list | dict) for part in whole.values()):
        return _records(whole[choose_part(grid, parts, None, split)])
    return plain


def fill_records(grid: Grid, values: list[tuple[int, Any]], layout: Layout) -> Grid:
    """Fills a grid from objects or lists, each with its line or its number."""
    kind = list if isinstance(values[0][1] if values else {}, list) else dict
    error = BadRowError("expected an object with two texts, and perhaps a label")
    grid.bad_rows += [(line, error) for line, value in values if not isinstance(value, kind)]
    values = [(line, value) for line, value in values if isinstance(value, kind)]
    if grid.bad_rows and not (values and layout.skip_bad_rows):
        raise grid.fault(*grid.bad_rows[0])
    if kind is list:
        return grid.fill(GridRow(line, list(map(as_cell, value))) for line, value in values)
    values = [(line, flat(value)) for line, value in values]
    names = grid.names = list(dict.fromkeys(key for _, value in values for key in value))
    return grid.fill(
        GridRow(line, [as_cell(value.get(n)) for n in names]) for line, value in values
    )


def _values(grid: Grid, text: str, skip: bool) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)  # 1.50 stays as it is written
    line, counted, end = 1, 0, 0
    while (gap := _GAP.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            by_lines = bool(_JSON_LINES.search(text, 0, 10**6))
            if not (skip and by_lines):
                fix = ". Correct it, or pass --skip-bad-rows" if by_lines else ""
                place = line if by_lines else error.lineno
                raise grid.fault(place, f"malformed JSON ({error.msg}){fix}") from None
            grid.bad_rows.append((line, BadRowError("malformed JSON")))
            end = text.find("\n", start) + 1 or len(text)
            continue
        except RecursionError:
            raise grid.fault(line, "the JSON is nested too deeply") from None
        yield line, value


def _is_table(part: Any) -> bool:
    return isinstance(part, list) and bool(_records(part))


def _records(document: Any) -> list[Any] | None:
    """Gives the rows of a document that is laid out as a table, or else None."""
    if isinstance(document, list):
        return document if all(isinstance(item, list | dict) for item in document) else None
    if not isinstance(document, dict) or not document:
        return None
    parts = list(document.values())
    if {"columns", "data"} <= document.keys() and all(isinstance(part, list) for part in parts):
        return [document["columns"], *document["data"]]
    tables = [part for part in parts if _is_table(part)]
    if len(tables) == 1:  # {"data": [...]}
        return list(tables[0])
    # Column by column, as lists or, from pandas, by row number.
    if all(isinstance(part, dict) and all(map(str.isdigit, part)) for part in parts):
        numbers = dict.fromkeys(number for part in parts for number in part)
        return [{name: part.get(number) for name, part in document.items()} for number in numbers]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def read_parquet(grid: Grid, path: Path | IO[bytes]) -> Grid:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ModuleNotFoundError:  # a FAQ's export does without it
        raise UserError(f"To read {grid.file}, run `pip install pyarrow`.") from None

    grid.unit = "row"
    grid.decisions.append("Parquet")
    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            require_shape(grid.file, file.metadata.num_rows, len(file.schema_arrow))
            require_size(grid.file, sum(group.total_byte_size for group in groups), "unpacks to")
            grid.names = file.schema_arrow.names
            rows = (
                row
                for batch in file.iter_batches(256)
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
            )
            return grid.fill(GridRow(n, list(map(as_cell, row))) for n, row in enumerate(rows, 1))
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError):
        raise UserError(f"{grid.file} is not a whole Parquet file. Export it again.") from None
