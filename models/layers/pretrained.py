"""Makes a pretrained encoder cheaper to fine-tune."""

from typing import Any

from torch import nn

from models.layers.dropout import Dropout


def use_cheap_dropout(encoder: nn.Module) -> None:
    """Swaps in our dropout. Attention weights get none: theirs is the dearest to draw."""
    for parent in list(encoder.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Dropout):
                if "Attention" in type(parent).__name__:
                    child.p = 0.0
                else:
                    setattr(parent, name, Dropout(child.p))


def freeze_lowest(encoder: Any, layers: int | None) -> None:
    """Leaves the input embeddings untrained, and so many layers from the bottom."""
    encoder.get_input_embeddings().requires_grad_(False)
    if layers:
        encoder.requires_grad_(False)
        stack(encoder)[layers:].requires_grad_(True)


def stack(encoder: nn.Module) -> nn.ModuleList:
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList):
            return module
    raise ValueError("this encoder has no list of layers to cut or freeze")
