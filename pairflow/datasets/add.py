"""Brings a user's files into a project, with the params that train models on them."""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lineage.sources import require_pulled
from pairflow.datasets.collector import collector_paused
from pairflow.datasets.faq import note_merged
from pairflow.datasets.fields import choose_public
from pairflow.datasets.language import detect_language, segmentation
from pairflow.datasets.mined import discard_kept
from pairflow.datasets.replacement import Carried, carried_entries, carried_pairs, side_files
from pairflow.datasets.screening import Row, rows_of, screened
from pairflow.datasets.sources import (
    finish_installs,
    grids_of,
    install,
    keep_workbook_private,
    set_aside,
)
from pairflow.datasets.splits import own_ingest, present_ledger
from pairflow.datasets.storage import Store, choose_store, keep_originals_private, whereabouts
from pairflow.projects.faq_recipe import faq_sections
from pairflow.projects.recipes import Sections, default_models, sections_for
from pairflow.projects.runs import drop_dataset, drop_presets
from pairflow.projects.wiring.completion import put
from pairflow.projects.wiring.draft import Draft
from pairflow.projects.wiring.lock import editing
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.core.tables import SPLITS
from pipeline.readers.corpus import Corpus
from pipeline.readers.params import IngestParams
from pipeline.readers.resplit import Resplit
from pipeline.readers.store.folder import read_splits, stored_name, table_params
from pipeline.readers.store.ledger import LEDGER, Ledger, leaks
from pipeline.readers.store.lines import STORE
from pipeline.readers.store.source import read_source
from pipeline.readers.table.classes import find_classes
from pipeline.readers.table.column import read_column
from pipeline.readers.table.copies import sizes_read, write_copy
from pipeline.readers.table.params import Layout, TableParams, Task
from pipeline.readers.table.reading import READINGS, Sheet, write_readings

_HELD_OUT = 0.1


@dataclass(frozen=True)
class Request:
    name: str
    task: Task
    files: Mapping[str, Path]
    """Each split's file; and a FAQ's `answers` and `unanswerable`."""
    layout: Layout
    models: list[str]
    language: str | None = None
    encoder: str | None = None
    seed: int | None = None
    """The seed of the splits. The default is the replaced dataset's, or 1."""
    replace: bool = False
    only: bool = False
    store: Store | None = None
    fresh: bool = False
    """Whether a replacement leaves out what the dataset has gained since it was added."""
    public: Sequence[str] = ()
    """The columns of a FAQ that replies carry."""
    licence: str | None = None
    feed: Mapping[str, Any] | None = None
    """Where the training file came from, if it is a snapshot."""


