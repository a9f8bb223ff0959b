"""Turns a file of real or of unanswerable questions into a batch beside a FAQ."""

from pathlib import Path

from pipeline.readers.corpus import Corpus
from pipeline.readers.spelling import folded, wording
from pipeline.readers.table.asked import Line, asked_files, read_lines
from pipeline.readers.table.column import read_column
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Sheet


def real_questions(sheet: Sheet, corpus: Corpus, folder: Path) -> list[Line]:
    """Gives every row, repeats too; but none if this very file was appended before."""
    known = {
        folded(text)
        for text in (*(p.right for p in corpus.pairs), *(a.text for a in corpus.unpaired))
    }
    for row in (row for row in sheet.records if folded(row.right) not in known):
        raise sheet.grid.fault(
            row.line,
            f"the FAQ has no answer {row.right[:60]!r}. If that marks a question with no answer, "
            "pass it as --out-of-scope; else append the answer first",
        )
    rows = [(r.line, r.left, r.right) for r in sheet.records]
    rows = sorted([*rows, *((r.line, r.left, "") for r in sheet.unanswerable)])
    batches = ([one.left for _, one in read_lines(path)] for path in asked_files(folder))
    if [left for _, left, _ in rows] in batches:
        return []
    origin = f"{sheet.grid.file}, {sheet.grid.unit}"
    return [
        Line(left=q, right=a or None, kind="traffic", source=f"{origin} {n}") for n, q, a in rows
    ]


def unanswerable(
    sheet: Sheet | None, file: Path | None, layout: Layout, corpus: Corpus, split: str
) -> list[Line]:
    """Gives the new examples among a sheet's marked rows and in a file of one column."""
    rows = (
        [(r.left, f"{sheet.grid.file}, line {r.line}") for r in sheet.unanswerable] if sheet else []
    )
    rows += (
        [(text, f"{file.name}, line {n}") for n, text in read_column(file, layout)] if file else []
    )
    seen, found = {wording(row.text) for row in corpus.asked}, []
    for text, source in rows:
        if wording(text) not in seen:
            seen.add(wording(text))
            found.append(Line(left=text, kind="test" if split == "test" else "dev", source=source))
    return found


def next_file(folder: Path, name: str) -> Path:
    number = 1 + max((int(path.stem.rpartition("-")[2]) for path in asked_files(folder)), default=0)
    return folder / f"{name}-{number:04}.jsonl"
