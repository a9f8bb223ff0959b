"""These sizes lie far above real use. A larger file is refused before it fills the memory."""

from typing import IO

from pipeline.core.errors import UserError

FILE_BYTES = 2**30
"""This limits a file both as it is stored and as it unpacks."""
ROWS = 10_000_000
COLUMNS = 1_000
TEXT_CHARACTERS = 50_000
LINE_BYTES = 2**22
"""This limits a line of CSV or TSV."""
DOCUMENT_BYTES = 2**25
"""This limits YAML, Markdown and HTML, which take far longer to read than tables."""
NODES = 1_000_000
"""This limits the values of YAML, and the lines of Markdown."""
DEPTH = 100


def require_nodes(name: object, nodes: int = 0, size: int = 0) -> None:
    if nodes > NODES or size > DOCUMENT_BYTES:
        raise UserError(
            f"{name} has over {NODES:,} values or lines, or over {DOCUMENT_BYTES // 2**20} MB of "
            "text, counting what its aliases repeat. That is the limit; save it as CSV or JSON."
        )


def require_size(name: object, size: int, state: str = "is") -> None:
    if size > FILE_BYTES:
        raise UserError(
            f"{name} {state} over {FILE_BYTES // 2**20:,} MB, the limit. Use a part of it."
        )


def require_shape(name: object, rows: int = 0, columns: int = 0) -> None:
    for count, limit, what in ((rows, ROWS, "rows"), (columns, COLUMNS, "columns")):
        if count > limit:
            raise UserError(f"{name} has over {limit:,} {what}, the limit. Use a part of it.")


def require_within_limits(name: object, stream: IO[bytes], text: bool, json: bool) -> None:
    """Checks a stream in one pass that keeps nothing, since an archive may lie about its size."""
    marks = [b"{", b"["] if json else [b"\n", b"\r"] if text else []
    size, unbroken, counts = 0, 0, dict.fromkeys(marks, 0)
    while part := stream.read(2**20):
        require_size(name, size := size + len(part), "unpacks to")
        for mark in (mark for mark in marks if mark in part):
            counts[mark] += part.count(mark)
        require_shape(name, rows=max(counts.values(), default=0))
        end = max(part.rfind(b"\n"), part.rfind(b"\r"))
        unbroken = unbroken + len(part) if end < 0 else len(part) - end
        if text and not json and unbroken > LINE_BYTES:
            raise UserError(
                f"{name} has a line of over {LINE_BYTES // 2**20} MB, the limit. Give each pair a "
                "line of its own."
            )
