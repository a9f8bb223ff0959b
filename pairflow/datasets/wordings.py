"""A batch of rows for a FAQ: new wordings, new entries, corrected answers, and real questions."""

from collections import defaultdict
from pathlib import Path

from pairflow.datasets.batches import Outcome
from pairflow.datasets.faq import OpenFaq
from pipeline.core.errors import UserError
from pipeline.readers.corpus import Fields, place_in, values_of
from pipeline.readers.ids import alike, digest
from pipeline.readers.spelling import wording
from pipeline.readers.table.asked import Line, asked_files, read_lines
from pipeline.readers.table.column import read_column
from pipeline.readers.table.entries.rows import Row, Wording, find_ids, sheet_rows
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Sheet


class Sifting:
    """Takes each row of a sheet into the FAQ, unless it repeats or contradicts what is there."""

    def __init__(self, faq: OpenFaq, sheet: Sheet, layout: Layout, outcome: Outcome) -> None:
        self.faq, self.sheet, self.outcome = faq, sheet, outcome
        self._has_ids = bool(faq.catalogue.record.id_column or layout.id)
        self._asked: dict[str, dict[str, Row]] = defaultdict(dict)
        for own, row in faq.catalogue.placed:
            self._asked[wording(row.question or "")].setdefault(own, row)
        self._retired = {
            text: note.id
            for note in faq.notes.values()
            if note.retired
            for text in (*note.texts, *note.former, digest(note.answer or ""))
        }
        rows = list(sheet_rows(sheet, "", "", find_ids(sheet, layout.id is not None)))
        corrected = {row.line for row in rows if self._corrects(row)}
        for row in rows:
            self._take(row, row.line in corrected)
        outcome.new = len(faq.wordings)

    def _corrects(self, row: Row) -> bool:
        """A new text corrects an entry if two of these agree: id, question and likeness."""
        faq, had = self.faq, self._asked.get(wording(row.question or ""), {})
        if (
            not row.answer
            or faq.finder.exactly(row.id, row.answer)
            or self.sheet.shape == "intents"
        ):
            return False
        if row.id and row.id not in faq.finder.ids and self._has_ids:
            return False
        kin = [own for own in had if not _differ(faq.entries[own].fields, row.fields)]
        own = faq.finder.ids.get(row.id) or (kin[0] if len(kin) == 1 else None)
        if own is None or any(one["id"] == own for one in self.outcome.corrected):
            return False
        before = faq.entries[own].text
        if (row.id in faq.finder.ids) + (own in had) + alike(before, row.answer) < 2:
            return False
        faq.edit(own, row.answer, self._origin(row))
        faq.finder.add(own, row.answer)
        self.outcome.corrected.append({"id": own, "before": before, "answer": row.answer})
        return True

    def _take(self, row: Row, corrected: bool) -> None:
        faq, question = self.faq, row.question or ""
        had, found = self._asked[wording(question)], faq.finder.exactly(row.id, row.answer)
        if (row.id and not (row.answer or found)) or (
            row.id in faq.notes and not faq.catalogue.leads_to(row.id) and self._has_ids
        ):
            _require_entry(faq, self.sheet, row)
        fresh_id = bool(self._has_ids and row.id and row.id not in faq.notes)
        found = [] if fresh_id else found
        if not had.keys().isdisjoint(found):
            self.outcome.repeated += not corrected
            return None
        old = [own for own in had if own in faq.entries]
        apart = fresh_id or all(_differ(faq.entries[own].fields, row.fields) for own in old)
        # A batch may give a new question several right answers, though not several intents.
        if had and (not apart or (self.sheet.shape == "intents" and not old)):
            return self._contradict(row, *next(iter(had.items())))
        if not found and not fresh_id:
            taken = row.id if self._has_ids and row.id in faq.notes else None
            if rival := taken or self._retired.get(digest(row.answer)):
                return self._contradict(row, rival, None)
        given = row.id if row.id not in faq.notes else ""
        own = (
            found[0]
            if found
            else faq.create(row.answer, question, given, row.fields, self._origin(row))
        )
        faq.wordings.append(
            Wording(left=question, id=own, source=self._origin(row), also=bool(old))
        )
        had[own] = row
        return None

    def _contradict(self, row: Row, own: str, earlier: Row | None) -> None:
        file, line = (
            place_in(earlier.origin, earlier.file, earlier.line) if earlier else (None, None)
        )
        said = row.answer or row.id
        theirs = {
            "id": own,
            "file": file,
            "line": line,
            "label": self.faq.catalogue.text_of(own) or "",
        }
        ours = {"line": row.line, "left": row.question, "right": said, "label": said}
        self.outcome.contradicting.append(ours | {"earlier": theirs})

    def _origin(self, row: Row) -> str:
        return f"{self.sheet.grid.file}, {self.sheet.grid.unit} {row.line}"


def real_questions(faq: OpenFaq, sheet: Sheet) -> list[Line]:
    """Gives every row, repeats too; but none if this very file was appended before."""
    rows: list[tuple[int, str, str | None]] = [(r.line, r.left, None) for r in sheet.unanswerable]
    for row in sheet_rows(sheet, "", "", sheet.id_column):
        if not (found := faq.finder.roughly(row.id, row.answer)):
            what = f"answer {row.answer[:60]!r}" if row.answer else f"entry {row.id[:60]!r}"
            raise sheet.grid.fault(
                row.line,
                f"the FAQ has no {what}. If that marks a question with no answer, pass it as "
                "--out-of-scope; else append the answer first",
            )
        kin = (own for own in found if not _differ(faq.entries[own].fields, row.fields))
        rows.append((row.line, row.question or "", next(kin, found[0])))
    rows.sort(key=lambda row: row[0])
    batches = ([one.left for _, one in read_lines(path, Line)] for path in asked_files(faq.folder))
    if [left for _, left, _ in rows] in batches:
        return []
    origin = f"{sheet.grid.file}, {sheet.grid.unit}"
    return [Line(left=q, id=own, kind="traffic", source=f"{origin} {n}") for n, q, own in rows]


def unanswerable(
    faq: OpenFaq, sheet: Sheet | None, file: Path | None, layout: Layout, split: str
) -> list[Line]:
    """Gives the new examples among a sheet's marked rows and in a file of one column."""
    rows = (
        [(r.left, f"{sheet.grid.file}, line {r.line}") for r in sheet.unanswerable] if sheet else []
    )
    if file:
        cells = read_column(file, Layout(encoding=layout.encoding) if sheet else layout)
        rows += [(text, f"{file.name}, line {n}") for n, text in cells]
    files, found = faq.source.files, []
    seen = {wording(row.text) for row in files.asked}
    seen |= {wording(row.left) for one in files.sheets.values() for row in one.unanswerable}
    for text, source in rows:
        if wording(text) not in seen:
            seen.add(wording(text))
            found.append(Line(left=text, kind="test" if split == "test" else "dev", source=source))
    return found


def _require_entry(faq: OpenFaq, sheet: Sheet, row: Row) -> None:
    try:
        faq.served(row.id)
    except UserError as error:
        raise sheet.grid.fault(row.line, str(error).rstrip(".")) from None


def _differ(ours: Fields, theirs: Fields) -> bool:
    """Says whether two rows are for different products, say."""
    return any(
        {*values_of(ours[name])}.isdisjoint(values_of(theirs[name]))
        for name in ours.keys() & theirs.keys()
    )
