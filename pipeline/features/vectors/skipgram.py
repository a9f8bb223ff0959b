"""Skip-gram vectors, the same on every run."""

from collections import Counter
from functools import partial
from itertools import chain

import numpy as np
from gensim.models import FastText, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH

from pipeline.core.errors import UserError
from pipeline.core.progress import progress
from pipeline.features.vectors.params import SkipGram
from pipeline.features.vectors.reserve import Reserve
from pipeline.features.vectors.store import Vectors

_BUCKETS = 200_000  # that the runs of characters are hashed into


class _Progress(CallbackAny2Vec):  # type: ignore[misc]
    def __init__(self, epochs: int) -> None:
        self.ticks = progress(range(epochs), "skip-gram passes")

    def on_epoch_begin(self, model: Word2Vec) -> None:
        next(self.ticks)


def train_skipgram(texts: list[list[str]], vocabulary: list[str], params: SkipGram) -> Vectors:
    if max(Counter(chain.from_iterable(texts)).values(), default=0) < params.min_count:
        raise UserError(f"No word of {params.dataset} occurs {params.min_count} times (min_count).")
    step = MAX_WORDS_IN_BATCH  # gensim would drop a text's words past this many
    pieces = [text[start : start + step] for text in texts for start in range(0, len(text), step)]
    learner = Word2Vec
    if params.subwords:
        shortest, longest = sorted(params.subwords)
        learner = partial(FastText, min_n=shortest, max_n=longest, bucket=_BUCKETS)
    model = learner(
        sentences=pieces,
        sg=1,
        vector_size=params.size,
        window=params.window,
        epochs=params.epochs,
        negative=params.negative,
        min_count=params.min_count,
        seed=params.seed,
        workers=1,  # with more, the order of updates varies
        callbacks=[_Progress(params.epochs)],
    )
    if params.subwords:
        return Vectors(vocabulary, model.wv[vocabulary], reserve=_trained_buckets(model))
    return Vectors(list(model.wv.index_to_key), model.wv.vectors)


def _trained_buckets(model: FastText) -> Reserve:
    """Finds the buckets that were trained. Zero can stand for the others' small random start."""
    trained = np.unique(np.concatenate(model.wv.buckets_word))
    table = np.append(model.wv.vectors_ngrams[trained], np.zeros((1, model.vector_size)), axis=0)
    lengths = [model.wv.min_n, model.wv.max_n]
    settings = {"lengths": lengths, "buckets": _BUCKETS, "trained": trained.tolist()}
    return Reserve("subwords", settings, table)
