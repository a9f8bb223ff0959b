from typing import Annotated, Literal

from pydantic import Field

from pipeline.core.params import Count, Params

Fraction = Annotated[float, Field(ge=0, le=1)]

FEWEST_ROWS = 10
"""A default share stops nothing that concerns fewer rows. In a small split, one row is a lot."""


class Limits(Params):
    """One dataset's entry under `checks`."""

    missing_class: Literal["error", "warning"] | None = None
    """By default it is an error, unless the class is so rare that chance explains it."""
    max_shared_pairs: Fraction = 0.1
    """The share of dev's or test's rows that stand in an earlier split too."""
    max_shared_texts: Fraction = 1
    """The share of dev's or test's rows that have a question of an earlier split."""
    max_conflicts: Fraction = 0.1
    """The share of rows whose texts stand with another label too."""
    max_empty: Fraction = 0.1
    """The share of rows with an empty text."""
    min_rows: dict[Literal["train", "dev", "test"], Count] = {}
    min_class_share: Fraction | None = None
    """The share of the training rows that each class must have."""
    max_characters: Count | None = None
    """The length of any text."""
    max_fall: Fraction = 0.25
    """At night, the share by which the number of rows may fall."""
    max_label_shift: Fraction = 0.15
    """At night, how far any class's share of the rows may move."""
    max_test_changed: Fraction = 0.25
    """At night, the share of the test rows that may be gone or relabelled."""

    def is_exceeded(self, limit: str, rows: int, share: float) -> bool:
        """Says whether so many rows, which make this share, are more than a limit allows."""
        is_noise = rows < FEWEST_ROWS and limit not in self.model_fields_set
        return bool(share > getattr(self, limit)) and not is_noise
