"""Validates all of params.yaml at once. Each stage validates its own part again."""

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pipeline.core.declarations import Declaration, expand, is_address
from pipeline.core.errors import UserError
from pipeline.core.params import NAME_PATTERN, Params, look_up, read_yaml, validate
from pipeline.features.faq.params import FaqParams
from pipeline.features.retrieval.params import RetrievalParams, ThreeClassParams
from pipeline.features.roles.params import RoleParams
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.vectors.params import VectorParams
from pipeline.features.wordnet.params import WordNetParams
from pipeline.learning.distillation.params import (
    TeacherParams,
    require_current_slots,
    require_teacher,
)
from pipeline.learning.matcher.origins import require_own_vectors
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.untrained import UntrainedParams
from pipeline.readers.params import IngestParams
from pipeline.readers.sources.params import SourceParams
from pipeline.stages.graph.params import GraphParams
from pipeline.stages.srl_train.params import LabelerParams
from pipeline.stages.suspects.params import SuspectParams


class DatasetParams(Params):
    ingest: IngestParams
    segment: SegmentParams


SECTIONS: dict[str, Any] = {
    "datasets": dict[str, DatasetParams],
    "vectors": dict[str, VectorParams],
    "retrieval": RetrievalParams,
    "three_class": dict[str, ThreeClassParams],
    "ewt": SourceParams,
    "srl_train": LabelerParams,
    "srl": dict[str, RoleParams],
    "wordnet": dict[str, WordNetParams],
    "graph": dict[str, GraphParams],
    "runs": dict[str, RunParams],
    "teachers": dict[str, TeacherParams],
    "faqs": dict[str, FaqParams],
    "suspects": dict[str, SuspectParams],
    "untrained": dict[str, UntrainedParams],
}
OPTIONAL = ("suspects", "faqs", "teachers", "untrained")
"""The sections that params.yaml may lack. dvc.yaml's `vars` give each an empty one."""
BY_NAME = [name for name, kind in SECTIONS.items() if getattr(kind, "__origin__", None) is dict]
"""The sections whose keys are names of the user's choosing."""


def check(
    params: dict[str, Any],
    root: Path,
    models: bool = True,
    definition: dict[str, Any] | None = None,
) -> dict[str, Declaration]:
    """Returns the graph. Checking the `models`' options loads torch, which takes seconds.

    `definition` stands in for the project's dvc.yaml.
    """
    from pipeline.stages.ingest import reader_named

    definition = definition or read_yaml(root / "dvc.yaml")
    params = {section: {} for section in OPTIONAL} | params
    check_names(params, definition)
    for _, key, path in empty_slots(params, definition):
        raise UserError(f"params.yaml has no `{path}.{key}`. `pairflow check --fix` fills it in.")
    valid = {name: validate(kind, look_up(params, name), name) for name, kind in SECTIONS.items()}
    for dataset in valid["datasets"].values():
        reader_named(dataset.ingest.reader)
    for name, faq in valid["faqs"].items():
        if faq.dataset not in valid["datasets"]:
            raise UserError(f"params.yaml: faqs.{name}.dataset names no entry of `datasets`.")
    for name in valid["runs"]:
        require_teacher(params, name)
    named = [run.teacher for run in valid["runs"].values() if run.teacher]
    for name in (*named, *valid["teachers"]):
        require_current_slots(params, name)
    _check_paths(graph := expand(definition, params, root), root)
    for name in valid["runs"]:
        require_own_vectors(params, name)
    if models:
        from pipeline.learning.matcher.registry import checked_architecture

        for name, run in valid["runs"].items():
            checked_architecture(run, f"runs.{name}")
    return graph


def check_names(params: dict[str, Any], definition: dict[str, Any]) -> None:
    """A top-level key is the user's own, unless it is nearly one of ours and nothing reads it."""
    text = json.dumps(definition, ensure_ascii=False, default=str)
    for key in map(str, params.keys() - SECTIONS.keys()):
        close = get_close_matches(key.lower(), SECTIONS, n=1, cutoff=0.75)
        if close and not re.search(rf"(?<![\w./-]){re.escape(key)}(?![\w/-])", text):
            raise UserError(
                f"params.yaml: unknown key {key}. Did you mean {close[0]}? A key of your own may "
                "look so much like it only once a stage reads it."
            )
    for section in (name for name in BY_NAME if name in params or name not in OPTIONAL):
        if not isinstance(entries := look_up(params, section), dict):
            raise UserError(f"params.yaml: `{section}` must be a mapping; write {{}} for none.")
        for name in entries:
            if not isinstance(name, str) or not re.fullmatch(NAME_PATTERN, name):
                raise UserError(
                    f"params.yaml: the name {name!r} under `{section}` must be text made of "
                    "ASCII letters, digits, _ and -."
                )


def own_stages(definition: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str | None]]:
    """Those that `python -m pipeline` runs: each one's kind, body, and section to go through."""
    for kind, entry in definition["stages"].items():
        body, over = entry.get("do", entry), re.fullmatch(r"\$\{(\w+)\}", str(entry.get("foreach")))
        if str(body.get("cmd")).startswith("python -m pipeline "):
            yield kind, body, over[1] if over else None


def empty_slots(params: Any, definition: dict[str, Any]) -> Iterator[tuple[Any, str, str]]:
    """A slot is a param that stands for a whole dependency, and so must be there even if unused.

    For each one that is not: the mapping that lacks it, its key, and that mapping's dotted path.
    """
    for path in _slots(params, definition):
        entry = params
        for depth, key in enumerate(path):
            if isinstance(entry, dict) and key not in entry and key in (path[-1], "needs"):
                yield entry, key, ".".join(path[:depth])
            entry = entry.get(key) if isinstance(entry, dict) else None


def _slots(params: Any, definition: dict[str, Any]) -> Iterator[list[str]]:
    for _, body, section in own_stages(definition):
        for dep in body.get("deps", []):
            slot = re.fullmatch(r"\$\{([\w.]+)\}", str(dep))
            first, *rest = slot[1].split(".") if slot else [""]
            if first == "item" and section in BY_NAME:
                yield from ([section, key, *rest] for key in params.get(section, {}) if rest)
            elif first in SECTIONS and rest:
                yield [first, *rest]


def _check_paths(graph: dict[str, Declaration], root: Path) -> None:
    makers: dict[str, str] = {}
    for stage in graph.values():
        for path in stage.outs:
            if makers.setdefault(path, stage.name) != stage.name:
                raise UserError(
                    f"params.yaml: {makers[path]} and {stage.name} both write {path}. Rename one."
                )
    folders = {str(folder) for out in makers for folder in Path(out).parents}
    for stage in graph.values():
        for path in stage.deps:
            line = [path, *map(str, Path(path).parents)]
            made = path in folders or any(part in makers for part in line)
            if made or is_address(path) or (root / path).exists():
                continue
            if not any((root / f"{part}.dvc").is_file() for part in line):
                derived = path == "data/labeler" or path.startswith(("pipeline/", "models/"))
                raise UserError(
                    f"params.yaml: {stage.name} needs {path}, which does not exist and which no "
                    "stage writes. Check the names that it is given"
                    + (", and run `pairflow check --fix`." if derived else ".")
                )
