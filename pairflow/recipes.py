"""The params that suit a user's own corpus, by its language, size and lengths."""

import math
from dataclasses import fields
from typing import Any

import numpy as np

from pipeline.core.errors import UserError
from pipeline.core.params import NONE
from pipeline.ingest.corpus import Corpus
from pipeline.matcher.registry import architecture, model_names

DEFAULT_MODEL = "esim"
_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_ENCODERS = {"en": _MINILM, "zh": "google-bert/bert-base-chinese"}
_FEWEST_ANSWERS = 10
_OPTIONS: dict[str, dict[str, Any]] = {
    "msmm": {"wordnet": "boost", "temperature": 0.6},
    "re2": {"temperature": 0.6},
}

Sections = dict[str, dict[str, Any]]


def is_faq(corpus: Corpus) -> bool:
    return corpus.task == "qa" and all(p.label == 1 for p in corpus.pairs if p.split == "train")


def sections_for(name: str, corpus: Corpus, models: list[str], encoder: str | None) -> Sections:
    """The entries of every section of params.yaml but `datasets`."""
    dataset = f"{name}_3" if is_faq(corpus) else name
    sections: Sections = {"runs": {}}
    if is_faq(corpus):
        sections["three_class"] = {dataset: _three_class(name, corpus)}
    features = {
        "vectors": (name, _vectors(name, corpus), f"data/vectors/{name}"),
        "srl": (dataset, _ROLES, f"data/srl/{dataset}.parquet"),
        "wordnet": (dataset, {"identical_unknown": True}, f"data/wordnet/{dataset}.parquet"),
        "graph": (dataset, {"size": 64}, f"data/graph/{dataset}"),
    }
    for model in models:
        if model not in model_names():
            raise UserError(f"There is no model '{model}'. Choose from {', '.join(model_names())}.")
        defaults = architecture(model, {}, model).options
        if corpus.language != "en" and defaults.needs & {"srl", "wordnet", "graph"}:
            raise UserError(
                f"{model} reads WordNet, which exists for English only, and these texts are "
                "Chinese. Choose another --model, such as esim or re2."
            )
        needs = dict.fromkeys(features, NONE)
        for slot, (key, entry, path) in features.items():
            if slot in defaults.needs:
                sections.setdefault(slot, {})[key], needs[slot] = dict(entry), path
        small = {"hidden": 100, "dropout": 0.2}
        options = {f.name: small[f.name] for f in fields(defaults) if f.name in small}
        run: dict[str, Any] = {"dataset": dataset, "model": model, "seeds": [1], "needs": needs}
        run |= {"options": options | _OPTIONS.get(model, {}), **_training(corpus)}
        if "encoder" in defaults.needs:
            run |= {"encoder": {"name": encoder or _ENCODERS[corpus.language]}, "options": {}}
            run |= {"epochs": 2, "batch_size": 32, "average": 0, "clip": 1}
        if corpus.task == "pairs" and len(corpus.classes) == 2 and needs["wordnet"] == NONE:
            run["swap_sides"] = True
        sections["runs"][f"{name}-{model}"] = run
    if encoder and not any("encoder" in run for run in sections["runs"].values()):
        raise UserError("--encoder goes with `--model cross_encoder`.")
    return sections


_ROLES = {"labeler": "data/labeler", "path": NONE, "by_sentence": True}


def _three_class(name: str, corpus: Corpus) -> dict[str, Any]:
    answers = len({pair.right.lower() for pair in corpus.pairs})
    if answers < _FEWEST_ANSWERS:
        raise UserError(f"A FAQ needs {_FEWEST_ANSWERS} different answers; this has {answers}.")
    last = min(100, answers)
    return {
        "dataset": name,
        "related": {"first": 1, "last": last, "count": 3},
        "unrelated": {"first": last - 1, "last": last, "count": 2},
        "fill_unrelated": True,
    }


def _vectors(name: str, corpus: Corpus) -> dict[str, Any]:
    """A Chinese word that training never saw is mostly made of characters that it did see."""
    source: dict[str, Any] = {"source": "encoder", "name": _MINILM}
    if corpus.language == "zh":
        source = {"source": "skipgram", "size": 128, "characters": True}
    return {"dataset": name, **source, "path": NONE, "center": True, "norm": 5}


def _training(corpus: Corpus) -> dict[str, Any]:
    pairs = [pair for pair in corpus.pairs if pair.split == "train"]
    rows = len(pairs) * (6 if is_faq(corpus) else 1)
    batch = 128 if rows > 20_000 else 64 if rows > 5_000 else 16
    steps = math.ceil(rows / batch)

    def limit(texts: list[str]) -> int:
        sizes = [len(text if corpus.language == "zh" else text.split()) for text in texts]
        return int(np.clip(10 * math.ceil(np.quantile(sizes, 0.95) * 1.1 / 10), 20, 100))

    return {
        "match_features": True,
        "max_left": limit([pair.left for pair in pairs]),
        "max_right": limit([pair.right for pair in pairs]),
        "epochs": int(np.clip(600 // steps, 4, 20)),
        "batch_size": batch,
        "learning_rate": 0.002,
        "warmup_steps": min(50, steps),
        "decay": "linear",
        "clip": 5,
        "select_by": "macro_f1",
    }
