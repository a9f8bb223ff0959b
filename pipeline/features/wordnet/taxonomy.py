"""Everything that Wu-Palmer similarity needs of each synset, worked out once, as flat arrays."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.features.wordnet.lexicon import Lexicon, Synset

ROOT = "*ROOT*"
"""NLTK's name for the root that it simulates above verbs, adjectives and adverbs."""


class Taxonomy(NamedTuple):
    """Synsets are numbered in the order in which NLTK prefers them as a pair's subsumer: by falling
    minimum depth, then by name. So the subsumer is the first ancestor that two synsets share."""

    sense_starts: NDArray[Any]  # by word, into `senses`
    senses: NDArray[Any]
    ancestor_starts: NDArray[Any]  # by synset, into `ancestors` and `distances`
    ancestors: NDArray[Any]  # rising, the synset itself among them
    distances: NDArray[Any]
    min_depth: NDArray[Any]
    max_depth: NDArray[Any]
    root_distance: NDArray[Any]
    is_noun: NDArray[Any]
    after_root: NDArray[Any]  # whether the simulated root is preferred to the synset


def build_taxonomy(lexicon: Lexicon, words: Sequence[str]) -> Taxonomy:
    @cache
    def climbs(synset: Synset) -> dict[Synset, int]:
        """Gives the fewest steps up to each ancestor."""
        steps = {synset: 0}
        for parent in lexicon.entry(synset).hypernyms:
            for ancestor, count in climbs(parent).items():
                steps[ancestor] = min(count + 1, steps.get(ancestor, count + 1))
        return steps

    @cache
    def depths(synset: Synset) -> tuple[int, int]:
        above = [depths(parent) for parent in lexicon.entry(synset).hypernyms]
        return (1 + min(d[0] for d in above), 1 + max(d[1] for d in above)) if above else (0, 0)

    def distance(synset: Synset, ancestor: Synset) -> int:
        """Gives NLTK's shortest path, which may pass above the ancestor and come down again."""
        distances = climbs(synset)
        return min(distances[top] + steps for top, steps in climbs(ancestor).items())

    @cache
    def has_one_path(synset: Synset) -> bool:
        parents = lexicon.entry(synset).hypernyms
        return len(parents) < 2 and all(map(has_one_path, parents))

    senses = [lexicon.synsets(word) for word in words]
    needed = set(chain.from_iterable(map(climbs, set(chain.from_iterable(senses)))))
    # An adjective or adverb shares an ancestor with itself alone, and then is its own subsumer.
    names = {synset: lexicon.name(synset) if synset[0] in "nv" else "~" for synset in needed}
    order = sorted(needed, key=lambda synset: (-depths(synset)[0], names[synset], synset))
    number = {synset: index for index, synset in enumerate(order)}
    lines = [sorted(climbs(synset), key=number.__getitem__) for synset in order]

    def array(values: Any) -> NDArray[Any]:
        return np.fromiter(values, np.int32)

    return Taxonomy(
        sense_starts=np.cumsum([0, *map(len, senses)]),
        senses=array(number[synset] for synset in chain.from_iterable(senses)),
        ancestor_starts=np.cumsum([0, *map(len, lines)]),
        ancestors=array(number[ancestor] for ancestor in chain.from_iterable(lines)),
        distances=array(
            climbs(synset)[ancestor] if has_one_path(synset) else distance(synset, ancestor)
            for synset, line in zip(order, lines, strict=True)
            for ancestor in line
        ),
        min_depth=array(depths(synset)[0] for synset in order),
        max_depth=array(depths(synset)[1] for synset in order),
        root_distance=array(max(climbs(synset).values()) + 1 for synset in order),
        is_noun=array(synset[0] == "n" for synset in order),
        after_root=array(depths(synset)[0] == 0 and names[synset] > ROOT for synset in order),
    )
