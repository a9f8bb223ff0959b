"""Raw pairs through a run's own segmentation, vocabulary, labeler and WordNet matrices."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from pipeline.compute.device import choose
from pipeline.compute.params import DeviceName, Precision
from pipeline.core.errors import UserError
from pipeline.core.params import Params
from pipeline.features.roles.params import RoleParams
from pipeline.features.roles.texts import label_texts
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.tokens.segmenter import Segmenter
from pipeline.features.tokens.words import as_characters
from pipeline.features.wordnet.params import WordNetParams
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.predict import predict
from pipeline.learning.matcher.store import SavedRun, tokenizer_in
from pipeline.serving.language import ForeignTextWarning, is_foreign, reads_chinese
from pipeline.serving.new_words import NewWords

Pairs = Sequence[tuple[str, str]]
_PAIRS_AT_ONCE = 50_000
_MOST_NEW_WORDS = 1_000_000  # or a service would gather them without end


class Bundle(Params):
    """Where a run's parts lie, and the settings that it was trained and scored with."""

    model: Path
    roles: RoleParams | None = None
    wordnet: WordNetParams | None = None
    scoring_precision: Precision = "fp32"
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """The last class is predicted from this probability up. Without one, the likeliest class is."""
    int8: Path | None = None
    """A folder with each seed's pretrained encoder in 8 bits, which then answers."""


def int8_file(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}.onnx"


class Predictor:
    def __init__(self, bundle: Bundle, seed: int | None, device: DeviceName, label: Any) -> None:
        self.bundle = bundle
        self.saved = saved = SavedRun.load(bundle.model)
        if seed not in (None, *saved.seeds):
            seeds = ", ".join(map(str, saved.seeds))
            raise UserError(f"This run was not trained with seed {seed}. Choose from: {seeds}.")
        if bundle.int8 and device not in ("auto", "cpu"):
            raise UserError("This model is in int8, for CPUs. For a GPU, export it without --int8.")
        self.compute = choose("cpu" if bundle.int8 else device, bundle.scoring_precision)
        seed = saved.seeds[0] if seed is None else seed
        self.model = saved.load_model(bundle.model, seed, self.compute.device)
        if bundle.int8:
            from pipeline.serving.int8 import use_int8

            use_int8(self.model, int8_file(bundle.int8, seed))
        self.new_words: set[str] = set()
        """Those met so far that the run has never seen."""
        self.foreign_texts = 0
        """How many so far were in another language."""
        known = saved.segmentation.get("language", "en") in ("en", "zh")
        self._chinese = reads_chinese(saved.vocabulary.characters) if known else None
        self._newcomers = NewWords(self.model, saved.vocabulary, bundle.model)
        self._tokenizer = tokenizer_in(bundle.model)
        self._label = label
        self._turn = threading.Lock()
        settings = saved.segmentation
        self._segment = Segmenter(SegmentParams(**settings["segment"]), settings["dictionary"])

    def __call__(self, pairs: Pairs) -> NDArray[np.float64]:
        """[pairs, classes] probabilities. Threads take turns, as a call extends the embedding."""
        parts = [np.zeros((0, len(self.saved.classes)))]
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            with self._turn:
                parts.append(self._predict(pairs[start : start + _PAIRS_AT_ONCE]))
        return np.concatenate(parts)

    def _predict(self, pairs: Pairs) -> NDArray[np.float64]:
        dataset = self._dataset(pairs)
        vocabulary = self._newcomers.admit(chain.from_iterable(dataset.words.values()))
        self._take_note(dataset, set(vocabulary.words[len(self.saved.vocabulary.words) :]))
        grown = replace(self.saved, vocabulary=vocabulary)
        examples = grown.examples_by(dataset, self._tokenizer, self.compute.device)
        return predict(self.model, examples, np.arange(len(pairs)), self.compute).probabilities

    def _take_note(self, dataset: Dataset, new: set[str]) -> None:
        if len(self.new_words) < _MOST_NEW_WORDS:
            self.new_words |= new
        if count := sum(is_foreign(words, self._chinese, new) for words in dataset.words.values()):
            self.foreign_texts += count
            said = "Some texts are not in this model's language. Its scores do not hold for them."
            warnings.warn(said, ForeignTextWarning, stacklevel=1)

    def _dataset(self, pairs: Pairs) -> Dataset:
        words = {text: self._segment(text) for text in dict.fromkeys(chain.from_iterable(pairs))}
        if self.saved.characters:
            words = {text: as_characters(row) for text, row in words.items()}
        frames = similarity = None
        if self.bundle.roles:
            _, tags = label_texts(list(words.values()), self._label, self.bundle.roles.by_sentence)
            frames = dict(zip(words, tags, strict=True))
        if self.bundle.wordnet:
            from pipeline.features.wordnet.similarity import Similarity

            matrices = Similarity(chain.from_iterable(words.values()), self.bundle.wordnet)
            similarity = matrices.cells((words[a], words[b]) for a, b in pairs).astype(np.float32)
        left, right = zip(*pairs, strict=True)
        table = pa.table({"left": left, "right": right, "label": [0] * len(pairs)})
        return Dataset(table, {}, words, frames, similarity)


@contextmanager
def open_predictor(
    bundle: Bundle, seed: int | None = None, device: DeviceName = "auto"
) -> Iterator[Predictor]:
    with ExitStack() as stack:
        label = None
        if bundle.roles:
            from pipeline.features.roles.taggers import open_roles

            params = bundle.roles.model_copy(update={"device": device})
            label = stack.enter_context(open_roles(params, {})).label
        yield Predictor(bundle, seed, device, label)
