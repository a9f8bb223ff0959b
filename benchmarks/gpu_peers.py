"""What the GPU benchmark holds our training against, and its clock."""

import os
import shutil
import statistics
import subprocess
import time
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import torch

BATCH, SECONDS = 128, 2


def now(device):
    """A GPU is waited for, so that queued work counts."""
    if device.type != "cpu":
        torch.get_device_module(device).synchronize()
    return time.perf_counter()


def pairs_a_second(work, device):
    """`work` gives the number of pairs that it did. Call it once before, to warm up."""
    started, pairs = now(device), 0
    while time.perf_counter() - started < SECONDS:
        pairs += work()
    return round(pairs / (now(device) - started))


@contextmanager
def busy_share(device, found, key):
    """Adds the share of the time in which a kernel ran, if NVIDIA's driver can tell."""
    if device.type != "cuda" or not shutil.which("nvidia-smi"):
        yield
        return
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[device.index or 0]
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=100"]
    command = ["nvidia-smi", f"--id={card}", *query]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sampler:
        try:
            yield
        finally:
            sampler.terminate()
        samples = [int(word) for word in sampler.stdout.read().split() if word.isdigit()]
    found[key] = round(statistics.fmean(samples) / 100, 2) if samples else None


def plain_step(setup, params, device):
    """Gives a step of the same model in a plain loop: shuffled batches, fp32 and Adam."""
    model, rows, random = setup.build(), setup.dataset.rows("train"), np.random.default_rng(1)
    model.embedding.requires_grad_(params.tune_vectors)
    weights = [weight for weight in model.to(device).parameters() if weight.requires_grad]
    adam = torch.optim.Adam(weights, params.encoder_rate)

    def step():
        batch, labels = setup.examples.batch(random.choice(rows, BATCH))
        adam.zero_grad()
        model.loss(model(batch), labels).backward()
        if params.clip:
            torch.nn.utils.clip_grad_norm_(weights, params.clip)
        adam.step()
        return BATCH

    return step


def library_trainer(setup, params, compute):
    """Gives the pairs a second of sentence-transformers' trainer, on a bi-encoder's texts.

    It has our precision, and freezes the input embeddings as we do.
    """
    if missing := [name for name in ("datasets", "accelerate") if not find_spec(name)]:
        print(f"sentence-transformers' trainer is not timed: install {' and '.join(missing)}.")
        return None
    import sentence_transformers as library
    from datasets import Dataset
    from sentence_transformers.sentence_transformer.losses import CosineSimilarityLoss
    from transformers import TrainerCallback

    marks, device = [], compute.device

    class Clock(TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            marks.append(now(device))
            control.should_training_stop = marks[-1] - marks[0] > SECONDS

    model = library.SentenceTransformer(params.encoder.path, device=str(device))
    model.max_seq_length = max(params.max_left, params.max_right)
    model[0].auto_model.get_input_embeddings().requires_grad_(False)
    rows = np.resize(setup.dataset.rows("train"), 100 * BATCH)
    pairs = {side: setup.dataset.column(side)[rows].tolist() for side in ("left", "right")}
    pairs["score"] = (setup.dataset.column("label")[rows] > 0).astype(float).tolist()
    arguments = library.SentenceTransformerTrainingArguments(
        "scratch/library",
        per_device_train_batch_size=BATCH,
        max_steps=10**6,
        use_cpu=device.type == "cpu",
        bf16=compute.precision == "bf16",
        fp16=compute.precision == "fp16",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    library.SentenceTransformerTrainer(
        model,
        arguments,
        Dataset.from_dict(pairs),
        loss=CosineSimilarityLoss(model),
        callbacks=[Clock()],
    ).train()
    return round(BATCH * (len(marks) - 1) / (marks[-1] - marks[0]))