@collector_paused()
def add(root: Path, request: Request) -> list[str]:
    """Returns the new runs. If it fails, the project is as it was."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,49}", request.name):
        raise UserError(
            f"{request.name!r} cannot name a dataset, since names become part of commands. Use up "
            "to 50 ASCII letters, digits, _ and -, starting with a letter."
        )
    if request.task != "faq" and (extra := request.files.keys() - {*SPLITS}):
        raise UserError(f"--{min(extra)} goes with `--task faq`.")
    if request.task != "faq" and request.public:
        raise UserError("--public goes with `--task faq`.")
    if request.language and not re.fullmatch("[a-z]{2,3}", request.language):
        raise UserError("--language takes an ISO 639 code, such as de; or mul, for several.")
    if request.fresh and not request.replace:
        raise UserError("--fresh goes with --replace.")
    with editing(root), ExitStack() as stack:
        finish_installs(root)
        files = {
            role: stack.enter_context(screened(root, path, request.layout, _reader(request, role)))
            for role, path in request.files.items()
        }
        return _add(root, replace(request, files=files), request.files)


def _reader(request: Request, role: str) -> Callable[[Path], Iterable[Row]]:
    layout, task = request.layout, request.task
    if role in SPLITS:
        return lambda path: rows_of(read_splits({"train": path}, layout, task).values())
    plain = Layout(encoding=layout.encoding)
    return lambda path: [(cell.text,) for cell in read_column(path, plain, role == "answers")]


def _add(root: Path, request: Request, originals: Mapping[str, Path]) -> list[str]:
    name, folder, faq = request.name, root / "sources" / request.name, request.task == "faq"
    draft = Draft(root)
    draft.complete(models=False)  # a mistake that is there already is named as such
    params, before = draft.params, own_ingest(draft.params, name)
    declining = params.get("faqs", {}).get(run := f"{name}-faq", {}).get("decline")
    kept_params = _lasting_params(params, request)
    limits = {key: params["checks"][key] for key in params["checks"].keys() & {name, f"{name}_3"}}
    if request.only:
        drop_presets(root, params)
    dropped = _make_room(params, request, folder)
    earlier = None if request.fresh else before
    if earlier:
        require_pulled(root, earlier.path)
        beside = side_files(root / earlier.path) if faq else {}
        request = replace(request, files=beside | dict(request.files))

    sheets, table, (corpus, write_carried) = _read(root, request, earlier)
    ingest: dict[str, Any] = {"reader": "table", "path": f"sources/{name}"}
    ingest["table"], ledger = table.model_dump(exclude_none=True), None
    if missing := [split for split in SPLITS if split not in sheets]:
        seed = before.resplit.seed if before and before.resplit else 1
        seed = seed if request.seed is None else request.seed
        ingest["resplit"] = dict.fromkeys(missing, _HELD_OUT) | {"seed": seed}
        ledger = _ledger(root, name, before, Resplit(**ingest["resplit"]))
        ledger.extend(corpus)
        corpus.warnings += leaks(corpus, cut := ledger.cut(corpus.pairs))
        corpus = replace(corpus, pairs=cut)
    _check_splits(corpus)

    sections = _sections(request, corpus)
    segment = segmentation(table.language)
    sections["datasets"] = {name: {**kept_params, "ingest": ingest, "segment": segment}}
    datasets = {name, *sections.get("three_class", ())}
    sections["checks"] = {} if request.fresh else {k: v for k, v in limits.items() if k in datasets}
    if faq and earlier and declining:
        sections["faqs"][run]["decline"] = declining
    _merge(params, sections)
    draft.complete(models=not faq)
    grids = grids_of(request.files, sheets, request.layout)
    sizes: dict[str, int] = {}
    for role, path in request.files.items():
        sizes |= sizes_read(path, grids[role], stored_name(role, path))
    names = [*sizes, *[STORE] * faq]
    size = sum(sizes.values())
    where = choose_store(root, folder, size, request.store, names, is_fed=bool(request.feed))

    def fill(new: Path) -> None:
        for role, path in request.files.items():
            write_copy(path, grids[role], new / stored_name(role, path))
        write_readings(new / READINGS, sheets)
        write_carried(new)
        if ledger:
            ledger.write(new / LEDGER)

    if dropped:
        shutil.copyfile(root / "params.yaml", copy := root / ".pairflow" / "params.yaml")
        kept = set_aside(root, copy, "replaced")
        say(f"Settings start anew for {', '.join(dropped)}. The earlier ones are in {kept}.")
        if faq and earlier and declining:
            say(f"{run} declines as before: {', '.join(f'{k} {v}' for k, v in declining.items())}.")
    install(draft, folder, fill, where, models=not faq)
    if faq:
        note_merged(root, name)
    keep_originals_private(root, folder, originals.values())
    for role, path in originals.items():
        keep_workbook_private(root, folder, path, grids[role])
    if dropped:
        discard_kept(root, run)
    language = table.language.replace("mul", "several")
    say(f"Language: {language} (--language). The files are copied to sources/{name}/.")
    say(whereabouts(root, folder))
    if corpus.right_only and not faq:
        say(f"All its answers are right ones, so retrieval will add wrong ones, as {name}_3.")
        say("To answer new questions from these, use `--task faq`.")
    has_roles = any("srl" in draft.needs[added] for added in sections["runs"])
    if has_roles and str(params["ewt"].get("path")).startswith("sample/"):
        say("warning: this project's labeler learns from the tiny sample, unlike `laptop`'s.")
    for warning in corpus.warnings:
        say(f"warning: {warning}")
    return [*sections["runs"], *sections.get("faqs", ())]


def _lasting_params(params: Any, request: Request) -> dict[str, Any]:
    """Gives the licence and the feeds. A replacement keeps those that it does not name anew."""
    earlier = {} if request.fresh else params["datasets"].get(request.name, {})
    feeds = [feed for feed in (request.feed, *earlier.get("feeds", ())) if feed]
    feeds = [feed for feed in feeds if feed is request.feed or feed.get("append")]
    lasting = {"licence": request.licence or earlier.get("licence"), "feeds": feeds}
    return {key: value for key, value in lasting.items() if value}


def _texts(sheet: Sheet) -> list[str]:
    """Lists what people wrote, which an intent's name is not."""
    sides = 1 if sheet.shape == "intents" else 2
    return list(dict.fromkeys(text for r in sheet.records for text in (r.left, r.right)[:sides]))


