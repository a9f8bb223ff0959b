"""A pretrained BERT tagger's parts, from an AllenNLP archive or a `transformers` folder."""

import copy
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers.models import WordPiece
from torch import Tensor
from transformers import AutoConfig, AutoModelForTokenClassification, BertConfig, BertTokenizer

from pipeline.compute.weights import save_tensors
from pipeline.core.errors import UserError
from pipeline.features.pretrained.hub import Pretrained, locate
from pipeline.features.pretrained.params import PINNED, EncoderParams
from pipeline.features.roles.archive import Archive, unpack
from pipeline.features.roles.params import RoleParams
from pipeline.features.roles.passes import Cutter
from pipeline.readers.sources.fetch import download

_HUB_FILES = ["*.json", "*.txt", "*.safetensors", "weights.th"]
_RENAMED = {"bert_model.": "bert.", "tag_projection_layer.": "classifier."}
_UNUSED = ("bert.pooler.", "bert.embeddings.position_ids")


@dataclass(frozen=True)
class Checkpoint:
    config: BertConfig
    weights: dict[str, Tensor]
    """Named as in BertForTokenClassification."""
    tags: list[str]
    pieces: dict[str, int]
    lowercase: bool
    archive: Path | None
    """The unpacked AllenNLP archive, if it came from one."""

    def cutter(self) -> Cutter:
        """Gives a tokenizer that, as in AllenNLP, applies WordPiece to words as they are."""
        model = WordPiece(self.pieces, unk_token="[UNK]", max_input_chars_per_word=100)

        def split(words: list[str]) -> list[list[int]]:
            cased = [word.lower() for word in words] if self.lowercase else words
            return [[piece.id for piece in model.tokenize(word)] for word in cased]

        opening, closing, padding, unknown = (
            self.pieces[f"[{name}]"] for name in ("CLS", "SEP", "PAD", "UNK")
        )
        window = self.config.max_position_embeddings
        return Cutter(split, [opening], [closing], padding, unknown, window)


def fetch_tagger(params: RoleParams, scratch: Path, facts: dict[str, Any]) -> tuple[Path, str]:
    """Gives the tagger's folder, and what the user calls it."""
    path, origin = Path(params.path), params.path
    if params.download is not None:
        path, record = download(params.download)
        origin = params.download.file
        facts.update(sources=[record])
    elif params.name is not None:
        model = _noted(locate(EncoderParams(name=params.name, revision=params.revision)), facts)
        path, origin = model.files(_HUB_FILES), params.name
    if path.is_dir():
        return path, origin
    unpack(path, scratch)
    return scratch, origin


def read_checkpoint(
    folder: Path, origin: str, params: RoleParams, facts: dict[str, Any]
) -> Checkpoint:
    if any(folder.glob("*.safetensors")):
        checkpoint = _from_transformers(Pretrained(str(folder), None), origin)
    else:
        checkpoint = _from_archive(Archive.read(folder, origin), params, facts)
    if not {"O", "B-V"} <= set(checkpoint.tags):
        raise UserError(f"{origin} is no role labeler: its tags do not include O and B-V.")
    if max(checkpoint.pieces.values()) >= checkpoint.config.vocab_size:
        raise UserError(f"{origin} was trained on other word pieces. Name its encoder as `bert`.")
    listing = json.dumps(checkpoint.pieces, sort_keys=True).encode()
    facts.update(word_pieces_sha256=hashlib.sha256(listing).hexdigest())
    return checkpoint


def save_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """Saves a checkpoint as a `transformers` folder, which names nothing outside itself."""
    config = copy.deepcopy(checkpoint.config)
    config.architectures = ["BertForTokenClassification"]
    config.id2label = dict(enumerate(checkpoint.tags))
    config.label2id = {tag: index for index, tag in enumerate(checkpoint.tags)}
    config.save_pretrained(folder)
    BertTokenizer(checkpoint.pieces, do_lower_case=checkpoint.lowercase).save_pretrained(folder)
    save_tensors(checkpoint.weights, folder / "model.safetensors", {"format": "pt"})


def _from_archive(archive: Archive, params: RoleParams, facts: dict[str, Any]) -> Checkpoint:
    """Reads an archive, which lacks its word pieces and, as a rule, its encoder's configuration."""

    def named(name: str) -> Pretrained:
        name = params.bert or name
        if Path(name).is_dir():
            return Pretrained(name, None)
        if Path(name).is_absolute():
            raise UserError(f"The archive's encoder was the folder {name}. Name it as `bert`.")
        return _noted(locate(EncoderParams(name=name, revision=PINNED.get(name))), facts)

    if isinstance(archive.bert, str):
        config = named(archive.bert).load(AutoConfig)
    else:
        config = BertConfig.from_dict(archive.bert)
    weights = {}
    for name, value in archive.weights.items():
        head, dot, rest = name.partition(".")
        weights[_RENAMED.get(head + dot, head + dot) + rest] = value
    return Checkpoint(
        config,
        {name: value for name, value in weights.items() if not name.startswith(_UNUSED)},
        archive.tags,
        named(archive.vocabulary).tokenizer().get_vocab(),
        lowercase="uncased" in archive.vocabulary,
        archive=archive.folder,
    )


def _from_transformers(saved: Pretrained, origin: str) -> Checkpoint:
    config = saved.load(AutoConfig)
    if config.architectures != ["BertForTokenClassification"]:
        raise UserError(f"{origin} is no role labeler: it is not a BertForTokenClassification.")
    model: Any = saved.load(AutoModelForTokenClassification, use_safetensors=True)
    tokenizer = saved.tokenizer()
    tags = [config.id2label[index] for index in range(config.num_labels)]
    lowercase = getattr(tokenizer, "do_lower_case", False)
    return Checkpoint(config, model.state_dict(), tags, tokenizer.get_vocab(), lowercase, None)


def _noted(model: Pretrained, facts: dict[str, Any]) -> Pretrained:
    if model.describe() not in (listed := facts.setdefault("pretrained", [])):
        listed.append(model.describe())
    return model
