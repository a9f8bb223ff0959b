from pipeline.compute.params import DeviceName, Precision
from pipeline.core.params import Count, Params, Rate, Share
from pipeline.features.pretrained.params import EncoderParams


class LabelerParams(Params):
    encoder: EncoderParams
    single_pass: bool = False
    """Encodes a sentence once for all its predicates. A batch is then of sentences."""
    epochs: Count = 3
    batch_size: Count = 32
    encoder_rate: Rate = 0.0003
    head_rate: Rate = 0.002
    warmup: Share = 0.06
    """The share of the steps over which the rates rise; then they fall linearly to zero."""
    hidden: Count = 192
    dropout: Share = 0.1
    seed: int = 1
    device: DeviceName = "auto"
    precision: Precision = "auto"
