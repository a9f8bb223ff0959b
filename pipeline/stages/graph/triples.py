"""WordNet as a graph: every pointer between two synsets."""

import numpy as np
from numpy.typing import NDArray

from pipeline.features.wordnet.lexicon import FILES, Synset, data_folder


def read_triples() -> tuple[dict[Synset, int], NDArray[np.int64]]:
    """Gives each synset's number, and the distinct (head, relation, tail) rows."""
    synsets: dict[Synset, int] = {}
    relations: dict[str, int] = {}
    triples = []
    for pos, name in FILES.items():
        for line in (data_folder() / f"data.{name}").read_text(encoding="utf-8").splitlines():
            if line[0] == " ":  # the licence
                continue
            fields = line.partition("|")[0].split()
            head = synsets.setdefault((pos, fields[0]), len(synsets))
            first = 5 + 2 * int(fields[3], 16)  # the pointers follow the synset's words
            for at in range(first, first + 4 * int(fields[first - 1]), 4):
                symbol, offset, kind = fields[at : at + 3]
                tail = synsets.setdefault((kind.replace("s", "a"), offset), len(synsets))
                triples.append((head, relations.setdefault(symbol, len(relations)), tail))
    return synsets, np.array(list(dict.fromkeys(triples)), dtype=np.int64)