def _read(
    root: Path, request: Request, earlier: IngestParams | None
) -> tuple[dict[str, Sheet], TableParams, Carried]:
    files, layout = request.files, request.layout
    sheets = read_splits(files, layout, request.task)
    read = {(files.get(s, files["train"]).resolve(), *sheets[s].grid.parts) for s in sheets}
    if len(read) < len(sheets):
        raise UserError("One file is given for two splits. Give only --train, and it is split.")
    for sheet in sheets.values():
        say(sheet.describe())
    language = request.language or detect_language(_texts(sheets["train"]))
    table = table_params(layout, sheets, request.task, language)
    had = (root / earlier.path, earlier.table) if earlier and earlier.table else None
    if request.task == "faq":
        corpus, _ = carried = carried_entries(had, files, sheets, table)
        named = had[1].public if had else None
        public = choose_public(request.public, named, sheets["train"], corpus.entries)
        return sheets, table.model_copy(update={"public": public}), carried
    corpus, _ = carried = carried_pairs(had, sheets, table)
    if sheets["train"].labelled and not find_classes([*sheets.values()], layout.classes).ordered:
        corpus.warnings.append(
            f"the classes have no known order, so {corpus.classes[-1]!r} is the positive one, by "
            "which `predict --rank` ranks. --classes sets another order."
        )
    return sheets, table, carried


def _ledger(root: Path, name: str, before: IngestParams | None, resplit: Resplit) -> Ledger:
    """The rows that a replaced dataset had keep their splits."""
    if before is None or before.table is None:
        return Ledger(resplit)
    if before.resplit != resplit:
        say("The seed or the given splits differ from before, so the splits are cut anew.")
        return Ledger(resplit)
    try:
        corpus = read_source(root / before.path, before.table).corpus
    except UserError:  # which may be why it is replaced
        corpus = None
    return present_ledger(root, name, before, corpus)


def _sections(request: Request, corpus: Corpus) -> Sections:
    name, models = request.name, list(dict.fromkeys(request.models))
    if request.task != "faq":
        return sections_for(name, corpus, models or default_models(corpus), request.encoder)
    path = request.files.get("unanswerable")
    unanswerable = (path, f"sources/{name}/{stored_name('unanswerable', path)}") if path else None
    return faq_sections(name, corpus, models, request.encoder, unanswerable)


def _make_room(params: Any, request: Request, folder: Path) -> list[str]:
    """Returns the params that went. Names that differ in case would share files on some systems."""
    for other in [*params["datasets"], *params["three_class"]]:
        if other.lower() != request.name.lower():
            continue
        is_added = (
            params["datasets"].get(request.name, {}).get("ingest", {}).get("reader") == "table"
        )
        if not (is_added and request.replace):
            fix = ", or pass --replace" if is_added else ""
            raise UserError(f"There is a dataset '{other}' already. Choose another name{fix}.")
        return drop_dataset(params, other)
    if folder.exists() and not request.replace:
        raise UserError(f"{folder} exists already. Choose another name, or pass --replace.")
    return []


def _check_splits(corpus: Corpus) -> None:
    counts = Counter((pair.split, pair.label) for pair in corpus.pairs)
    rows = {split: [counts[split, n] for n in range(len(corpus.classes))] for split in SPLITS}
    if not all(map(any, rows.values())) or (
        sum(map(bool, rows["train"])) < 2 and not corpus.right_only
    ):
        raise UserError(
            "There are too few different questions to cut dev and test splits from. Add rows, or "
            "give those splits with --dev and --test."
        )
    for split, per_class in rows.items():
        listed = (f"{n:,} {label}" for label, n in zip(corpus.classes, per_class, strict=True) if n)
        say(f"{split}: {', '.join(listed)}")


def _merge(params: Any, sections: Sections) -> None:
    for section, entries in sections.items():
        if taken := entries.keys() & (params.get(section) or {}).keys():
            raise UserError(f"params.yaml has {section}.{min(taken)} already. Choose another name.")
        for name, entry in entries.items():
            put(params, section, name, entry)
