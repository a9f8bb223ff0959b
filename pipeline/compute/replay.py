"""Replays a training step on a GPU as a CUDA graph.

A step of a small model is hundreds of tiny kernels, and Python launches them more slowly than the
GPU runs them. A graph launches them all at once, but only for the shapes that it was recorded with.
"""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from pipeline.compute.buckets import Rows


class Replays:
    """Holds one graph for each shape of batch. They run in turn, so they share their memory."""

    def __init__(self, device: torch.device, batch_size: int) -> None:
        self._index = torch.zeros(batch_size, dtype=torch.int64, device=device)
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}
        self._seen: set[Hashable] = set()

    def run(self, step: Callable[[Tensor], None], rows: Rows, shape: Hashable) -> None:
        """Calls `step` with the rows on the GPU, or replays its earlier call for that shape.

        The step must leave its results in tensors that outlive it, and never wait for the GPU.
        A shape's first step runs as it is, which sets up all that the libraries make lazily.
        """
        index, key = self._index[: len(rows)], (len(rows), shape)
        index.copy_(torch.from_numpy(rows), non_blocking=True)
        if key not in self._graphs:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                if key in self._seen:
                    self._graphs[key] = self._record(step, index)
                else:
                    self._seen.add(key)
                    step(index)
            torch.cuda.current_stream().wait_stream(self._stream)
        if key in self._graphs:
            self._graphs[key].replay()

    def _record(self, step: Callable[[Tensor], None], index: Tensor) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self._pool)
        step(index)
        graph.capture_end()
        return graph
