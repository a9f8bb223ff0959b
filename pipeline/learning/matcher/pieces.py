"""Each row's two texts as word pieces, for a pretrained encoder."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from models.base import Pieces
from pipeline.compute.buckets import Rows

_AT_ONCE = 10_000


class PairPieces:
    """A pair's word pieces, or one text's. They are cut from the segment stage's words."""

    def __init__(
        self, pairs: Sequence[tuple[list[str], ...]], tokenizer: Any, device: torch.device
    ) -> None:
        self._texts = [tuple(map(" ".join, pair)) for pair in pairs]
        self._tokenizer = tokenizer
        self._device = device
        self._order = cache(self._encode)
        self.sizes = self._order(False)[0].reshape(-1, 1)

    def batch(self, rows: Rows, index: Tensor, swapped: bool) -> Pieces:
        lengths, edges, ids, types = self._order(swapped)
        steps = torch.arange(max(1, lengths[rows].max()), device=self._device)
        positions = edges[index].unsqueeze(1) + steps
        mask = positions < edges[index + 1].unsqueeze(1)
        return Pieces(ids[positions * mask].long(), types[positions * mask].long(), mask)

    def _encode(self, swapped: bool) -> tuple[Rows, Tensor, Tensor, Tensor]:
        """The rows' lengths and edges, and their ids and types end to end after one padding."""
        lengths: list[int] = []
        ids, types = [np.array([self._tokenizer.pad_token_id or 0], "i4")], [np.zeros(1, "i1")]
        for start in range(0, len(self._texts), _AT_ONCE):
            sides = [
                list(side) for side in zip(*self._texts[start : start + _AT_ONCE], strict=True)
            ]
            encoded = self._tokenizer(
                *(sides[::-1] if swapped else sides),
                truncation=True,
                return_token_type_ids=True,
                split_special_tokens=True,
            )
            lengths += map(len, encoded["input_ids"])
            ids.append(np.fromiter(chain.from_iterable(encoded["input_ids"]), "i4"))
            types.append(np.fromiter(chain.from_iterable(encoded["token_type_ids"]), "i1"))
        edges, all_ids, all_types = (
            torch.from_numpy(values).to(self._device)
            for values in (np.cumsum([1, *lengths]), np.concatenate(ids), np.concatenate(types))
        )
        return np.array(lengths), edges, all_ids, all_types
