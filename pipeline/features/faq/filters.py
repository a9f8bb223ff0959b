"""Chooses entries by their fields."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.core.errors import UserError
from pipeline.readers.corpus import values_of
from pipeline.readers.spelling import folded

Where = Mapping[str, str | Sequence[str]]
"""Each field's wanted value, or several of which any will do."""
_LONGEST = 200  # a field with more characters is a text, which nobody chooses by


class UnknownFieldError(UserError):
    """A filter names a field that no entry has. Its `cause` lists no fields, for the service."""

    def __init__(self, cause: str, known: str) -> None:
        super().__init__(f"{cause} They have {known}.")
        self.cause = cause


class Chosen(NamedTuple):
    entries: NDArray[np.bool_]
    tags: list[list[str]]
    """The same for a server: an entry must have a tag of each list."""


class Filters:
    def __init__(self, fields: Iterable[str]) -> None:
        """`fields` has each entry's, as JSON."""
        having: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._count, self._names = 0, dict[str, str]()
        for self._count, entry_fields in enumerate(fields, 1):
            for name, values in json.loads(entry_fields).items():
                self._names.setdefault(key := folded(name), name)
                for value in values_of(values):
                    having[key, folded(value[:_LONGEST])].append(self._count - 1)
        self._having = dict(having)

    def choose(self, where: Where) -> Chosen:
        """Case and spacing do not count, in a name or in a value."""
        entries, tags = np.ones(self._count, bool), []
        for name, given in where.items():
            values = [given] if isinstance(given, str) else given
            if not isinstance(values, Sequence) or not all(isinstance(v, str) for v in values):
                raise UserError(f"The value of {name!r:.60} must be a text, or a list of texts.")
            if (key := folded(str(name))) not in self._names:
                known = ", ".join(map(repr, self._names.values())) or "none"
                raise UnknownFieldError(f"The entries have no field {name!r:.60}.", known)
            fitting = np.zeros(self._count, bool)
            for value in values:
                fitting[self._having.get((key, folded(value[:_LONGEST])), [])] = True
            entries &= fitting
            tags.append([tag(name, value) for value in values])
        return Chosen(entries, tags)


def tag(name: str, value: str) -> str:
    return hashlib.sha256(ascii((folded(name), folded(value[:_LONGEST]))).encode()).hexdigest()[:20]
