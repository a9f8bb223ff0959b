"""The project's own labeler: finds a sentence's predicates, then tags the words for each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel

from models.roles.single_pass import SinglePassTagger
from models.roles.tagger import RoleTagger
from pipeline.compute.device import Compute
from pipeline.compute.weights import save_tensors
from pipeline.core.formats import checked, read_json, stamped, write_json
from pipeline.features.pretrained.hub import Pretrained
from pipeline.features.roles.bio import viterbi
from pipeline.features.roles.passes import Cutter, Words, whole_sentences
from pipeline.features.roles.single_pass import SinglePass
from pipeline.features.roles.texts import Frames

Tagger = RoleTagger | SinglePassTagger

_SINGLE_PASS_FORMAT = 2
"""A labeler with one pass a predicate is still written as version 1."""


class Labeler:
    """Reads words in lower case, as the segment stage gives them."""

    def __init__(self, tagger: Tagger, tokenizer: Any, tags: list[str], compute: Compute):
        self.tagger = tagger.to(compute.device)
        if compute.device.type == "cpu":
            # The CPU's fused attention is some ten times slower in bf16's backward pass.
            tagger.encoder.set_attn_implementation("eager")
        self.tokenizer = tokenizer
        self.tags = tags
        self.compute = compute
        positions = getattr(tagger.encoder.config, "max_position_embeddings", 512)
        self.cutter = Cutter.of(tokenizer, positions)

    @torch.no_grad()
    def find_predicates(self, sentences: Sequence[Words]) -> list[list[int]]:
        self.tagger.eval()
        passes = self.cutter.unmarked(lowered(sentences))
        predicates: list[set[int]] = [set() for _ in sentences]
        with self.compute.autocast():
            for rows, batch in self.cutter.batches(
                passes, "finding predicates", self.compute.device
            ):
                words = self.tagger.encode(batch.to(self.compute.device))
                chosen = (self.tagger.predicate_logits(words).cpu() > 0) & batch.word_mask
                for row, position in chosen.nonzero().tolist():
                    item = passes[rows[row]]
                    predicates[item.sentence].add(item.start + position)
        return [sorted(positions) for positions in predicates]

    @torch.no_grad()
    def tag(
        self, sentences: Sequence[Words], predicates: Sequence[Sequence[int]]
    ) -> list[list[list[str]]]:
        """Gives one tag a word, for each predicate of each sentence."""
        if isinstance(self.tagger, SinglePassTagger):
            return [tags for _, tags in self._in_one_pass(self.tagger, sentences, predicates)]
        self.tagger.eval()
        passes = self.cutter.marked(lowered(sentences), predicates)
        decoded: dict[int, list[str]] = {}
        with self.compute.autocast():
            for rows, batch in self.cutter.batches(passes, "tagging roles", self.compute.device):
                moved = batch.to(self.compute.device)
                logits = self.tagger.role_logits(self.tagger.encode(moved), moved)
                scores = logits.log_softmax(-1).cpu().numpy()
                paths = viterbi(scores, batch.word_mask.sum(1).tolist(), self.tags)
                decoded.update(zip(rows, paths, strict=True))
        return whole_sentences(sentences, passes, [decoded[row] for row in range(len(passes))])

    def label(self, sentences: Sequence[Words]) -> list[Frames]:
        """Finds the predicates and tags them."""
        if isinstance(self.tagger, SinglePassTagger):
            return self._in_one_pass(self.tagger, sentences)
        predicates = self.find_predicates(sentences)
        return list(zip(predicates, self.tag(sentences, predicates), strict=True))

    def _in_one_pass(
        self,
        tagger: SinglePassTagger,
        sentences: Sequence[Words],
        given: Sequence[Sequence[int]] | None = None,
    ) -> list[Frames]:
        reader = SinglePass(tagger, self.cutter, self.tags, self.compute)
        return reader.label(lowered(sentences), given)

    def save(self, folder: Path) -> None:
        about: dict[str, Any] = {"tags": self.tags, "hidden": self.tagger.hidden}
        version = 1
        if isinstance(self.tagger, SinglePassTagger):
            about["single_pass"], version = True, _SINGLE_PASS_FORMAT
        write_json(folder / "labeler.json", stamped("labeler", about, version))
        self.tagger.encoder.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        save_tensors(self.tagger.state_dict(), folder / "weights.safetensors")

    @classmethod
    def load(cls, folder: Path, compute: Compute) -> "Labeler":
        about = checked(read_json(folder / "labeler.json"), "labeler", folder, _SINGLE_PASS_FORMAT)
        saved = Pretrained(str(folder), None)
        encoder = AutoModel.from_config(saved.load(AutoConfig))  # type: ignore[no-untyped-call]
        design = SinglePassTagger if about.get("single_pass") else RoleTagger
        tagger = design(encoder, len(about["tags"]), about["hidden"], dropout=0)
        tagger.load_state_dict(load_file(folder / "weights.safetensors"))
        return cls(tagger, saved.tokenizer(), about["tags"], compute)


def lowered(sentences: Sequence[Words]) -> list[list[str]]:
    return [[word.lower() for word in sentence] for sentence in sentences]
