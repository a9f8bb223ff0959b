"""An importer reads an `Export`, and returns what it has `Imported`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pipeline.core.errors import UserError

Object = dict[str, Any]
UNANSWERABLE = "out_of_scope"


@dataclass(frozen=True)
class Export:
    """This gives access to the files of a folder or an archive, or to a single file."""

    name: str
    files: list[str]
    text: Callable[[str], str]
    parsed: Callable[[str], Any]
    """This parses a file of JSON or YAML."""

    def ending_in(self, *suffixes: str) -> list[str]:
        return [name for name in self.files if name.lower().endswith(suffixes)]

    def refusal(self, what: str, fix: str) -> UserError:
        return UserError(f"{self.name} is {what}, which pairflow does not read. {fix}.")


@dataclass
class Imported:
    product: str
    records: list[Object] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """This gives each record's line, in a format that has lines."""
    left_out: Counter[str] = field(default_factory=Counter)
    """This counts what makes no record, by its description."""
    warnings: list[str] = field(default_factory=list)

    def warn_of_gaps(self, placeholder: re.Pattern[str], intent: str, answer: str) -> None:
        """Warns of an answer with a gap that only the product could fill."""
        if gaps := dict.fromkeys(placeholder.findall(answer)):
            self.warnings.append(
                f"the answer of {intent!r} has {', '.join(gaps)}, which {self.product} would fill "
                "in. It is served as it stands, so reword it."
            )


def objects(value: Any) -> list[Object]:
    """Gives the objects of a list, and none of anything else."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_object(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def is_true(value: Any) -> bool:
    """Reads a flag of JSON, or of YAML, whose values are all text here."""
    return str(value).lower() == "true"


def in_order(messages: Iterable[str]) -> str:
    """Joins the messages that a bot sends one after another."""
    return "\n\n".join(filter(None, map(str.strip, messages)))
