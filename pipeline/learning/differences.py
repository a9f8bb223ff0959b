"""Compares what a file states with what was computed anew."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

ROUNDING = 1e-6
MISSING: Any = type("Missing", (), {"__repr__": lambda _: "missing"})()


class Difference(NamedTuple):
    path: tuple[str, ...]
    stated: Any
    expected: Any

    def __str__(self) -> str:
        return f"{'.'.join(self.path)} is {self.stated!r:.80}, and should be {self.expected!r:.80}"


def differences(
    stated: Any, expected: Any, path: tuple[str, ...] = (), gap: float = ROUNDING
) -> Iterator[Difference]:
    """Lists where two nested mappings differ. Two fractions must differ by more than `gap`."""
    if isinstance(stated, dict) and isinstance(expected, dict):
        for key in stated | expected:
            ours, theirs = stated.get(key, MISSING), expected.get(key, MISSING)
            yield from differences(ours, theirs, (*path, str(key)), gap)
    elif not _alike(stated, expected, gap):
        yield Difference(path, stated, expected)


def flattened(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Lists the values of nested mappings, each with its dotted path."""
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from flattened(inner, f"{prefix}.{key}" if prefix else str(key))
    else:
        yield prefix, value


def _alike(stated: Any, expected: Any, gap: float) -> bool:
    if isinstance(stated, list | tuple) and isinstance(expected, list | tuple):
        unlike = (any(differences(a, b, gap=gap)) for a, b in zip(stated, expected, strict=True))
        return len(stated) == len(expected) and not any(unlike)
    if isinstance(stated, int | float) and isinstance(expected, float):
        return math.isclose(stated, expected, abs_tol=gap)
    return bool(stated == expected)
