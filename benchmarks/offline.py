"""The sample's params for a machine with no network: a made-up encoder stands in for the hub's."""

from collections import Counter
from pathlib import Path

import torch
from ruamel.yaml import YAML
from transformers import BertConfig, BertModel, BertTokenizer

from pipeline.core.params import read_yaml
from pipeline.wiring import write_wiring

ENCODER = "made-up-encoder"


def go_offline(root: Path, device: str, layers: int = 6, width: int = 384) -> None:
    """By default the encoder has MiniLM's layers, with random weights and the sample's words."""
    text = " ".join(path.read_text().lower() for path in sorted(root.glob("sample/wikiqa/*.txt")))
    text += (root / "sample/bq/test.csv").read_text()
    letters = sorted(set("".join(text.split())))
    words = [word for word, _ in Counter(text.split()).most_common(3000)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words]
    pieces = list(dict.fromkeys([*pieces, *(f"##{letter}" for letter in letters)]))
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(root / ENCODER)
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(pieces), num_attention_heads=width // 32, **sizes)
    BertModel(config).save_pretrained(root / ENCODER)

    params = read_yaml(root / "params.yaml")
    params["srl_train"]["encoder"] = {"path": ENCODER}
    vectors = params["vectors"]["sample_wikiqa"]
    del vectors["name"], vectors["revision"]
    vectors["path"] = ENCODER
    params["untrained"] = {
        name: {"path": ENCODER, "device": device} for name in params["untrained"]
    }
    for entry in (params["srl_train"], *params["srl"].values(), *params["runs"].values()):
        entry["device"] = device
    YAML().dump(params, root / "params.yaml")
    write_wiring(root)
