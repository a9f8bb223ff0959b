from typing import Literal, Self

from pydantic import model_validator

from pipeline.compute.params import DeviceName, Precision
from pipeline.core.params import NONE, Params
from pipeline.readers.sources.params import Download


class RoleParams(Params):
    labeler: str = NONE
    """A folder written by srl_train. It finds the predicates, and tags them too unless a pretrained
    tagger is named. Without it, the `allennlp` backend finds them through spaCy."""
    backend: Literal["native", "allennlp"] = "native"

    path: str = NONE
    """A pretrained tagger, as an archive or a folder, which DVC tracks…"""
    download: Download | None = None
    """…or as a public archive…"""
    name: str | None = None
    """…or on the Hugging Face hub."""
    revision: str | None = None
    bert: str | None = None
    """The hub model whose vocabulary an AllenNLP archive uses, in place of the one it names."""

    by_sentence: bool = False
    """Tags each sentence of a text on its own, which for paragraphs is far quicker."""
    device: DeviceName = "auto"
    precision: Precision = "auto"

    @property
    def origins(self) -> int:
        return (self.path != NONE) + (self.download is not None) + (self.name is not None)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.origins > 1:
            raise ValueError("give only one of `path`, `download` and `name`")
        if self.backend == "allennlp" and not self.origins:
            raise ValueError("`backend: allennlp` needs an archive as `path`, `download` or `name`")
        if self.backend == "allennlp" and self.precision not in ("auto", "fp32"):
            raise ValueError("`backend: allennlp` computes in fp32 only")
        if self.backend == "native" and self.labeler == NONE:
            raise ValueError("`backend: native` needs `labeler: data/labeler` to find predicates")
        return self
