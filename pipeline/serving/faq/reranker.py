"""A second opinion on the first answers, from a hub cross-encoder or from a trained pair model."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pipeline.core.errors import UserError
from pipeline.features.faq.encoder import MODEL, Floats, Network, Reader, copy_network
from pipeline.features.faq.params import RerankParams
from pipeline.features.faq.ranking import Reranker
from pipeline.features.pretrained.params import EncoderParams
from pipeline.features.runtime import on_all_cores

_MAX_TOKENS = 192

PairScorer = Callable[[str, list[str]], Floats]


def write_reranker(params: RerankParams, folder: Path, int8: bool) -> list[dict[str, str | None]]:
    """Returns the pretrained models that it used."""
    if params.name:
        from pipeline.features.faq.conversion import CrossEncoder
        from pipeline.features.pretrained.hub import locate

        pretrained = locate(EncoderParams(name=params.name, revision=params.revision))
        with TemporaryDirectory() as scratch:
            CrossEncoder(pretrained, _MAX_TOKENS).write(Path(scratch))
            copy_network(Path(scratch), folder, int8)
        return [pretrained.describe()]

    from pipeline.learning.matcher.registry import architecture
    from pipeline.learning.matcher.store import SavedRun
    from pipeline.serving.folder import write_folder
    from pipeline.serving.manifest import MANIFEST
    from pipeline.serving.predictor import Bundle

    if (Path(params.path) / MANIFEST).is_file():
        shutil.copytree(params.path, folder, copy_function=shutil.copyfile)
        return []
    saved = SavedRun.load(Path(params.path))
    if {"srl", "wordnet"} & set(
        architecture(saved.model, saved.options, params.path).options.needs
    ):
        raise UserError(
            f"{params.path} reads roles or WordNet, which lie outside that folder. Export it with "
            "`pairflow export`, and give the export as `rerank.path`."
        )
    write_folder(Bundle(model=Path(params.path)), folder)
    return []


@contextmanager
def open_reranker(model: Path, parts: bool) -> Iterator[PairScorer | None]:
    """Opens a FAQ's reranker, if it has one. With `parts`, it reads past a long answer's start."""
    with _opened(model / "reranker") as scorer:
        yield scorer and (_by_parts(scorer, Reader(model / "encoder")) if parts else scorer)


def _by_parts(scorer: PairScorer, encoder: Reader) -> PairScorer:
    """To read every part would be slow. So it reads one more, if that has more of the question."""

    def later_part(asked: set[str], text: str) -> str | None:
        if not (parts := encoder.later_parts(text)):
            return None
        start = text[: len(parts[0]) * _MAX_TOKENS // 128]
        best = max([start, *parts], key=lambda part: len(asked & _runs(part)))
        return None if best is start else best

    def whole(question: str, answers: list[str]) -> Floats:
        asked = _runs(question)
        later = {n: part for n, text in enumerate(answers) if (part := later_part(asked, text))}
        scores = scorer(question, [*answers, *later.values()])
        for n, score in zip(later, scores[len(answers) :], strict=True):
            scores[n] = max(scores[n], score)
        return scores[: len(answers)]

    return whole


def _runs(text: str) -> set[str]:
    """Gives runs of three characters, which serve in every script."""
    return {plain[n : n + 3] for plain in [text.casefold()] for n in range(len(plain) - 2)}


@contextmanager
def _opened(folder: Path) -> Iterator[PairScorer | None]:
    if not folder.exists():
        yield None
    elif (folder / MODEL).exists():
        network = Network(folder)

        def scorer(question: str, answers: list[str]) -> Floats:
            return np.array([*on_all_cores(lambda text: network(question, text)[-1], answers)])

        yield scorer
    else:
        from pipeline.serving.folder import read_folder
        from pipeline.serving.predictor import open_predictor

        with open_predictor(read_folder(folder)) as predictor:

            def scorer(question: str, answers: list[str]) -> Floats:
                chances = predictor([(question, text) for text in answers])[:, -1]
                chances = chances.clip(1e-6, 1 - 1e-6)
                return np.array(np.log(chances / (1 - chances)), np.float32)

            yield scorer


@contextmanager
def remembering_reranker(
    model: Path, parts: bool, texts: Sequence[str]
) -> Iterator[Reranker | None]:
    """Opens the reranker for a stage, which ranks one question in several ways."""
    seen: dict[tuple[str, int], float] = {}

    def score(question: str, answers: Sequence[int]) -> Floats:
        assert scorer
        if new := [answer for answer in answers if (question, answer) not in seen]:
            scores = scorer(question, [texts[answer] for answer in new]).tolist()
            seen.update(zip(((question, answer) for answer in new), scores, strict=True))
        return np.array([seen[question, answer] for answer in answers], np.float32)

    with open_reranker(model, parts) as scorer:
        yield scorer and Reranker(score)
