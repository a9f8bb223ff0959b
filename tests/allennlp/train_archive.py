"""Runs under AllenNLP's Python: `train_archive.py ENCODER CONLL_FOLDER EPOCHS RATE OUTPUT`."""

import sys

import allennlp_models.structured_prediction  # noqa: F401 (registers srl and srl_bert)
from allennlp.commands.train import train_model
from allennlp.common import Params

encoder, corpus, epochs, rate, output = sys.argv[1:]
config = {
    "dataset_reader": {"type": "srl", "bert_model_name": encoder},
    "data_loader": {"batch_sampler": {"type": "bucket", "batch_size": 16}},
    "train_data_path": corpus,
    "model": {"type": "srl_bert", "bert_model": encoder, "ignore_span_metric": True},
    "trainer": {
        "optimizer": {"type": "adam", "lr": float(rate)},
        "num_epochs": int(epochs),
        "cuda_device": -1,
        "run_confidence_checks": False,
    },
}
train_model(Params(config), output, file_friendly_logging=True)
