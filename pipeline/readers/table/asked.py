"""The batches of real and of unanswerable questions that `append` writes beside a FAQ."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from pipeline.core.errors import UserError
from pipeline.readers.corpus import Asked

ASKED = re.compile(r"(traffic|unanswerable)-([0-9]{4,})\.jsonl")


class Line(BaseModel):
    left: str = Field(min_length=1)
    right: str | None = None
    kind: Literal["traffic", "dev", "test"]
    source: str = ""


def asked_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if ASKED.fullmatch(path.name))


def read_lines(path: Path) -> Iterator[tuple[int, Line]]:
    for number, text in enumerate(path.read_bytes().decode("utf-8-sig", "replace").split("\n"), 1):
        try:
            if text.strip():
                yield number, Line.model_validate_json(text)
        except ValidationError:
            raise UserError(
                f"{path}, line {number}: it must be JSON with `left`, `right` and `kind`. Mend or "
                "delete that line."
            ) from None


def read_asked(path: Path) -> list[Asked]:
    return [Asked(one.left, one.right, one.kind, path.name, n) for n, one in read_lines(path)]


def write_lines(path: Path, lines: Iterable[Line]) -> None:
    text = "".join(json.dumps(one.model_dump(), ensure_ascii=False) + "\n" for one in lines)
    path.write_text(text, encoding="utf-8", newline="\n")
