"""Makes a pretrained encoder cheaper to fine-tune."""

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
