"""Estimates a stage's time from its params, its dataset's size and timings of this machine."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from lineage.estimates.probes import Pace, encoder_shape, layer_pace, model_pace, slowness
from lineage.estimates.sizes import Size, size_of, treebank_sentences
from lineage.results import own_files, recipe, reference_files
from lineage.status import Status
from pipeline.compute.device import Compute, choose
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.core.machine import processor
from pipeline.core.params import NONE, read_yaml
from pipeline.features.faq.params import FEWEST_DEV_QUESTIONS, FaqParams
from pipeline.features.pretrained.params import EncoderParams
from pipeline.features.vectors.params import InputEmbeddings, SkipGram, VectorParams
from pipeline.learning.distillation.params import MinedParams
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.training.setup import read_features
from pipeline.stages.srl_train.params import LabelerParams

_START_S = {"python": 1.0, "torch": 4.0, "transformers": 8.0}
"""What a stage takes to load its libraries, on the reference machine."""
_LIGHT = {
    "ingest": (0.5, 12e-6, 0),
    "segment": (0.5, 0, 4e-6),
    "three_class": (1.5, 150e-6, 0),
    "check": (0.3, 4e-6, 0),
    "derived_check": (0.3, 4e-6, 0),
    "card": (2, 30e-6, 0),
    "derived_card": (2, 30e-6, 0),
    "suspects": (2, 1e-3, 0),
    "wordnet": (4, 0, 12e-6),
    "graph": (10, 0, 50e-6),
    "distil_mine": (2, 150e-6, 0),
    "faq_encoder": (15, 0, 0),
    "faq_mine": (2, 150e-6, 0),
    "faq_evaluate": (1, 30e-6, 0),
}
"""The seconds of each run, each row and each word, on the reference machine."""
_SENTENCE, _PREDICATES = 16, 3.9  # the words and the predicates of a usual one
_PADDING = 1.15  # of a batch's words
_PIECES = 1.4  # of a word


class Estimate(NamedTuple):
    seconds: float
    at_most: bool = False
    """Whether it counts every epoch, though training may stop early."""


class Estimator:
    """Estimates the stages of the project in the working folder, as `dvc repro` runs them."""

    def __init__(self, status: Status) -> None:
        self._status, self._params = status, read_yaml(Path("params.yaml"))
        self._size: Callable[[str], Size] = cache(lambda name: size_of(name, self._params))
        self._pace: Callable[[str], Pace] = cache(self._run_pace)
        files = (*reference_files(Path()), *own_files(Path()))
        entries = (entry for file in files for entry in read_json(Path(file)))
        self._epochs = {e["recipe"]: e["epochs"] for e in entries if {"recipe", "epochs"} <= {*e}}

    def __call__(self, stage: str) -> Estimate:
        """Raises a UserError that says why, where nothing tells the time."""
        kind, _, key = stage.partition("@")
        if kind == "train":
            return self._training(key)
        if earlier := self._earlier_receipt(stage):
            return Estimate(earlier["duration_s"] + self._start("python"))
        if kind in _LIGHT:
            size, (fixed, by_row, by_word) = self._size(self._dataset(key)), _LIGHT[kind]
            work = fixed + by_row * size.rows + by_word * size.words
            return Estimate(self._start("python") + work * slowness())
        if (seconds := self._other(kind, key)) is None:
            raise UserError("it has left no receipt on this machine")
        return Estimate(seconds)

    def _other(self, kind: str, key: str) -> float | None:
        match kind:
            case "ingest_ewt":
                return self._start("python") + 3 * slowness()
            case "report":
                return self._start("torch") + len(self._params["runs"]) * slowness()
            case "word2vec":
                return self._vectors(key)
            case "evaluate" | "distil_score":
                run = self._run(key)
                size = self._size(run.dataset)
                rows = size.dev + size.test if kind == "evaluate" else self._taught(key, size)
                scoring = len(run.seeds) * rows * self._pace(key).scoring
                return self._set_up(run, size) + 2 * slowness() + scoring
            case "untrained":
                size, entry = self._size(key), self._params["untrained"][key]
                encoder = EncoderParams(
                    **{k: entry[k] for k in entry.keys() & {"name", "revision", "path"}}
                )
                pace = _encoder_pace(encoder, (size.left + size.right) / 2, 32, choose())
                rows = size.dev + size.test + min(size.train, 3000)
                texts = 2 * min(rows, size.words / (size.left + size.right))  # each only once
                return self._start("transformers") + texts * pace.scoring
            case "srl_train" | "srl":
                return self._start("transformers") + self._labeler(key)
            case "faq_train" | "faq_select":
                return self._faq(kind, FaqParams(**self._params["faqs"][key]))
        return None

    def _training(self, name: str) -> Estimate:
        """Counts the epochs that the same params took before, here or in results/; or else all."""
        run, stage = self._run(name), f"train@{name}"
        size, pace = self._size(run.dataset), self._pace(name)
        epochs = self._epochs.get(recipe(name, self._status.graph, self._status.parents))
        if earlier := self._earlier_receipt(stage):
            epochs = earlier["epochs"]
        count = sum(seed["run"] for seed in epochs.values()) if epochs else None
        rows = self._taught(run.teacher, size) if run.teacher else size.train
        epoch = rows * pace.training + size.dev * pace.scoring
        seconds = self._set_up(run, size) + (count or run.epochs * len(run.seeds)) * epoch
        return Estimate(seconds, count is None and run.epochs > run.patience + 1)

    def _run_pace(self, name: str) -> Pace:
        run = self._run(name)
        size = self._size(run.dataset)
        left, right = min(size.left, run.max_left), min(size.right, run.max_right)
        if run.encoder:
            compute = choose(run.device, run.precision)
            return _encoder_pace(run.encoder, left + right, run.batch_size, compute, run.options)
        width, stretch = 0, _PADDING
        if path := read_features(run, f"runs.{name}").get("vectors"):
            vectors = self._vector_params(Path(path).name)
            width, stretch = _width(vectors), _PADDING * (1.7 if vectors.characters else 1)
        return model_pace(run, round(left * stretch) or 1, round(right * stretch) or 1, width)

    def _vectors(self, key: str) -> float:
        vectors = self._vector_params(key)
        if isinstance(vectors, InputEmbeddings):
            return self._start("transformers") + 3 * slowness()
        if isinstance(vectors, SkipGram):
            passes = self._size(vectors.dataset).words * vectors.epochs
            by_word = (1.1e-6 + 3e-9 * vectors.size) * (1.5 if vectors.subwords else 1)
            return self._start("python") + (2 + passes * by_word) * slowness()
        raise UserError("that depends on the size of its file")

    def _labeler(self, dataset: str) -> float:
        """Estimates the labeler's training, or with a dataset its tagging of that."""
        labeler = LabelerParams(**self._params["srl_train"])
        compute = choose(labeler.device, labeler.precision)
        pace = _encoder_pace(labeler.encoder, _SENTENCE, labeler.batch_size, compute)
        passes = 1.4 if labeler.single_pass else 1 + _PREDICATES  # the heads take a share
        if not dataset:
            sentences = treebank_sentences(self._params["ewt"].get("path", NONE))
            return sentences * passes * labeler.epochs * (pace.training + pace.scoring / 6)
        if any(self._params["srl"][dataset].get(key) for key in ("download", "name")):
            raise UserError("that depends on its pretrained tagger")
        return self._size(dataset).words / _SENTENCE * passes * pace.scoring

    def _faq(self, kind: str, faq: FaqParams) -> float:
        size = self._size(faq.dataset)
        pace = _encoder_pace(faq.encoder, _SENTENCE, faq.tune.batch_size, choose("cpu"))
        tuned = faq.tune.epochs * (size.dev >= FEWEST_DEV_QUESTIONS)
        sentences = size.words / _SENTENCE
        work = {
            "faq_train": tuned
            and self._start("transformers") + 2 * tuned * sentences * pace.training,
            "faq_select": (4 + 5e-3 * size.train) * slowness()
            + ((2 if tuned else 1) * sentences + 4 * size.dev + 3 * size.test) * pace.scoring,
        }
        return self._start("python") + work[kind]

    def _taught(self, teacher: str, size: Size) -> float:
        """Counts the training rows together with those that are mined for this teacher."""
        mined = MinedParams(**self._params["teachers"][teacher].get("mine", {})).count
        return size.train * (1 + mined * size.questions / size.rows)

    def _set_up(self, run: RunParams, size: Size) -> float:
        return (
            self._start("transformers" if run.encoder else "torch") + 3e-5 * size.rows * slowness()
        )

    def _start(self, library: str) -> float:
        return _START_S[library] * slowness()

    def _run(self, name: str) -> RunParams:
        return RunParams(**self._params["runs"][name])

    def _vector_params(self, key: str) -> VectorParams:
        return TypeAdapter(VectorParams).validate_python(self._params["vectors"][key])

    def _dataset(self, key: str) -> str:
        """A stage's key is a dataset, or a run of one."""
        runs = self._params["runs"] | self._params.get("faqs", {})
        return str(runs[key]["dataset"]) if key in runs else key

    def _earlier_receipt(self, stage: str) -> dict[str, Any] | None:
        """Reads the stage's receipt, if it ran on this processor with today's params."""
        declared = self._status.graph[stage]
        receipt = read_json(path) if (path := Path(declared.receipt)).exists() else {}
        here = receipt.get("machine", {}).get("processor") == processor()
        return receipt if here and receipt["params"] == declared.params else None


def _encoder_pace(
    encoder: EncoderParams,
    words: float,
    batch_size: int,
    compute: Compute,
    options: dict[str, Any] | None = None,
) -> Pace:
    layers, width = encoder_shape(encoder)
    layers = (options or {}).get("layers") or layers
    frozen = min(layers, (options or {}).get("frozen_layers") or 0)
    layer = layer_pace(width, round(words * _PIECES * _PADDING) + 2, batch_size, compute)
    return Pace((layers - frozen) * layer.training + frozen * layer.scoring, layers * layer.scoring)


def _width(vectors: VectorParams) -> int:
    if isinstance(vectors, InputEmbeddings):
        return encoder_shape(vectors.encoder)[1]
    return vectors.size if isinstance(vectors, SkipGram) else 300  # as most published files have
