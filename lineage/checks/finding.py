"""What a check reports."""

from dataclasses import dataclass

UNCHECKED = "unchecked"
"""The kind of finding that says that the files which a check needs cannot be had."""
OTHER_CODE = "other_code"
"""The kind that says that the code has changed since, and today's cannot confirm a result."""


@dataclass(frozen=True)
class Finding:
    kind: str
    artifact: str
    cause: str

    def __str__(self) -> str:
        return f"{self.artifact}: {self.cause}"
