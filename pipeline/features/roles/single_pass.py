"""Finds and tags all of a sentence's predicates from one pass through the encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from models.roles.single_pass import SinglePassTagger
from pipeline.compute.device import Compute
from pipeline.features.roles.bio import viterbi
from pipeline.features.roles.passes import Cutter, Words
from pipeline.features.roles.texts import Frames


@dataclass(frozen=True)
class SinglePass:
    tagger: SinglePassTagger
    cutter: Cutter
    tags: list[str]
    compute: Compute

    @torch.no_grad()
    def label(
        self, sentences: Sequence[Words], given: Sequence[Sequence[int]] | None = None
    ) -> list[Frames]:
        """Labels sentences. A long one is read in windows, each with its predicates' roles."""
        self.tagger.eval()
        passes, device = self.cutter.unmarked(sentences), self.compute.device
        tagged: list[dict[int, list[str]]] = [{} for _ in sentences]
        for rows, batch in self.cutter.batches(passes, "tagging roles", device):
            windows = [passes[row] for row in dict.fromkeys(rows)]  # less the filling repeats
            moved = batch.to(device)
            with self.compute.autocast():
                words = self.tagger.encode(moved)
                if given is None:
                    is_predicate = (self.tagger.predicate_logits(words) > 0) & moved.word_mask
                    frames = is_predicate[: len(windows)].nonzero().tolist()
                else:
                    frames = [
                        [row, predicate - window.start]
                        for row, window in enumerate(windows)
                        for predicate in window.holds(given[window.sentence])
                    ]
                if not frames:
                    continue
                scores = torch.cat(list(self._scores(words, moved.word_mask, frames)))
            lengths = [len(windows[row].pieces) for row, _ in frames]
            paths = viterbi(scores[:, : max(lengths)].cpu().numpy(), lengths, self.tags)
            for (row, position), path in zip(frames, paths, strict=True):
                window = windows[row]
                after = len(sentences[window.sentence]) - window.stop
                whole = ["O"] * window.start + path + ["O"] * after
                tagged[window.sentence][window.start + position] = whole
        order = [sorted(frames) for frames in tagged] if given is None else map(list, given)
        return [(at, [frames[p] for p in at]) for at, frames in zip(order, tagged, strict=True)]

    def _scores(self, words: Tensor, mask: Tensor, frames: list[list[int]]) -> Iterator[Tensor]:
        """Scores frames in parts of the batch's own shape, so they round alike in any batch."""
        views, size = self.tagger.views(words), len(words)
        for start in range(0, len(frames), size):
            part = frames[start : start + size]
            filled = torch.tensor(part + part[-1:] * (size - len(part)), device=words.device)
            logits = self.tagger.role_logits(views, mask, *filled.unbind(1))
            yield logits[: len(part)].log_softmax(-1)
