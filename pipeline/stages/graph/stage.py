from importlib import metadata
from itertools import chain
from pathlib import Path

import numpy as np

from pipeline.core.job import Job
from pipeline.features.tokens.words import read_words, require_english
from pipeline.features.wordnet.entities import Entities, candidates_of
from pipeline.features.wordnet.lexicon import Lexicon
from pipeline.stages.graph.params import GraphParams
from pipeline.stages.graph.transe import train_transe
from pipeline.stages.graph.triples import read_triples


def run(job: Job) -> None:
    """Trains on all of WordNet, and keeps all of it, since new text can name any entity."""
    params = job.params(GraphParams, f"graph.{job.key}")
    require_english(job.key, "WordNet's entities")
    number, triples = read_triples()
    vectors, _, loss = train_transe(triples, len(number), params)
    vectors *= params.size**0.5  # so that a coordinate is about one

    lexicon = Lexicon()
    vocabulary = dict.fromkeys(chain.from_iterable(read_words(job.key).values()))
    words = [word for word in vocabulary if lexicon.synsets(word)]
    ids = {"".join(synset): row + 1 for synset, row in number.items()}
    candidates = candidates_of(words, lexicon, ids, params.candidates)

    heads, tails = triples[:, ::2].T
    sums = np.zeros_like(vectors)
    np.add.at(sums, heads, vectors[tails])
    means = sums / np.bincount(heads, minlength=len(sums)).clip(1)[:, None].astype(np.float32)
    embeddings, around = (np.insert(table, 0, 0, axis=0) for table in (vectors, means))
    Entities(words, candidates, embeddings, around, list(ids)).save(Path(f"data/graph/{job.key}"))
    job.count_rows(len(vocabulary), len(words), {"not in WordNet": len(vocabulary) - len(words)})
    job.note(
        seeds=[params.seed],
        entities=len(number),
        triples=len(triples),
        loss=round(loss, 6),
        libraries={"wn": metadata.version("wn")},
    )
