"""This reads files that make one FAQ together: a chatbot's export, or pages of documentation."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from pipeline.core.errors import UserError
from pipeline.readers.table.formats.html import read_html
from pipeline.readers.table.formats.nested import find_records
from pipeline.readers.table.formats.pages import entries_of
from pipeline.readers.table.formats.parts import split_of
from pipeline.readers.table.formats.structured import parse_json
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.importers.export import Export
from pipeline.readers.table.importers.registry import import_export

YAML, HTML, MARKDOWN = (".yml", ".yaml"), (".html", ".htm"), (".md", ".markdown", ".mdx")
PAGES = (*MARKDOWN, *HTML, ".qna", ".lu")
_DATA = re.compile(r"\.([ct]sv|txt|jsonl?|ndjson|parquet|xls[xm]|ya?ml)(\.\w{2,3})?$", re.I)
_OF_A_SITE = re.compile(
    r"(^|/)(_|(assets|static|downloads|node_modules)/"
    r"|(mkdocs|package|package-lock|tsconfig|robots|requirements|toc|search_index|manifest)\.)"
)
_NO_ARTICLE = re.compile(
    r"(^|/)((_drafts|_includes|_layouts|_partials|_static|node_modules)/|(404|genindex)\.\w+$)"
)
_INDEX = ("index", "_index")

Entries = list[tuple[int, dict[str, Any]]]


def read_bundle(grid: Grid, export: Export) -> list[dict[str, Any]] | None:
    """Reads the files of a folder or an archive together, unless they are separate tables."""
    tables = [name for name in export.files if _DATA.search(name) and not _OF_A_SITE.search(name)]
    pages = export.ending_in(*PAGES)
    if not pages and len(tables) < 2:
        return None
    settings = [name for name in tables if name.lower().endswith((*YAML, ".txt"))]
    if tables != settings or len(pages) <= 2 * len(tables):
        # Beside a table, pages are its documentation, and a stray .lu file is one more to choose.
        files = [name for name in export.files if not name.lower().endswith((".lu", ".qna"))]
        export, pages = replace(export, files=files), []
    if (imported := import_export(grid, export)) is not None:
        beside = export.ending_in(".qna") and export.ending_in(*MARKDOWN, *HTML)
        return [*(record for _, record in imported), *(_articles(grid, export) if beside else ())]
    grid.members.clear()
    if pages:
        return [*_articles(grid, export)]
    if len(tables) > 1 and tables == export.ending_in(*YAML) and not any(map(split_of, tables)):
        return [r for name in tables for r in find_records(name, export.parsed(name))] or None
    return None


def read_page(grid: Grid, export: Export, file: str, name: str | None = None) -> Entries:
    """Gives a page's entries, each with its line or its number. See `entries_of` for `name`."""
    if file.lower().endswith(HTML):
        grid.unit = "record"
        page, scripts = read_html(export.text(file))
        if listed := find_records(file, [parse_json(Grid(file), script) for script in scripts]):
            return [*enumerate((page.fields | record for record in listed), 1)]
        return [*enumerate((entry for _, entry in entries_of(page, name, grid.passed_over)), 1)]
    from pipeline.readers.table.formats.markdown import read_markdown

    return [*entries_of(read_markdown(file, export.text(file)), name, grid.passed_over)]


def _articles(grid: Grid, export: Export) -> Iterator[dict[str, Any]]:
    empty, pages = 0, export.ending_in(*MARKDOWN, *HTML)
    for file in pages:
        path = PurePath(file)
        name = path.parent.name if path.stem in _INDEX and path.parent.name else path.stem
        entries = [] if _NO_ARTICLE.search(file) else read_page(grid, export, file, name)
        empty += not entries
        yield from (entry | {"page": file} for _, entry in entries)
    if empty == len(pages):
        raise UserError(f"No page of {grid.file} has any text below a heading.")
    grid.passed_over["pages that are no articles"] = empty
