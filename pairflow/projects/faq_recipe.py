"""The params that suit a FAQ, by its language and size."""

from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

from pairflow.projects.recipes import MULTILINGUAL
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.features.faq.params import FEWEST_QUESTIONS, DeclineParams, MineParams
from pipeline.features.pretrained.params import pinned
from pipeline.readers.corpus import Corpus
from pipeline.readers.table.column import read_column
from pipeline.readers.table.params import Layout

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
FOR_PASSAGES = "ibm-granite/granite-embedding-small-english-r2"
"""It takes nearly three times as long, and reads a question with its answer far better."""
GRANITE = "ibm-granite/granite-embedding-107m-multilingual"
_OF_GRANITE = ("ar", "cs", "de", "es", "fr", "it", "ja", "ko", "nl", "pt")
"""The languages that it was tuned for, less English and Chinese, where it gains nothing."""
_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_A_PASSAGE = 20  # words
_QUICK_TO_ENCODE = 1000  # entries


def faq_sections(
    name: str,
    corpus: Corpus,
    models: list[str],
    encoder: str | None,
    unanswerable: tuple[Path, str] | None = None,
) -> dict[str, dict[str, Any]]:
    """`unanswerable` is the user's file, and the place that it will have in the project."""
    if models:
        raise UserError(
            "--model does not go with `--task faq`. Choose its encoder with --encoder; "
            "a pair model can rerank, as `select.rerank.path` in params.yaml."
        )
    answers = {pair.right for pair in corpus.pairs} | {answer.text for answer in corpus.unpaired}
    if len(answers) < 2:
        raise UserError("A FAQ needs two different answers. Check the columns: --left and --right.")
    if unanswerable:
        say(f"Questions that no answer fits: {len(read_column(unanswerable[0], Layout())):,}.")
    say(f"Different answers: {len(answers):,}.")
    small = len({pair.left for pair in corpus.pairs if pair.split == "dev"}) < FEWEST_QUESTIONS
    wordings = Counter(pair.right for pair in corpus.pairs if pair.split == "train")
    rerank = _reranker(wordings) if corpus.language == "en" and not small else {}
    entry = {
        "dataset": name,
        "encoder": pinned(encoder or _default_encoder(corpus, wordings)),
        "mine": MineParams().model_dump(exclude={"keep"}),
        "tune": _tuning(wordings),
        "select": {"precision": "auto"} | ({"rerank": rerank} if rerank else {}),
        "unanswerable": {"dev": unanswerable[1]} if unanswerable else {},
        "decline": DeclineParams().model_dump(exclude_none=True),
    }
    return {"runs": {}, "faqs": {f"{name}-faq": entry}}


def _default_encoder(corpus: Corpus, wordings: Counter[str]) -> str:
    if corpus.language != "en":
        return GRANITE if corpus.language in _OF_GRANITE else MULTILINGUAL
    small = len(wordings) <= _QUICK_TO_ENCODE and len(corpus.unpaired) < len(wordings) / 2
    return FOR_PASSAGES if small and _are_lone_passages(wordings) else ENGLISH


def _tuning(wordings: Counter[str]) -> dict[str, Any]:
    """Wordings of one answer are drawn together more loosely than a question and its answer."""
    if not _has_wordings(wordings):
        return {"epochs": 1, "learning_rate": 0.0001, "scale": 20}
    epochs = 4 if wordings.total() < 1500 else 2 if wordings.total() < 5000 else 1
    return {"epochs": epochs, "learning_rate": 0.00015, "scale": 10}


def _reranker(wordings: Counter[str]) -> dict[str, str]:
    """Names a reranker for passages that are found by their own text. Dev may turn it down."""
    return pinned(_RERANKER) if _are_lone_passages(wordings) else {}


def _are_lone_passages(wordings: Counter[str]) -> bool:
    passages = median(len(answer.split()) for answer in wordings) >= _A_PASSAGE
    return passages and not _has_wordings(wordings)


def _has_wordings(wordings: Counter[str]) -> bool:
    """`wordings` counts each answer's training questions."""
    return wordings.total() >= 2 * len(wordings)
