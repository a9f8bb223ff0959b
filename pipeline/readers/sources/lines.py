"""Lines are numbered, so that every fault in a source can name its place."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.core.errors import UserError


@dataclass(frozen=True, slots=True)
class SourceLine:
    file: str
    number: int
    text: str

    def fault(self, cause: str) -> UserError:
        return UserError(f"{self.file}, line {self.number}: {cause}.")

    def fields(self, *counts: int) -> list[str]:
        """Splits the line at its tabs. Quotes are text."""
        cells = self.text.split("\t")
        while len(cells) > max(counts) and not cells[-1]:  # a spreadsheet's empty columns
            cells.pop()
        if len(cells) not in counts:
            wanted = " or ".join(map(str, counts))
            raise self.fault(f"expected {wanted} tab-separated fields, found {len(cells)}")
        return cells


def decode(file: str, data: bytes) -> str:
    """Decodes UTF-8, and makes every line end LF."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = SourceLine(file, data.count(b"\n", 0, error.start) + 1, "")
        raise line.fault("this is not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def numbered(file: str, data: bytes, keep_blank: bool = False) -> Iterator[SourceLine]:
    # Not splitlines(), which also cuts at U+2028 and other characters that occur inside texts.
    for number, text in enumerate(decode(file, data).split("\n"), 1):
        if keep_blank or text.strip():
            yield SourceLine(file, number, text)
