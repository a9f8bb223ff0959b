"""Gives an English FAQ's model its near-miss check."""

from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.features.faq.check.model import INFERENCE_MODEL, CheckWeights
from pipeline.features.faq.params import FaqEncoderParams, SelectParams
from pipeline.features.faq.shelf import keep, shelf_for, take
from pipeline.features.pretrained.params import EncoderParams, pinned
from pipeline.learning.faq.priors import check_weights

_CODE = [f"pipeline/features/{name}.py" for name in ("faq/check/conversion", "runtime", "tracing")]


def wants_check(params: SelectParams, encoder: FaqEncoderParams, is_english: bool) -> bool:
    """A project whose encoder is a folder may have no way to the hub, and so is not sent there."""
    if params.check is True and not is_english:
        raise UserError("The near-miss check reads English only. Delete `select.check: true`.")
    return is_english and bool(encoder.name) if params.check == "auto" else bool(params.check)


def write_check(folder: Path) -> dict[str, str]:
    """Returns the pretrained model that it used."""
    origin = pinned(INFERENCE_MODEL)
    if not take(shelf := shelf_for(origin, _CODE), folder):
        from pipeline.features.faq.check.conversion import Inference
        from pipeline.features.pretrained.hub import locate

        Inference(locate(EncoderParams(**origin))).write(folder)
        keep(folder, shelf)
    CheckWeights(**check_weights()).write(folder)
    return origin
