"""Writes a torch module that reads token ids as an ONNX graph."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.core.errors import UserError
from pipeline.features.runtime import open_session, weights_of

LARGEST_FILE = 2**31 - 2**27
"""Protocol buffers end at 2 GiB. More bytes of weights than this lie beside the graph."""


def write_onnx(
    module: nn.Module, file: Path, names: list[str], short: Sequence[Tensor], long: Sequence[Tensor]
) -> None:
    """Traces the module on `short`, and checks it on `long`, where a trace's mistakes show.

    Of several outputs, the first is checked.
    """
    module.cpu().eval()
    axes = {name: {1: "tokens"} for name in names}
    with (
        warnings.catch_warnings(action="ignore"),
        torch.no_grad(),
        TemporaryDirectory(dir=file.parent) as scratch,  # a large model leaves a file a weight
    ):
        # The tracing exporter takes seconds where the newer one takes most of a minute.
        torch.onnx.export(
            module,
            tuple(short),
            traced := str(Path(scratch, file.name)),
            input_names=names,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
        if sum(weight.nbytes for weight in module.state_dict().values()) > LARGEST_FILE:
            import onnx

            weights_of(file).unlink(missing_ok=True)
            apart = {"save_as_external_data": True, "location": weights_of(file).name}
            onnx.save(onnx.load(traced), file, **apart)  # type: ignore[arg-type]
        else:
            Path(traced).replace(file)
        outputs = module(*long)
    expected = (outputs[0] if isinstance(outputs, tuple) else outputs).numpy()
    feed = {name: values.numpy() for name, values in zip(names, long, strict=True)}
    if not np.allclose(open_session(file).run(None, feed)[0], expected, atol=1e-3):
        raise UserError("This encoder computes otherwise in ONNX than in torch. Choose another.")
