"""This leaves out the rows of a FAQ that its own columns mark as drafts, restricted, or expired."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

from pipeline.core.errors import UserError
from pipeline.readers.corpus import Fields, values_of
from pipeline.readers.table import names
from pipeline.readers.table.grid import BadRowError, Nested
from pipeline.readers.table.labels import yes_or_no
from pipeline.readers.table.reading import Reading, Record, RowReader
from pipeline.readers.table.table import Column, Table


def _any_of(words: str, before: str = "") -> re.Pattern[str]:
    return re.compile(f"{before}({'|'.join(map(names.key, words.split()))})")


_WITHIN = "(meta|metadata|fields|attributes|section)?"
_STATUS = _any_of(
    "status state visibility statut état estado stato статус 状态 狀態 发布状态 ステータス 상태",
    _WITHIN + "(publish|publishing|publication|workflow|article|content|faq|approval|review)?",
)
_LIVE = _any_of("""
    published publish live active online public approved final current enabled visible released
    valid everyone all ok done complete completed ready reviewed verified external
    veröffentlicht aktiv freigegeben publié actif publicado activo pubblicato gepubliceerd
    опубликовано 已发布 发布 已發布 启用 已启用 上线 已上线 有效 正常 生效 公开 公開 公開中 게시
""")
_NOT_LIVE = _any_of("""
    draft drafts archived archive expired unpublished not_published retired obsolete deprecated
    outdated deleted trash hidden internal internal_only private restricted confidential agents
    staff inactive disabled offline review in_review under_review needs_review pending_review wip
    entwurf archiviert abgelaufen brouillon archivé expiré borrador archivado caducado bozza
    archiviato rascunho arquivado concept черновик архив 草稿 已归档 归档 已过期 过期 停用 已停用
    禁用 下线 已下线 未发布 待审核 失效 内部 下書き 非公開 アーカイブ 초안
""")
_SHOWS = _any_of(
    "published publish enabled active live visible public approved visible_in_pkb "
    "启用 发布 有效 公开",
    _WITHIN + "(is|是否)?",
)
_HIDES = _any_of(
    "draft archived expired hidden internal internal_only private restricted confidential deleted "
    "retired obsolete deprecated disabled inactive unpublished unlisted context_only 草稿 停用",
    _WITHIN + "(is|是否)?",
)
_SEGMENT = _any_of("user_segment_id user_segment_ids", _WITHIN)
"""Zendesk shows an article with one of these only to that segment's users."""
_EXPIRY = re.compile(
    _WITHIN + "((expires|expiry|expiration|expire|expired|unpublish)(date|at|on)?|enddate"
    "|valid(until|till|to|through)|gültigbis|ablaufdatum|有效期至?|(失效|过期|到期|截止)(日期|时间)|有効期限)"
)
_YEAR = re.compile(r"\b(19|20)\d\d\b")
_ALL = "all"
_FRESHDESK = {"1": "draft", "2": "published"}
_TICKS = ("x", "✓", "✔", "✅", "ja", "oui", "sí", "si", "wahr", "vrai")
_CROSSES = ("nein", "non", "nee", "falsch", "faux")

Rule = Callable[[str], bool]
"""A rule says of a column's cell whether its row is withheld."""


def tells_of_publication(name: str) -> bool:
    key = names.key(name)
    return any(kind.fullmatch(key) for kind in (_STATUS, _SHOWS, _HIDES, _SEGMENT, _EXPIRY))


def published(table: Table, reading: Reading, read: RowReader) -> RowReader:
    """Makes `read` give no records for a row that is not to be served, and counts it by its reason.

    A row that goes on with the entry above, and has no mark of its own, goes as that one does.
    """
    used = {index for indices in reading.columns.values() for index in indices}
    served = {*map(names.key, table.layout.serve or ())}
    columns = (c for c in table.columns if c.index not in used and served.isdisjoint([c.key, _ALL]))
    if not (rules := {c: rule for c in columns if (rule := _rule(table, c, served))}):
        return read
    above: tuple[set[str], str | None] = set(), None

    def read_served(line: int, cells: list[str]) -> Iterator[Record]:
        nonlocal above
        marks = {column: _text(cells[column.index]) for column in rules}
        reason = next((_reason(c, mark) for c, mark in marks.items() if rules[c](mark)), None)
        try:
            row = list(read(line, cells))
        except BadRowError:
            if not reason:  # a draft need not be complete
                raise
            row = []
        entry = {table.id_in(cells), *(record.right for record in row)} - {""}
        if entry & above[0] and not any(marks.values()):
            reason = above[1]
        above = entry, reason
        if reason:
            table.grid.passed_over[f"rows {reason} (--serve)"] += 1
        else:
            yield from row

    return read_served


def expiry_of(fields: Fields, serve: Sequence[str] | None) -> str | None:
    """Gives the last day of an entry, from fields whose dates `published` has put in ISO form."""
    served = {*map(names.key, serve or ())}
    for name, values in fields.items():
        if _EXPIRY.fullmatch(key := names.key(name)) and served.isdisjoint([key, _ALL]):
            with suppress(ValueError):
                return max(map(date.fromisoformat, values_of(values))).isoformat()
    return None


