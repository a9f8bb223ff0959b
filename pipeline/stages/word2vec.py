from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np

from pipeline.core.job import Job
from pipeline.core.tables import read_table
from pipeline.features.tokens.words import read_words
from pipeline.features.vectors.files import read_vector_file
from pipeline.features.vectors.params import InputEmbeddings, SkipGram, VectorFile, VectorParams
from pipeline.features.vectors.reserve import Reserve, with_length
from pipeline.features.vectors.store import Vectors
from pipeline.readers.sources.fetch import download


def run(job: Job) -> None:
    params: VectorParams = job.params(cast(Any, VectorParams), f"vectors.{job.key}")
    texts = read_words(params.dataset, params.characters)
    vocabulary = list(dict.fromkeys(chain.from_iterable(texts.values())))
    match params:
        case SkipGram():
            from pipeline.features.vectors.skipgram import train_skipgram

            chosen = _texts_of(params.dataset, set(params.splits))
            vectors = train_skipgram([texts[text] for text in chosen], vocabulary, params)
            job.note(seeds=[params.seed], texts=len(chosen))
        case VectorFile():
            vectors = _from_file(params, job, vocabulary, _training_words(params.dataset, texts))
        case InputEmbeddings():
            from pipeline.features.pretrained.hub import locate
            from pipeline.features.vectors.encoder import input_embeddings

            pretrained = locate(params.encoder)
            vectors = input_embeddings(pretrained, vocabulary)
            if vectors.reserve is None:
                vectors = _only(vectors, _training_words(params.dataset, texts))
            job.note(pretrained=[pretrained.describe()])

    origin = vectors.matrix.mean(0) if params.center else 0
    matrix = vectors.matrix - origin
    factor = 1 if params.norm is None else params.norm / np.linalg.norm(matrix, axis=1).mean()
    matrix = (matrix * factor).astype(np.float32)
    length = float(np.linalg.norm(matrix, axis=1).mean()) if params.same_length else None
    reserve = vectors.reserve and vectors.reserve.moved(origin, factor, length)
    stored = Vectors(vectors.words, with_length(matrix, length), params.characters, reserve)
    stored.save(Path(f"data/vectors/{job.key}"))
    missing = len(vocabulary) - len(vectors.words)
    job.count_rows(len(vocabulary), len(vectors.words), {"has no vector": missing})


def _texts_of(dataset: str, splits: set[str]) -> list[str]:
    """Gives distinct texts, so that one which stands in many pairs weighs no more than others."""
    pairs = read_table(Path(f"data/pairs/{dataset}.parquet"), "pairs", ["split", "left", "right"])
    rows = pairs.filter([split in splits for split in pairs["split"].to_pylist()])
    return list(
        dict.fromkeys(rows["left"].unique().to_pylist() + rows["right"].unique().to_pylist())
    )


def _training_words(dataset: str, texts: dict[str, list[str]]) -> list[str]:
    return list(dict.fromkeys(w for text in _texts_of(dataset, {"train"}) for w in texts[text]))


def _from_file(params: VectorFile, job: Job, vocabulary: list[str], training: list[str]) -> Vectors:
    loaded = read_vector_file(_vector_file(params, job), training, params.binary, params.keep_first)
    others = _only(loaded, sorted(set(loaded.words).difference(vocabulary)))
    reserve = Reserve("words", {"words": others.words}, others.matrix)
    return replace(_only(loaded, vocabulary), reserve=reserve)


def _only(vectors: Vectors, words: list[str]) -> Vectors:
    row = {word: index for index, word in enumerate(vectors.words)}
    kept = [word for word in words if word in row]
    return Vectors(kept, vectors.matrix[[row[word] for word in kept]])


def _vector_file(params: VectorFile, job: Job) -> Path:
    if params.download is None:
        return Path(params.path)
    path, record = download(params.download)
    job.note(sources=[record])
    return path
