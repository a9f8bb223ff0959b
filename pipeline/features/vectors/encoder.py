"""Word vectors from a pretrained encoder's input embeddings."""

import json
from collections.abc import Sequence

import numpy as np

from pipeline.core.errors import UserError
from pipeline.features.pretrained.hub import Pretrained
from pipeline.features.vectors.reserve import Reserve
from pipeline.features.vectors.store import Vectors


def input_embeddings(pretrained: Pretrained, words: Sequence[str]) -> Vectors:
    """Gives each word the mean of its pieces' vectors. One with no known piece is left out."""
    tokenizer = pretrained.tokenizer()
    table = pretrained.encoder().get_input_embeddings().state_dict()["weight"].numpy()
    pieces = tokenizer(
        [" " + word for word in words], add_special_tokens=False, split_special_tokens=True
    )["input_ids"]
    by_word = {
        word: table[known].mean(0)
        for word, ids in zip(words, pieces, strict=True)
        if (known := [piece for piece in ids if piece != tokenizer.unk_token_id])
    }
    if not by_word:
        raise UserError(f"{pretrained.location} knows none of the dataset's words.")
    reserve = None
    if backend := getattr(tokenizer, "backend_tokenizer", None):
        settings = {"tokenizer": json.loads(backend.to_str()), "unknown": tokenizer.unk_token_id}
        reserve = Reserve("pieces", settings, table)
    return Vectors(list(by_word), np.stack(list(by_word.values())), reserve=reserve)
