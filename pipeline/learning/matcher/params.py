from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pipeline.compute.params import DeviceName, Precision
from pipeline.core.params import Count, Name, Params, Rate, Share
from pipeline.features.pretrained.params import EncoderParams


def lessons_path(teacher: str) -> str:
    return f"data/pairs/{teacher}_scored.parquet"


class RunParams(Params):
    dataset: Name
    model: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
    seeds: list[Annotated[int, Field(ge=0)]] = Field([1], min_length=1)
    vectors: Name | None = None
    """An entry of the section `vectors`, where the dataset has several."""
    options: dict[str, Any] = {}
    """Checked against the `Options` in the model's file."""
    encoder: EncoderParams | None = None
    """For a model that fine-tunes a pretrained one."""
    match_features: bool = False
    """Gives the model exact-match and IDF features, for each word and for the pair."""
    idf_splits: list[Literal["train", "dev", "test"]] = Field(["train"], min_length=1)
    """Whose texts the IDF is counted on."""

    teacher: Name | None = None
    """A run of the same dataset, whose scores this one learns from."""
    teacher_weight: Annotated[float, Field(ge=0, le=1)] = 0.7
    """The teacher's share of a labelled pair's loss. A mined pair has only the teacher."""
    teacher_temperature: Rate = 2
    class_weights: list[Rate] | None = None
    """Each class's weight in the loss. A rare class with a higher one is predicted more."""

    max_left: Count = 50
    max_right: Count = 50
    max_predicates: Count = 3
    unknown_words: Literal["random", "zero"] = "random"
    tune_vectors: bool = False
    word_dropout: Share = 0
    """The share of words whose vector is zero in a training step."""

    epochs: Count = 10
    batch_size: Count = 128
    learning_rate: Rate = 0.001
    encoder_rate: Rate = 0.00003
    """The learning rate of a pretrained encoder's weights."""
    warmup_steps: Annotated[int, Field(ge=0)] = 0
    decay: Annotated[float, Field(gt=0, le=1)] | Literal["linear"] = 1.0
    """The factor by which the rate falls over each epoch; or a straight line down to zero."""
    l2: Annotated[float, Field(ge=0)] = 0
    clip: Rate | None = None
    average: Share = 0
    """The decay of a moving average of the weights, which is what gets scored and kept."""
    swap_sides: bool = False
    """Trains on half the batches with their texts exchanged; for symmetric tasks."""
    select_by: Literal["accuracy", "macro_f1", "auc", "map", "loss"] = "accuracy"
    patience: Count = 3
    """Training stops after this many epochs with no better dev score."""
    device: DeviceName = "auto"
    precision: Precision = "auto"
    scoring_precision: Precision = "fp32"
    """Only in fp32 is a pair's score independent of its batch. Half precision is quicker."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.seeds)) != len(self.seeds):
            raise ValueError("`seeds` lists a seed twice")
        return self
