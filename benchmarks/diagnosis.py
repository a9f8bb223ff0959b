"""Looks inside trained runs of MRIIM and MSMM, on dev, and adds what it sees to diagnosis.json.

python -m benchmarks.diagnosis RUN...        # in the project that trained them
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from models.layers.attention import masked_softmax
from pipeline.compute.buckets import sorted_batches
from pipeline.core.formats import read_json, write_json
from pipeline.core.params import read_yaml
from pipeline.learning.matcher.dataset import load_dataset
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.store import SavedRun
from pipeline.learning.scores import score

RESULTS = Path(__file__).resolve().with_suffix(".json")


def mriim(model, batches):
    """Measures how much the cosine feature counts, and where both attentions put their weight."""
    inputs, states, measures = [], [], defaultdict(list)

    def keep_input(_, given):
        inputs.append(torch.cat(given[0], -1).requires_grad_())
        return inputs[-1], given[1]

    model.encoder.register_forward_pre_hook(keep_input)
    model.encoder.register_forward_hook(lambda _, __, output: states.append(output))
    inward = model.encoder.ahead.weight_ih_l0
    for batch, labels in batches:
        inputs.clear(), states.clear()
        output, mask = model(batch), batch.left.mask
        [gradient] = torch.autograd.grad(model.loss(output, labels), inputs[0])
        words = inputs[0][mask]
        by_cosine, by_all = (words[:, -1:] @ inward[:, -1:].T).var(0), (words @ inward.T).var(0)
        sway = (gradient[mask] * (words - words.mean(0))).square().sum(0)
        query, key, _ = model.query_key_value(states[0]).chunk(3, -1)
        inner = masked_softmax(query @ key.mT * query.shape[-1] ** -0.5, mask)
        same = (batch.left.words.unsqueeze(2) == batch.right.words.unsqueeze(1)) & mask[..., None]
        for name, value in {
            "cosine_share_of_gates": by_cosine.sum() / by_all.sum(),
            "cosine_share_of_gradient": sway[-1] / sway.sum(),
            "self_attention_on_the_word_itself": inner.diagonal(0, 1, 2)[mask].mean(),
            "co_attention_on_the_same_word": (output.attention * same).sum(2)[same.any(2)].mean(),
        }.items():
            measures[name].append(value.item())
    return {name: float(np.nanmean(values)) for name, values in measures.items()}


@torch.no_grad()
def msmm(model, batches):
    """Scores each stage alone, and the choice between them."""
    outputs, labels = zip(*((model(batch), labels) for batch, labels in batches), strict=True)
    labels = torch.cat(labels).numpy()
    first, second = (torch.cat([o.stage_logits[n] for o in outputs]) for n in (0, 1))
    answers = {"first": first, "second": second, "chosen": torch.cat([o.logits for o in outputs])}
    return {
        "first_stage_answers": (torch.cat([o.stage for o in outputs]) == 1).float().mean().item(),
        "stages_disagree": (first.argmax(1) != second.argmax(1)).float().mean().item(),
    } | {
        f"{name}_macro_f1": score(labels, logits.double().softmax(1).numpy(), None)["macro_f1"]
        for name, logits in answers.items()
    }


def diagnose(run):
    params = RunParams(**read_yaml(Path("params.yaml"))["runs"][run])
    folder, cpu = Path(f"runs/{run}/model"), torch.device("cpu")
    saved = SavedRun.load(folder)
    dataset = load_dataset(params.dataset, saved.needs, saved.characters)
    examples, rows = saved.examples(dataset, folder, cpu), dataset.rows("dev")[:2000]
    batches = [examples.batch(rows[batch]) for batch in sorted_batches(examples.sizes[rows], 128)]
    look = {"mriim": mriim, "msmm": msmm}[params.model]
    measures = look(saved.load_model(folder, saved.seeds[0], cpu), batches)
    return {name: round(value, 4) for name, value in measures.items()}


if __name__ == "__main__":
    earlier = read_json(RESULTS) if RESULTS.exists() else {}
    write_json(RESULTS, earlier | {run: diagnose(run) for run in sys.argv[1:]})
