"""Brings a user's files into a project, with the params that train models on them."""

import io
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, Literal

from ruamel.yaml import YAML

from pairflow.recipes import DEFAULT_MODEL, Sections, is_faq, sections_for
from pipeline.check import check
from pipeline.core.errors import UserError
from pipeline.core.graph import read_graph
from pipeline.core.params import NONE, parse_yaml, read_yaml
from pipeline.core.progress import say
from pipeline.core.tables import SPLITS
from pipeline.ingest.corpus import Corpus
from pipeline.ingest.params import Resplit
from pipeline.ingest.resplit import resplit
from pipeline.ingest.table.dataset import as_corpus, detect_language
from pipeline.ingest.table.params import Layout, TableParams
from pipeline.ingest.table.sheet import read_sheet

_HELD_OUT = 0.1
_BY_NAME = ("datasets", "vectors", "three_class", "srl", "wordnet", "graph", "runs")


@dataclass(frozen=True)
class Request:
    name: str
    task: Literal["pairs", "qa"]
    files: Mapping[str, Path]
    """By split."""
    layout: Layout
    models: list[str]
    language: Literal["zh", "en"] | None = None
    encoder: str | None = None
    seed: int = 1
    replace: bool = False
    only: bool = False


def add(root: Path, request: Request) -> list[str]:
    """Returns the new runs. If it fails, the project is as it was."""
    name, folder = request.name, root / "sources" / request.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,49}", name):
        raise UserError(
            f"{name!r} cannot name a dataset, since names become part of commands. Use up to 50 "
            "ASCII letters, digits, _ and -, starting with a letter."
        )
    read_graph(root)  # a mistake that is there already is named as such
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    params = yaml.load(root / "params.yaml")
    if request.only:
        _clear(root, params)
    _make_room(params, request, folder)

    sheets = {split: read_sheet(path, request.layout) for split, path in request.files.items()}
    for sheet in sheets.values():
        say(sheet.describe())
    language = request.language or detect_language(sheets["train"].records)
    table = TableParams(task=request.task, language=language, **request.layout.model_dump())
    corpus = as_corpus(sheets, table)
    ingest: dict[str, Any] = {"reader": "table", "path": f"sources/{name}"}
    ingest["table"] = table.model_dump(exclude_none=True)
    if missing := [split for split in SPLITS if split not in sheets]:
        ingest["resplit"] = dict.fromkeys(missing, _HELD_OUT) | {"seed": request.seed}
        corpus.pairs = resplit(corpus.pairs, Resplit(**ingest["resplit"]))
    _check_splits(corpus)

    models = list(dict.fromkeys(request.models or [DEFAULT_MODEL]))
    sections = sections_for(name, corpus, models, request.encoder)
    segment = {"tokenizer": "jieba" if language == "zh" else "english", "dictionary": NONE}
    simplified = {"simplify": True} if language == "zh" else {}
    sections["datasets"] = {name: {"ingest": ingest, "segment": segment | simplified}}
    _merge(params, sections)
    yaml.dump(params, text := io.StringIO())
    _install(root, folder, request.files, text.getvalue())

    say(f"Language: {language} (--language). The files are copied to {ingest['path']}/.")
    if is_faq(corpus):
        say(f"All its answers are right ones, so retrieval will add wrong ones, as {name}_3.")
    if "srl" in sections and str(params["ewt"].get("path")).startswith("sample/"):
        say("warning: this project's labeler learns from the tiny sample. See docs/own-data.md.")
    return list(sections["runs"])


def _clear(root: Path, params: Any) -> None:
    if read_yaml(root / "params.yaml") not in map(read_yaml, (root / "presets").glob("*.yaml")):
        raise UserError("--only would drop entries of params.yaml that no preset holds. Omit it.")
    for section in _BY_NAME:
        params[section] = {}


def _make_room(params: Any, request: Request, folder: Path) -> None:
    """Names that differ only in case would share their files on some systems."""
    for other in [*params["datasets"], *params["three_class"]]:
        if other.lower() != request.name.lower():
            continue
        own = params["datasets"].get(request.name, {}).get("ingest", {}).get("reader") == "table"
        if not (own and request.replace):
            fix = ", or pass --replace" if own else ""
            raise UserError(f"There is a dataset '{other}' already. Choose another name{fix}.")
        derived = [key for key, entry in params["three_class"].items() if entry["dataset"] == other]
        gone = {other, *derived}
        for section in _BY_NAME:
            for key, entry in list(params[section].items()):
                if entry.get("dataset", key) in gone:
                    del params[section][key]
        return
    if folder.exists() and not request.replace:
        raise UserError(f"{folder} exists already. Choose another name, or pass --replace.")


def _check_splits(corpus: Corpus) -> None:
    counts = Counter((pair.split, pair.label) for pair in corpus.pairs)
    rows = {split: [counts[split, n] for n in range(len(corpus.classes))] for split in SPLITS}
    if not all(map(any, rows.values())) or (
        sum(map(bool, rows["train"])) < 2 and not is_faq(corpus)
    ):
        raise UserError(
            "There are too few different questions to cut dev and test splits from. Add rows, or "
            "give those splits with --dev and --test."
        )
    for split, found in rows.items():
        listed = (f"{n:,} {label}" for label, n in zip(corpus.classes, found, strict=True) if n)
        say(f"{split}: {', '.join(listed)}")


def _merge(params: Any, sections: Sections) -> None:
    for section, entries in sections.items():
        if taken := entries.keys() & params[section].keys():
            raise UserError(f"params.yaml has {section}.{min(taken)} already. Choose another name.")
        params[section] = params[section] or {}  # an empty one is in flow style
        params[section].update(entries)


def _install(root: Path, folder: Path, files: Mapping[str, Path], params: str) -> None:
    (root / ".pairflow").mkdir(exist_ok=True)
    folder.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=root / ".pairflow") as scratch:
        new, old, draft = (Path(scratch, part) for part in ("new", "old", "params.yaml"))
        new.mkdir()
        for split, path in files.items():
            shutil.copyfile(path, new / f"{split}{path.suffix.lower()}")
        draft.write_text(params, encoding="utf-8")
        if folder.exists():
            folder.rename(old)
        try:
            new.rename(folder)
            check(parse_yaml(params, "params.yaml"), root)
            draft.replace(root / "params.yaml")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            if old.exists():
                old.rename(folder)
            raise
        if old.exists():  # it may hold edits that exist nowhere else
            kept = Path(mkdtemp(prefix=f"replaced-{folder.name}-", dir=root / ".pairflow"))
            old.replace(kept)
            say(f"The files that it had are kept in {kept}.")
