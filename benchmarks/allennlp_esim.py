"""Runs under AllenNLP's Python: one epoch of its ESIM on esim.npz. Prints seconds and accuracy."""

import json
import sys
import time

import numpy as np
import torch
from allennlp.data import Vocabulary
from allennlp.modules import Embedding, FeedForward
from allennlp.modules.matrix_attention import DotProductMatrixAttention
from allennlp.modules.seq2seq_encoders import LstmSeq2SeqEncoder
from allennlp.modules.text_field_embedders import BasicTextFieldEmbedder
from allennlp_models.pair_classification.models.esim import ESIM

settings = json.loads(sys.argv[1])
torch.set_num_threads(settings["threads"])
torch.manual_seed(settings["seed"])
arrays = {name: torch.from_numpy(values) for name, values in np.load("esim.npz").items()}
vectors, hidden, dropout = arrays["vectors"], settings["hidden"], settings["dropout"]
size = vectors.shape[1]
vocabulary = Vocabulary()
vocabulary.add_tokens_to_namespace(["0", "1"], "labels")
model = ESIM(
    vocabulary,
    BasicTextFieldEmbedder(
        {"tokens": Embedding(size, len(vectors), weight=vectors, trainable=False)}
    ),
    LstmSeq2SeqEncoder(size, hidden, bidirectional=True),
    DotProductMatrixAttention(),
    FeedForward(8 * hidden, 1, hidden, torch.nn.ReLU()),
    LstmSeq2SeqEncoder(hidden, hidden, bidirectional=True),
    FeedForward(8 * hidden, 1, hidden, torch.nn.Tanh(), dropout),
    FeedForward(hidden, 1, 2, torch.nn.Identity()),
    dropout,
)


def batches(split):
    count = sum(name.startswith(split) for name in arrays) // 3
    for number in range(count):
        left, right, labels = (arrays[f"{split}-{number}-{p}"] for p in ("left", "right", "labels"))
        yield {"tokens": {"tokens": left}}, {"tokens": {"tokens": right}}, labels


training = list(batches("train"))
adam = torch.optim.Adam([w for w in model.parameters() if w.requires_grad], settings["rate"])
schedule = torch.optim.lr_scheduler.LambdaLR(adam, lambda step: 1 - step / len(training))
started = time.perf_counter()
for batch in training:
    adam.zero_grad()
    model(*batch)["loss"].backward()
    adam.step()
    schedule.step()
seconds = time.perf_counter() - started

model.eval().get_metrics(reset=True)
with torch.no_grad():
    for batch in batches("dev"):
        model(*batch)
print(json.dumps([seconds, model.get_metrics()["accuracy"]]))
