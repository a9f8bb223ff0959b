"""This draws seeded dev and test splits from the training rows."""

import hashlib
from typing import Self

from pydantic import model_validator

from pipeline.core.params import Params, Share
from pipeline.readers.corpus import Pair


class Resplit(Params):
    """These shares of the training rows become dev and test, in place of the source's own."""

    dev: Share = 0
    test: Share = 0
    seed: int = 1

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.dev + self.test >= 1:
            raise ValueError("`dev` and `test` together must be below 1")
        return self


def resplit(pairs: list[Pair], params: Resplit) -> list[Pair]:
    """Moves whole questions to dev and test, and drops the source's own rows of those splits."""

    def unit(position: int) -> str:
        return pairs[position].group or str(position)

    # Ordered by a hash, which unlike a library's shuffle is the same in every version.
    units = sorted(
        {unit(position) for position, pair in enumerate(pairs) if pair.split == "train"},
        key=lambda name: hashlib.sha256(f"{params.seed}:{name}".encode()).digest(),
    )
    dev, test = round(params.dev * len(units)), round(params.test * len(units))
    moved = dict.fromkeys(units[:dev], "dev") | dict.fromkeys(units[dev : dev + test], "test")
    replaced = {split for split, share in (("dev", params.dev), ("test", params.test)) if share}
    return [
        pair._replace(split=moved.get(unit(position), pair.split))
        for position, pair in enumerate(pairs)
        if pair.split not in replaced
    ]
