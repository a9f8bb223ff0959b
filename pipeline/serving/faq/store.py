"""A FAQ model's folder. It holds JSON, safetensors and ONNX, and no code.

The readers take a folder of today's format, which `migration.current_model` gives.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ConfigDict, Field
from safetensors.numpy import load_file, save_file

from pipeline.core.formats import checked, read_json, require, stamped, write_json
from pipeline.core.params import Params
from pipeline.features.faq.bank import ServedEntry
from pipeline.features.faq.entries import Entries, Letters
from pipeline.features.faq.heads import Heads, WordHead
from pipeline.features.faq.index import Later, LocalIndex
from pipeline.features.faq.migration import ANSWERS, MODEL_VERSION, QUESTIONS
from pipeline.features.faq.parts import TokenMatch
from pipeline.features.faq.queries import words_of
from pipeline.features.faq.ranking import Ranker
from pipeline.features.faq.rounded import RoundedVectors
from pipeline.features.faq.tokens import TokenIndex
from pipeline.features.retrieval.bm25 import Postings
from pipeline.readers.fields import public_fields

if TYPE_CHECKING:
    from pipeline.learning.faq.encoded import FittedIndex

CONFIG, UNANSWERABLE, WORDS = "faq.json", "unanswerable.json", "words.json"
Columns = dict[str, list[Any]]
_ENTRY_COLUMNS = ("text", "file", "id", "fields", "expires", "aliases", "former", "public", "line")
_WHOLE, _TOKENS = "entries.safetensors", "tokens.safetensors"
_POSTINGS = ("by_answer", "by_question")
_ARRAYS = ("starts", "documents", "weights")


class ModelConfig(Params):
    model_config = ConfigDict(populate_by_name=True)

    ranker: Annotated[Ranker, Field(alias="mix")]
    segmentation: dict[str, Any]
    parts: bool = False
    """Whether a long answer is found by its later parts too."""


def write_model(
    folder: Path, config: ModelConfig, answers: list[ServedEntry], known: "FittedIndex"
) -> None:
    """Writes a FAQ's index and settings. The caller writes the encoder and the reranker."""
    content = {"config": config.model_dump(mode="json", by_alias=True)}
    write_json(folder / CONFIG, stamped("faq", content, MODEL_VERSION))
    write_json(folder / ANSWERS, _columns(answers, _ENTRY_COLUMNS))
    write_json(folder / QUESTIONS, _columns(known.questions, ("text", "answers")))
    arrays: dict[str, Any] = {"vectors": known.index.vectors, "links": known.index.links}
    if later := known.index.later:
        arrays |= {"later.vectors": later.vectors, "later.answers": later.answers}
    terms = {}
    for name in _POSTINGS:
        postings = getattr(known.index, name)
        arrays |= {f"{name}.{part}": getattr(postings, part) for part in _ARRAYS}
        terms[name] = {"terms": list(postings.terms), "size": postings.size}
    save_file(arrays, folder / "index.safetensors")
    write_json(folder / "terms.json", terms)
    write_json(folder / UNANSWERABLE, [q.text for q in known.unanswerable])
    write_json(
        folder / WORDS, words_of([e.text for e in answers] + [q.text for q in known.questions])
    )
    if heads := known.heads:
        words = {"idf": heads.words.idf, "weights": heads.words.weights, "bias": heads.words.bias}
        outside = {} if heads.outside is None else {"outside": heads.outside}
        save_file({"dense": heads.dense, **words, **outside}, folder / "heads.safetensors")
        if tokens := heads.tokens:
            rounded: dict[str, Any] = {
                "levels": tokens.vectors.levels,
                "steps": tokens.vectors.steps,
            }
            save_file({**rounded, "starts": tokens.starts, "idf": tokens.idf}, folder / _TOKENS)
        write_json(folder / "grams.json", list(heads.words.grams))
    if (whole := known.entries) and config.ranker.uses_entries:
        letters = (
            {f"letters.{n}": v for n, v in vars(whole.letters).items()} if whole.letters else {}
        )
        save_file({"vectors": whole.vectors, "starts": whole.starts, **letters}, folder / _WHOLE)


def read_config(folder: Path) -> ModelConfig:
    path = folder / CONFIG
    return ModelConfig(**checked(read_json(path), "faq", path, MODEL_VERSION)["config"])


def read_index(folder: Path) -> LocalIndex:
    arrays: dict[str, Any] = load_file(require(folder / "index.safetensors"))
    terms = read_json(folder / "terms.json")

    def postings(name: str) -> Postings:
        parts = {part: arrays[f"{name}.{part}"] for part in _ARRAYS}
        return Postings(_numbered(terms[name]["terms"]), size=terms[name]["size"], **parts)

    by_answer, by_question = map(postings, _POSTINGS)
    has_parts = "later.answers" in arrays
    later = Later(arrays["later.vectors"], arrays["later.answers"]) if has_parts else None
    return LocalIndex(arrays["vectors"], by_answer, by_question, arrays["links"], later)


def read_entries(folder: Path) -> Columns:
    entries: Columns = read_json(folder / ANSWERS)
    return entries


def read_known_questions(folder: Path) -> Columns:
    """Reads each known question's `text`, and the numbers of its right `answers`."""
    questions: Columns = read_json(folder / QUESTIONS)
    return questions


def private_fields(folder: Path) -> list[str]:
    """Names the fields that a model holds, and that its replies leave out for some entry."""
    private, entries = dict[str, None](), read_entries(folder)
    for written, named in zip(entries["fields"], entries["public"], strict=True):
        public = public_fields(fields := json.loads(written), named)
        private |= dict.fromkeys(name for name in fields if name not in public)
    return list(private)


def read_heads(folder: Path) -> Heads:
    arrays = load_file(require(folder / "heads.safetensors"))
    dense, outside = arrays.pop("dense"), arrays.pop("outside", None)
    words = WordHead(_numbered(read_json(folder / "grams.json")), **arrays)
    uses_tokens = TokenMatch.name in read_config(folder).ranker.weights
    return Heads(dense, words, outside, _read_tokens(folder) if uses_tokens else None)


def _read_tokens(folder: Path) -> TokenIndex:
    arrays: dict[str, Any] = load_file(require(folder / _TOKENS))
    return TokenIndex(RoundedVectors(arrays.pop("levels"), arrays.pop("steps")), **arrays)


def read_whole_entries(folder: Path) -> Entries:
    arrays: dict[str, Any] = load_file(require(folder / _WHOLE))
    vectors, starts = arrays.pop("vectors"), arrays.pop("starts")
    letters = {name.removeprefix("letters."): values for name, values in arrays.items()}
    return Entries(vectors, starts, Letters(**letters) if letters else None)


def _columns(rows: Sequence[Any], names: Sequence[str]) -> Columns:
    return {name: [getattr(row, name) for row in rows] for name in names}


def _numbered(names: list[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}
