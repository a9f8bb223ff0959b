from collections.abc import Callable
from typing import Self, TypeVar

from pydantic import model_validator

from pipeline.core.params import NONE, Params

PINNED = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "google-bert/bert-base-chinese": "8f23c25b06e129b6c986331a13d8d025a92cf0ea",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "ibm-granite/granite-embedding-107m-multilingual": "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    "ibm-granite/granite-embedding-small-english-r2": "2ab6fa8ea2d674564defd37171ae19079b864b33",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-MiniLM-L12-v2": "a50ef00143b4d5391434df20ae11632588ac25be",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
}
"""The commit of each hub encoder that pairflow itself names, for new params to pin."""
FIRST_FILES = ("config.json", "modules.json")
"""Every hub model has one of these. Static vectors and routers have only the second."""
_PATIENCE_S = 5

T = TypeVar("T")


class EncoderParams(Params):
    name: str | None = None
    """A model on the Hugging Face hub."""
    revision: str | None = None
    path: str = NONE
    """A folder saved by `transformers`, in place of `name`. DVC tracks it."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.name is None) == (self.path == NONE):
            raise ValueError("give either `name` (a hub model) or `path` (a folder)")
        return self


def pinned(name: str) -> dict[str, str]:
    """Gives the params that name a hub encoder, with its commit where that is known."""
    return {"name": name} | ({"revision": PINNED[name]} if name in PINNED else {})


def first_file(fetch: Callable[[str], T]) -> T:
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        return fetch(FIRST_FILES[0])
    except RemoteEntryNotFoundError:
        return fetch(FIRST_FILES[1])


def current_revision(name: str, revision: str | None = None) -> str | None:
    """Asks the hub for the commit of a branch, tag or commit, and gives None if it has none."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        return first_file(
            lambda file: get_hf_file_metadata(
                hf_hub_url(name, file, revision=revision), timeout=_PATIENCE_S
            )
        ).commit_hash
    except Exception:  # of the hub, a proxy or the HTTP library, which share no base class
        return None
