from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pipeline.compute.params import DeviceName, Precision
from pipeline.core.params import NONE, Name, Params, Rate
from pipeline.features.pretrained.params import EncoderParams

TRAFFIC = "traffic"
"""Stands for a split, where the rows are real questions."""
FEWEST_QUESTIONS = 50
"""With fewer to ask, nothing shows whether a reranker or int8 does good or harm."""
FEWEST_DEV_QUESTIONS = 150
"""With fewer in dev, cross-validation chooses in its place, and the encoder is not tuned."""
FEWEST_REAL_QUESTIONS = 30
"""From so many, real traffic gives the headline and the threshold."""


class FaqEncoderParams(EncoderParams):
    max_tokens: Annotated[int, Field(ge=8)] = 128
    query_prefix: str | None = None
    """Goes before each question, in place of the prompt that the model declares."""
    document_prefix: str | None = None
    """Goes before each answer, likewise."""


class UntrainedParams(FaqEncoderParams):
    device: DeviceName = "auto"


class MineParams(Params):
    negatives: Annotated[int, Field(ge=0)] = 5
    """For each training question."""
    keep: str = NONE
    """An earlier result, to stand in for a new one so that nothing is trained again."""


class TuneParams(Params):
    epochs: Annotated[int, Field(ge=0)] = 2
    batch_size: Annotated[int, Field(ge=2)] = 32
    """In pairs of texts."""
    learning_rate: Rate = 1e-4
    scale: Rate = 10
    """Multiplies the cosines in the loss."""
    seed: int = 1
    device: DeviceName = "auto"
    precision: Precision = "auto"


class RerankParams(Params):
    name: str | None = None
    """A cross-encoder on the Hugging Face hub."""
    revision: str | None = None
    path: str = NONE
    """A pair model: `runs/RUN/model`, or an exported folder."""
    depth: Annotated[int, Field(ge=2, le=100)] = 10

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.name and self.path != NONE:
            raise ValueError("give `name` (a hub model) or `path` (a pair model), not both")
        return self


class SelectParams(Params):
    precision: Literal["auto", "int8", "fp32"] = "auto"
    """The precision of the encoder that reads new questions."""
    parts: Literal["auto"] | bool = "auto"
    """Whether a long answer is found by each of its parts. With `auto`, unless dev is worse so."""
    rerank: RerankParams = RerankParams()
    check: Literal["auto"] | bool = "auto"
    """Whether a first answer is checked for a near miss. With `auto`, if the FAQ is in English and
    its encoder comes from the hub."""


class UnanswerableParams(Params):
    """Files of one column, with questions that no answer fits."""

    dev: str = NONE
    test: str = NONE


class DeclineParams(Params):
    share: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The share of new questions that are expected to have no answer, until traffic tells."""
    precision: Annotated[float, Field(gt=0, le=1)] | None = None
    """Without it, a reply is confident where it is more likely right than wrong."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if self.precision is not None and self.threshold is not None:
            raise ValueError("give `precision` or `threshold`, not both")
        return self


class FaqParams(Params):
    dataset: Name
    encoder: FaqEncoderParams
    mine: MineParams
    tune: TuneParams
    select: SelectParams
    unanswerable: UnanswerableParams
    decline: DeclineParams
