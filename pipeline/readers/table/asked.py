"""The batches of real and of unanswerable questions that `append` writes beside a FAQ."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from pipeline.core.conflicts import require_merged
from pipeline.core.errors import UserError
from pipeline.readers.corpus import Asked, place_in

ASKED = re.compile(r"(traffic|unanswerable)-([0-9]{4,})\.jsonl")
Kind = TypeVar("Kind", bound=BaseModel)


class Line(BaseModel):
    left: str = Field(min_length=1)
    id: str | None = None
    kind: Literal["traffic", "dev", "test"]
    source: str = ""


def asked_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if ASKED.fullmatch(path.name))


def read_lines(path: Path, kind: type[Kind]) -> Iterator[tuple[int, Kind]]:
    for number, text in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
        try:
            if text.strip():
                yield number, kind.model_validate_json(text)
        except ValidationError:
            require_merged(path)
            raise UserError(
                f"{path}, line {number}: it must be JSON in UTF-8, with the question as `left` "
                "and its entry's `id`. Mend or delete that line."
            ) from None


def read_asked(path: Path) -> list[Asked]:
    return [
        Asked(one.left, one.id, one.kind, *place_in(one.source, path.name, n))
        for n, one in read_lines(path, Line)
    ]


def write_lines(path: Path, lines: Iterable[BaseModel]) -> None:
    text = "".join(one.model_dump_json(exclude_defaults=True) + "\n" for one in lines)
    path.write_text(text, encoding="utf-8", newline="\n")
