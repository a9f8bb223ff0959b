"""The native backend on made-up taggers. tests/allennlp holds it against the real AllenNLP."""

import io
import json
import os
import shutil
import tarfile

import pyarrow as pa
import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertForTokenClassification

from pipeline.compute.device import choose
from pipeline.core.errors import UserError
from pipeline.core.tables import write_table
from tests.support import MINILM

NAME = "sample_wikiqa_3"
TAGS = ["O", "B-V", "B-ARG0", "I-ARG0", "B-ARG1", "I-ARG1"]
TEXTS = [
    "",
    "?",
    "the miners founded café zoë in 1750 .",
    "unpronounceable " * 300 + "the miners founded it " + "xqzj " * 200,
]


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(1)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(**sizes, intermediate_size=16, id2label=dict(enumerate(TAGS)))
    return BertForTokenClassification(config)


@pytest.fixture
def tag(bare, built):
    table = pa.table({"text": TEXTS, "words": [text.split() for text in TEXTS]})
    write_table(bare / f"data/tokens/{NAME}.parquet", "tokens", table, language="en")

    def run(env=None, **settings):
        common = {"labeler": str(built / "data/labeler")}
        bare.set(f"srl.{NAME}", common | settings)
        if env:
            bare.call("python", "-m", "pipeline", f"srl@{NAME}", env=env)
        else:
            bare.stages(f"srl@{NAME}")
        return bare.rows(f"data/srl/{NAME}.parquet")

    return run


def pickled(content):
    torch.save(content, buffer := io.BytesIO())
    return buffer.getvalue()


def archive(path, model, changes=None):
    config = {
        "dataset_reader": {"type": "srl", "bert_model_name": "bert-base-uncased"},
        "model": {"type": "srl_bert", "bert_model": model.config.to_dict()},
    }
    weights = {
        name.replace("bert.", "bert_model.").replace("classifier", "tag_projection_layer"): value
        for name, value in model.state_dict().items()
    }
    weights["bert_model.embeddings.position_ids"] = torch.arange(512)
    files = {
        "config.json": json.dumps(config).encode(),
        "weights.th": pickled(weights),
        "vocabulary/labels.txt": "\n".join(TAGS).encode(),
    }
    with tarfile.open(path, "w:gz") as content:
        for name, data in (files | (changes or {})).items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname = tarfile.SYMTYPE, data
                content.addfile(member)
            elif data is not None:
                member.size = len(data)
                content.addfile(member, io.BytesIO(data))
    return {"path": path.name, "bert": MINILM}


@pytest.mark.slow
def test_an_archive_a_folder_and_a_hub_model_give_the_same_tags(bare, tag, model, tmp_path):
    rows = tag(**archive(bare / "model.tar.gz", model))
    assert [{len(tags) for tags in row["tags"]} for row in rows] == [{0}, {1}, {8}, {504}]
    assert [row["tags"] for row in rows[:2]] == [[[]], [["O"]]]
    assert len({one for row in rows for tags in row["tags"] for one in tags}) > 2
    receipt = bare.read(f"receipts/srl@{NAME}.json")
    assert (receipt["precision"], receipt["pretrained"][0]["name"]) == (choose().precision, MINILM)

    shutil.unpack_archive(bare / "model.tar.gz", bare / "unpacked", filter="data")
    assert tag(path="unpacked", bert=MINILM) == rows
    model.save_pretrained(bare / "saved")
    AutoTokenizer.from_pretrained(MINILM).save_pretrained(bare / "saved")
    assert tag(path="saved") == rows

    stored, commit = tmp_path / "hub/models--someone--roles", "a" * 40
    shutil.copytree(bare / "saved", stored / "snapshots" / commit)
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    assert tag(env=offline, name="someone/roles", revision=commit) == rows
    assert bare.read(f"receipts/srl@{NAME}.json")["pretrained"][0]["revision"] == commit


def test_a_labeler_from_another_project_can_be_the_tagger(tag, built):
    assert tag(path=str(built / "data/labeler")) == tag()


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights.th": pickled({"w": MakesFolder()})}, "runs no pickled code"),
        ({"weights.th": pickled({"w": torch.ones(9)})[:200]}, "weights.th is damaged"),
        ({"../ran": b"x"}, "leads outside"),
        ({"vocabulary/../../ran": b"x"}, "leads outside"),
        ({"config.json": "params.yaml"}, "a link"),
        ({"vocabulary/labels.txt": None}, "has no vocabulary/labels.txt"),
        ({"vocabulary/labels.txt": b"O\nB-V"}, "do not fit"),
        ({"vocabulary/labels.txt": b"O\nB-PER"}, "no role labeler"),
        ({"config.json": b'{"model": {"type": "esim"}}'}, "type esim, not srl_bert"),
        ({"config.json": b"["}, "not an srl_bert's"),
    ],
)
def test_a_bad_archive_is_refused(bare, tag, model, changes, message):
    with pytest.raises(UserError, match=message):
        tag(**archive(bare / "model.tar.gz", model, changes))
    assert not (bare / "ran").exists() and not (bare / "data/srl").exists()


def test_a_truncated_archive_and_a_missing_environment_are_named(bare, tag, model, monkeypatch):
    settings = archive(path := bare / "model.tar.gz", model)
    monkeypatch.setenv("PAIRFLOW_CACHE", str(bare / "cache"))
    monkeypatch.delenv("PAIRFLOW_ALLENNLP_PYTHON", raising=False)
    with pytest.raises(UserError, match="pairflow install-allennlp"):
        tag(**settings, backend="allennlp")
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(UserError, match="not a whole tar archive"):
        tag(**settings)
