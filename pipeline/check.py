"""Validates all of params.yaml at once. Each stage validates its own part again."""

import json
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pipeline.core.declarations import DEFINITION, PARAMS, WIRING, Declaration, expand, is_address
from pipeline.core.errors import UserError
from pipeline.core.params import NAME_PATTERN, look_up, read_yaml, validate
from pipeline.learning.distillation.params import require_teacher
from pipeline.sections import BY_NAME, OPTIONAL, SECTIONS
from pipeline.wiring import derive_wiring, model_needs, read_wiring, wired_needs


def check(root: Path, models: bool = True) -> dict[str, Declaration]:
    """Checks a project's params and its wiring.yaml, and returns the graph.

    Checking the `models`' options loads torch, which takes seconds.
    """
    check_values(params := read_yaml(root / PARAMS), definition := read_yaml(root / DEFINITION))
    written = read_wiring(root)
    needs = model_needs(params, {} if models else wired_needs(written))
    wiring = derive_wiring(params, definition, needs)
    graph = checked_graph(params, definition, wiring, root)
    if wiring != written:
        raise UserError(f"{WIRING} does not follow params.yaml. Run `pairflow check --fix`.")
    return graph


def check_values(params: dict[str, Any], definition: dict[str, Any]) -> None:
    """Checks each section against its type, and the names by which entries refer to others."""
    from pipeline.stages.ingest import reader_named

    params = {section: {} for section in OPTIONAL} | params
    _check_names(params, definition)
    valid = {name: validate(kind, look_up(params, name), name) for name, kind in SECTIONS.items()}
    for dataset in valid["datasets"].values():
        reader_named(dataset.ingest.reader)
    for name, faq in valid["faqs"].items():
        if faq.dataset not in valid["datasets"]:
            raise UserError(f"params.yaml: faqs.{name}.dataset names no entry of `datasets`.")
    for name in valid["checks"].keys() - valid["datasets"].keys() - valid["three_class"].keys():
        raise UserError(f"params.yaml: checks.{name} names no dataset.")
    for name in valid["runs"]:
        require_teacher(params, name)


def _check_names(params: dict[str, Any], definition: dict[str, Any]) -> None:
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


def checked_graph(
    params: dict[str, Any], definition: dict[str, Any], wiring: dict[str, Any], root: Path
) -> dict[str, Declaration]:
    """Returns the graph, once each output has one maker and each input exists or has one."""
    graph = expand(definition, params, wiring, root)
    makers: dict[str, str] = {}
    for stage in graph.values():
        for path in stage.outs:
            if makers.setdefault(path, stage.name) != stage.name:
                raise UserError(
                    f"params.yaml: {makers[path]} and {stage.name} both write {path}. Rename one."
                )
    folders = {str(folder) for out in makers for folder in Path(out).parents}
    folders |= {"data/cards", "receipts", "runs"}  # the report's, even with no dataset left
    for stage in graph.values():
        for path in stage.deps:
            line = [path, *map(str, Path(path).parents)]
            made = path in folders or any(part in makers for part in line)
            if made or is_address(path) or (root / path).exists():
                continue
            if not any((root / f"{part}.dvc").is_file() for part in line):
                raise UserError(
                    f"params.yaml: {stage.name} needs {path}, which does not exist and which no "
                    "stage writes. Check the names that it is given, and run "
                    "`pairflow check --fix`."
                )
    return graph