def _text(cell: str) -> str:
    return str(cell.value or "") if isinstance(cell, Nested) else cell


def _reason(column: Column, mark: str) -> str:
    key, what = column.key, repr(mark[:30]) if mark else "empty"
    if _SEGMENT.fullmatch(key):
        what = "set"
    elif _EXPIRY.fullmatch(key) and not _flag(mark):
        what = "past"
    return f"whose {column.title} is {what}"


def _rule(table: Table, column: Column, served: set[str]) -> Rule | None:
    """Makes a column's rule, if its values fit its name: `State` may as well hold Ohio."""
    key = column.key
    if not tells_of_publication(key):
        return None
    marks = {*map(_text, table.cells_of(column))} - {""}
    flags = {mark: _flag(mark) for mark in marks}
    if _SEGMENT.fullmatch(key):
        return bool
    if _EXPIRY.fullmatch(key) and (dates := _dates(table, column, marks - {"0", "1"})):
        return _expiry_rule(table, column, dates)
    if _STATUS.fullmatch(key):
        spelt = _FRESHDESK if "folderid" in table.keys else {}
        if not spelt and {*flags.values()} == {0, 1}:
            return lambda mark: flags.get(mark) == 0
        words = {mark: spelt.get(mark) or names.key(mark) for mark in marks}
        if not any(_LIVE.fullmatch(word) or _NOT_LIVE.fullmatch(word) for word in words.values()):
            return None
        live = {mark for mark, word in words.items() if _LIVE.fullmatch(word) or word in served}
        return lambda mark: bool(mark) and mark not in live
    if _HIDES.fullmatch(key):
        return lambda mark: bool(flags.get(mark) or _NOT_LIVE.fullmatch(names.key(mark)))
    if not _SHOWS.fullmatch(key) or {*flags.values()} <= {None}:
        return None
    ticked = 0 not in flags.values() and not table.grid.names  # so an empty cell is the no
    return lambda mark: flags[mark] != 1 if mark else ticked


def _flag(mark: str) -> int | None:
    return 1 if mark.lower() in _TICKS else 0 if mark.lower() in _CROSSES else yes_or_no(mark)


def _expiry_rule(table: Table, column: Column, dates: dict[str, date]) -> Rule:
    """Goes by today's date in a command, which records it, and by that record in a stage."""
    for _, cells in table.rows:
        if column.index < len(cells) and (day := dates.get(cells[column.index])):
            cells[column.index] = day.isoformat()
    days, last = {day.isoformat() for day in dates.values()}, table.layout.expired_through
    if table.asking:
        last = max((day for day in days if day < date.today().isoformat()), default=None)
        table.grid.expired_through = max(last or "", table.grid.expired_through or "") or None
    return lambda mark: last is not None and mark in days and mark <= last


def _dates(table: Table, column: Column, marks: set[str]) -> dict[str, date]:
    """Reads a column's dates. Whether the day or the month comes first is told by all of them."""
    day_first, month_first = (
        {mark: day for mark in marks if (day := _date(mark, order))} for order in (True, False)
    )
    if table.asking and (unread := [m for m in marks if m not in day_first and _YEAR.search(m)]):
        raise _refusal(table, column, "read a date", min(unread))
    starts = (re.match(r"(\d\d?)([-./])(\d\d?)\2", mark) for mark in day_first)
    parts = [(int(start[1]), start[2], int(start[3])) for start in starts if start]
    if any(first > 12 or mark == "." for first, mark, _ in parts):
        return day_first
    if any(second > 12 for *_, second in parts):
        return month_first
    both = {mark: {day, month_first.get(mark, day)} for mark, day in day_first.items()}
    unclear = [mark for mark, days in both.items() if len(days) > 1 and max(days) >= date.today()]
    if unclear and table.asking:
        raise _refusal(table, column, "tell the day from the month", min(unclear))
    return {mark: min(days) for mark, days in both.items()}


def _refusal(table: Table, column: Column, what: str, example: str) -> UserError:
    return UserError(
        f"Cannot {what} in {column.title} of {table.grid.file}, as in {example[:40]!r}. "
        f"Write dates as YYYY-MM-DD; or, if no row expires, pass --serve {column.title}."
    )


def _date(text: str, day_first: bool) -> date | None:
    """Reads a date, which must have a year. With no day, it is the last of its month."""
    from dateutil import parser

    if re.fullmatch(r"[2-7]\d{4}(\.\d+)?", text):  # a spreadsheet's count of days
        return date(1899, 12, 30) + timedelta(int(text[:5]))
    if re.fullmatch(r"[1-3]\d{9}(\d{3})?", text):  # Unix time, in seconds or milliseconds
        return date(1970, 1, 1) + timedelta(seconds=int(text[:10]))
    text = re.sub("[年月]", "-", text).replace("日", " ").strip("- ")
    with suppress(ValueError, OverflowError):
        day_first = day_first and not text[:4].isdecimal()
        day: date = parser.parse(
            text[:40], default=datetime(9999, 12, 31), dayfirst=day_first, ignoretz=True
        ).date()
        return day if day.year < 9999 and not (text.isdecimal() and len(text) < 4) else None
    return None
