"""AllenNLP's `srl_bert` model, on today's torch and transformers."""

from collections.abc import Sequence

import torch
from transformers import BertForTokenClassification

from pipeline.compute.device import Compute
from pipeline.core.errors import UserError
from pipeline.features.roles.checkpoint import Checkpoint
from pipeline.features.roles.decoding import Decoder
from pipeline.features.roles.passes import Words, whole_sentences


class NativeTagger:
    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        checkpoint.config.num_labels = len(checkpoint.tags)
        model = BertForTokenClassification(checkpoint.config)
        try:
            model.load_state_dict(checkpoint.weights)
        except RuntimeError as error:
            raise UserError(
                "The tagger's weights do not fit its encoder and tags; check `bert`. "
                + str(error).splitlines()[1].strip()[:200]
            ) from None
        self.model: torch.nn.Module = model
        self.model.to(compute.device).eval()
        self.decode = Decoder(checkpoint.tags)
        self.cutter = checkpoint.cutter()
        self.compute = compute

    @torch.no_grad()
    def tag(
        self, sentences: Sequence[Words], predicates: Sequence[Sequence[int]]
    ) -> list[list[list[str]]]:
        """Gives one tag a word, for each predicate of each sentence."""
        passes = self.cutter.marked(sentences, predicates)
        decoded: dict[int, list[str]] = {}
        with self.compute.autocast():
            for rows, batch in self.cutter.batches(passes, "tagging roles", self.compute.device):
                moved = batch.to(self.compute.device)
                marked = moved.word_of_piece == moved.predicate.unsqueeze(1)
                logits = self.model(moved.pieces, moved.piece_mask, marked.long()).logits
                # AllenNLP sums probabilities, not their logarithms, and over [CLS] and [SEP] too.
                scores = logits.float().softmax(-1).cpu()
                paths = self.decode(scores, batch.piece_mask.sum(1).tolist())
                for row, path, firsts in zip(rows, paths, batch.first_piece.tolist(), strict=True):
                    decoded[row] = [path[first] for first in firsts[: len(passes[row].pieces)]]
        return whole_sentences(sentences, passes, [decoded[row] for row in range(len(passes))])
