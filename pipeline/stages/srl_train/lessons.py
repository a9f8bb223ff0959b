"""What a labeler of either design is shown in training, and its loss on that."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from models.roles.single_pass import SinglePassTagger
from models.roles.tagger import UNMARKED
from pipeline.features.roles.labeler import Labeler, lowered
from pipeline.features.roles.passes import Pass, padded

_IGNORED = -100


@dataclass(frozen=True)
class Annotated:
    words: list[str]
    predicates: list[int]
    tags: list[list[str]]
    """One sequence a predicate."""


def lessons(labeler: Labeler, corpus: Sequence[Annotated]) -> tuple[list[Pass], list[Pass]]:
    """Gives the passes that teach roles, and those that teach only which words are predicates."""
    words = lowered([item.words for item in corpus])
    unmarked = labeler.cutter.unmarked(words)
    if not isinstance(labeler.tagger, SinglePassTagger):
        return labeler.cutter.marked(words, [item.predicates for item in corpus]), unmarked
    return (
        [item for item in unmarked if item.holds(corpus[item.sentence].predicates)],
        [item for item in unmarked if not item.holds(corpus[item.sentence].predicates)],
    )


def batch_loss(labeler: Labeler, passes: list[Pass], corpus: Sequence[Annotated]) -> Tensor:
    device, tagger = labeler.compute.device, labeler.tagger
    number = {tag: index for index, tag in enumerate(labeler.tags)}

    def roles(item: Pass, predicate: int) -> list[int]:
        if predicate == UNMARKED:
            return [_IGNORED] * len(item.pieces)
        sentence = corpus[item.sentence]
        tags = sentence.tags[sentence.predicates.index(predicate)]
        return [number[tag] for tag in tags[item.start : item.stop]]

    batch = labeler.cutter.collate(passes).to(device)
    with labeler.compute.autocast():
        words = tagger.encode(batch)
        if isinstance(tagger, SinglePassTagger):
            frames = [
                (row, predicate)
                for row, item in enumerate(passes)
                for predicate in item.holds(corpus[item.sentence].predicates)
            ] or [(0, UNMARKED)]
            places = [(row, max(0, predicate - passes[row].start)) for row, predicate in frames]
            rows, predicates = torch.tensor(places, device=device).unbind(1)
            role_logits = tagger.role_logits(tagger.views(words), batch.word_mask, rows, predicates)
        else:
            frames = [(row, item.predicate) for row, item in enumerate(passes)]
            role_logits = tagger.role_logits(words, batch)
        flag_logits = tagger.predicate_logits(words)

    wanted = [roles(passes[row], predicate) for row, predicate in frames]
    role_loss = functional.cross_entropy(
        role_logits.flatten(0, 1),
        padded(wanted, _IGNORED, words.shape[1]).flatten().to(device),
        reduction="sum",
    )
    flags = [
        [int(word in corpus[item.sentence].predicates) for word in range(item.start, item.stop)]
        for item in passes
    ]
    flag_loss = functional.binary_cross_entropy_with_logits(
        flag_logits, padded(flags, 0).to(flag_logits), batch.word_mask.float(), reduction="sum"
    )
    return (role_loss + flag_loss) / batch.word_mask.sum()
