from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pipeline.core.params import Count, Name, Params


class RetrievalParams(Params):
    engine: Literal["embedded", "server"] = "embedded"


class Window(Params):
    """The first `count` answers between two ranks that are not right answers."""

    first: Count
    last: Count
    count: Count

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first > self.last:
            raise ValueError("`first` must not be above `last`")
        return self


class ThreeClassParams(Params):
    dataset: Name
    related: Window = Window(first=1, last=100, count=3)
    unrelated: Window = Window(first=99, last=100, count=2)
    stable: bool = False
    """Train never changes dev or test, and their right answers are no negatives in train."""
    per_split: bool = False
    """An index for each split, and none of the other rules of `stable`."""
    answerable_only: bool = False
    analyzer: Literal["whitespace", "standard"] = "whitespace"
    near_duplicate: Annotated[float, Field(gt=0, le=1)] | None = None
    """An answer whose terms overlap a right answer's this much (Jaccard) is never a negative."""
    fill_unrelated: bool = False
    """Where the hits run out, label 0 goes to answers that share no term with the question."""

    @property
    def depth(self) -> int:
        return max(self.related.last, self.unrelated.last)
