"""WikiQA_3's test pairs through an exported cross-encoder, and through sentence-transformers.

Ours is exported with --int8, and goes from raw text to probabilities. The peer has the same weights
in fp32 and gets the texts cut to the same words. It has no place for the run's match features, so
their logits are added to its own after the timing. The export without --int8 is timed beside them.
"""

import shutil
from pathlib import Path

import numpy as np
import torch

from benchmarks.inputs import timed, trained_project
from lineage.kinds.find import find_run
from lineage.recorded import Recorded
from pairflow.releases.export import export_run
from pipeline.learning.matcher.store import ENCODER
from pipeline.serving.folder import read_folder
from pipeline.serving.predictor import open_predictor

RUN, FOLDER = "wikiqa_3-teacher", Path("exports")


def test_rows():
    return find_run(RUN, Recorded(trained_project())).outcomes("test")


def prepare(name):
    project = trained_project(f"evaluate@{RUN}")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    for form in ("fp32", "int8"):
        export_run(project, RUN, (FOLDER / form).resolve(), int8=form == "int8")


def ours(name, form="int8"):
    pairs = [row.key[:2] for row in test_rows()]
    with open_predictor(read_folder(FOLDER / form), device="cpu") as predictor:
        predictor(pairs[:64])
        return timed(lambda: predictor(pairs).argmax(1), 3 if form == "int8" else 1)


def peer(name):
    from sentence_transformers import CrossEncoder
    from transformers import AutoModelForSequenceClassification

    pairs, bundle = [row.key[:2] for row in test_rows()], read_folder(FOLDER / "fp32")
    with open_predictor(bundle, device="cpu") as predictor:
        own, dataset, saved = predictor.model, predictor._dataset(pairs), predictor.saved
    config = own.encoder.config
    config.num_labels = len(saved.classes)
    whole = AutoModelForSequenceClassification.from_config(config)
    whole.base_model.load_state_dict(own.encoder.state_dict())
    whole.classifier.load_state_dict(own.head[1].state_dict())
    shutil.copytree(bundle.model / ENCODER, FOLDER / "peer", dirs_exist_ok=True)
    whole.save_pretrained(FOLDER / "peer")

    model = CrossEncoder(str(FOLDER / "peer"), device="cpu", activation_fn=torch.nn.Identity())
    words, limits = dataset.words, saved.limits
    cut = [
        (" ".join(words[a][: limits.left]), " ".join(words[b][: limits.right])) for a, b in pairs
    ]
    model.predict(cut[:64])
    seconds, logits = timed(lambda: model.predict(cut), 3)
    examples = saved.examples(dataset, bundle.model, torch.device("cpu"))
    with torch.no_grad():
        prior = own.prior(examples.batch(np.arange(len(pairs)))[0])
    return seconds, (torch.from_numpy(logits) + prior).argmax(1).numpy()


def compare(name, quantised, peer):
    labels, (seconds, exact) = (
        np.array([row.expected[0] for row in test_rows()]),
        ours(name, "fp32"),
    )
    first, second = (float((side == labels).mean()) for side in (quantised, peer))
    facts = {"pairs": len(labels), "accuracy": first, "peer_accuracy": second, "fp32_s": seconds}
    facts |= {
        "equal": float((quantised == peer).mean()),
        "fp32_equal": float((exact == peer).mean()),
    }
    return abs(first - second) <= 0.003, {key: round(value, 4) for key, value in facts.items()}
