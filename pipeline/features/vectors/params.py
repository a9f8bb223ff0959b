from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pipeline.core.params import NONE, Count, Name, Params, Rate
from pipeline.features.pretrained.params import EncoderParams
from pipeline.readers.sources.params import Download


class Common(Params):
    dataset: Name
    path: str = NONE
    """The user's own vector file or encoder folder, which DVC tracks."""
    characters: bool = False
    """Gives vectors to Chinese characters, in place of words."""
    center: bool = False
    """Subtracts the mean vector."""
    norm: Rate | None = None
    """Scales the vectors to this average length."""
    same_length: bool = False
    """Gives every vector that average length. A rare word's mean of pieces is otherwise short."""


class SkipGram(Common):
    source: Literal["skipgram"]
    size: Count = 300
    window: Count = 5
    epochs: Count = 20
    negative: Count = 5
    min_count: Count = 1
    subwords: tuple[Count, Count] | None = None
    """The shortest and longest runs of characters that a word's vector is also made of, as in
    fastText. Words that training never saw then get vectors too."""
    seed: int = 1
    splits: list[Literal["train", "dev", "test"]] = Field(["train"], min_length=1)

    @model_validator(mode="after")
    def _reads_no_file(self) -> Self:
        if self.path != NONE:
            raise ValueError("skip-gram reads no `path`; use `source: file` for a vector file")
        return self


class VectorFile(Common):
    source: Literal["file"]
    binary: bool = False
    """word2vec's binary format, in place of text."""
    download: Download | None = None
    keep_first: Annotated[int, Field(ge=0)] = 100_000
    """How many of the file's first words, which as a rule are the commonest, a run keeps for new
    text. Dev and test get no other vectors than those and the training words'."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.download is None) == (self.path == NONE):
            raise ValueError("give either `path` or `download`")
        return self


class InputEmbeddings(Common):
    source: Literal["encoder"]
    name: str | None = None
    revision: str | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.name is None) == (self.path == NONE):
            raise ValueError("give either `name` (a hub model) or `path` (a folder)")
        return self

    @property
    def encoder(self) -> EncoderParams:
        return EncoderParams(name=self.name, revision=self.revision, path=self.path)


VectorParams = Annotated[SkipGram | VectorFile | InputEmbeddings, Field(discriminator="source")]
