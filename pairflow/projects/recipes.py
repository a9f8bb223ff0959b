"""The params that suit a user's own corpus, by its language, size and lengths."""

import math
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS
from pipeline.features.pretrained.params import pinned
from pipeline.readers.corpus import Corpus
from pipeline.readers.spelling import folded

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ENCODERS = {"en": _MINILM, "zh": "google-bert/bert-base-chinese"}
_FEWEST_ANSWERS = 3
"""In each split: one for each class."""
_MOST_TUNED = 400_000
"""The words that a default bi-encoder trains on in all, to be done in minutes on two cores."""
_OPTIONS: dict[str, dict[str, Any]] = {
    "msmm": {"wordnet": "boost", "temperature": 0.6},
    "re2": {"temperature": 0.6},
}

Sections = dict[str, dict[str, Any]]


def default_models(corpus: Corpus) -> list[str]:
    """A model that learns from nothing and, unless it would take long, a pretrained one."""
    return ["esim", "bi_encoder"] if _passes(corpus) else ["esim"]


def untrained_entry(language: str, encoder: str | None = None) -> dict[str, str]:
    return pinned(encoder or (_MINILM if language == "en" else MULTILINGUAL))


def sections_for(name: str, corpus: Corpus, models: list[str], encoder: str | None) -> Sections:
    """Gives a new dataset's runs and its baseline. `Draft.complete` adds their features."""
    from pipeline.learning.matcher.registry import architecture

    dataset = f"{name}_3" if corpus.right_only else name
    baseline = untrained_entry(corpus.language, encoder if "bi_encoder" in models else None)
    sections: Sections = {"runs": {}, "untrained": {dataset: baseline}}
    if corpus.right_only:
        sections["three_class"] = {dataset: _three_class(name, corpus)}
    for model in models:
        run = run_entry(dataset, model, corpus.language, _training(corpus), encoder)
        reads = architecture(model, {}, model).options.needs
        if model == "bi_encoder":
            run["epochs"] = _passes(corpus) or 1
        if (
            corpus.task == "pairs"
            and len(corpus.classes) == 2
            and not corpus.directed
            and "wordnet" not in reads
        ):
            run["swap_sides"] = True
        sections["runs"][f"{name}-{model}"] = run
    if encoder and not any("encoder" in run for run in sections["runs"].values()):
        raise UserError("--encoder goes with `--model bi_encoder` or `--model cross_encoder`.")
    return sections


def run_entry(
    dataset: str, model: str, language: str, training: dict[str, Any], encoder: str | None
) -> dict[str, Any]:
    """Gives a run's params. `training` suits a model with no pretrained encoder."""
    from pipeline.learning.matcher.registry import architecture, model_names

    if model not in model_names():
        raise UserError(f"There is no model '{model}'. Choose from {', '.join(model_names())}.")
    defaults = architecture(model, {}, model).options
    small = {"hidden": 100, "dropout": 0.2}
    options = {f.name: small[f.name] for f in fields(defaults) if f.name in small}
    run: dict[str, Any] = {"dataset": dataset, "model": model, "seeds": [1]}
    run |= {"options": options | _OPTIONS.get(model, {}), **training}
    if "encoder" in defaults.needs:
        run |= {"encoder": pinned(encoder or _ENCODERS.get(language, MULTILINGUAL)), "options": {}}
        run |= {"epochs": 2, "batch_size": 32, "average": 0, "clip": 1}
    if model == "bi_encoder":
        run["encoder"] = pinned(untrained_entry(language, encoder)["name"])
        run |= {"epochs": 3, "encoder_rate": 0.00005, "learning_rate": 0.002, "warmup_steps": 10}
    return run


def feature_entry(feature: str, dataset: str, language: str) -> dict[str, Any]:
    """Gives the usual entry under the section `feature`."""
    if feature == "vectors":
        return _vectors(dataset, language)
    if language != "en":
        raise UserError(
            f"A run of {dataset} reads roles or WordNet, which exist for English only, and its "
            f"language is '{language}'. Choose another model, such as esim or re2."
        )
    usual: Sections = {
        "srl": {"labeler": "data/labeler", "by_sentence": True},
        "wordnet": {"identical_unknown": True},
        "graph": {"size": 64},
    }
    return usual[feature]


def _three_class(name: str, corpus: Corpus) -> dict[str, Any]:
    if shortage := answer_shortage([(pair.split, pair.right) for pair in corpus.pairs]):
        raise UserError(
            f"{shortage} Add rows. If many questions share an answer, use `--task faq`, after "
            f"which `pairflow add-run {name} esim` adds a pair model."
        )
    return faq_three_class(name) | {"stable": True}


def answer_shortage(answers: Sequence[tuple[str, str]]) -> str | None:
    """Says why these right answers, each with its split, cannot make a stable 3-class set."""
    texts = {split: {folded(text) for at, text in answers if at == split} for split in SPLITS}
    texts["train"] -= texts["dev"] | texts["test"]
    if min(map(len, texts.values())) >= _FEWEST_ANSWERS:
        return None
    train, dev, test = map(len, texts.values())
    return (
        f"Each split needs {_FEWEST_ANSWERS} different answers to take its wrong ones from. Dev "
        f"has {dev:,}, test {test:,}, and train {train:,} that those two lack."
    )


def faq_three_class(name: str) -> dict[str, Any]:
    """Gives the params that add wrong answers to right ones, from one index for all splits."""
    return {
        "dataset": name,
        "related": {"first": 1, "last": 100, "count": 3},
        "unrelated": {"first": 99, "last": 100, "count": 2},
        "fill_unrelated": True,
    }


def _vectors(name: str, language: str) -> dict[str, Any]:
    """A Chinese word that training never saw is mostly made of characters that it did see."""
    source: dict[str, Any] = {
        "source": "encoder",
        **pinned(_MINILM if language == "en" else MULTILINGUAL),
    }
    if language == "zh":
        source = {"source": "skipgram", "size": 128, "characters": True}
    return {"dataset": name, **source, "center": True, "norm": 5}


def _length(text: str, language: str) -> int:
    return len(text if language in ("zh", "ja", "th") else text.split())


def _passes(corpus: Corpus) -> int:
    """Gives the epochs that a default bi-encoder has time for."""
    texts = (text for p in corpus.pairs if p.split == "train" for text in (p.left, p.right))
    words = sum(min(_length(text, corpus.language), 100) for text in texts)
    return min(3, _MOST_TUNED // max(1, words * (6 if corpus.right_only else 1)))


def _training(corpus: Corpus) -> dict[str, Any]:
    import numpy as np

    pairs = [pair for pair in corpus.pairs if pair.split == "train"]
    rows = len(pairs) * (6 if corpus.right_only else 1)
    batch = 128 if rows > 20_000 else 64 if rows > 5_000 else 16
    steps = math.ceil(rows / batch)

    def limit(texts: list[str]) -> int:
        sizes = [_length(text, corpus.language) for text in texts]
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
