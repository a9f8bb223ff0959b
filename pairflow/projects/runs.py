"""Adds runs to params.yaml, and takes runs and datasets out of it."""

from collections.abc import Iterator
from itertools import tee
from pathlib import Path
from typing import Any

from lineage.kinds.find import KINDS
from pairflow.projects.project import preset_versions
from pairflow.projects.recipes import faq_three_class, run_entry, untrained_entry
from pairflow.projects.wiring.completion import add_sections, language_of, match_teachers, put
from pairflow.projects.wiring.draft import Draft
from pipeline.core.errors import UserError
from pipeline.core.params import parse_yaml, read_yaml
from pipeline.learning.matcher.origins import feature_path
from pipeline.migration import migrate_params
from pipeline.sections import BY_NAME

_NOT_COPIED = ("dataset", "model", "vectors", "options", "encoder", "encoder_rate", "teacher")


def add_run(
    root: Path, dataset: str, model: str, encoder: str | None = None, teacher: str | None = None
) -> str:
    """Adds a run that trains as the dataset's first does, so that the two compare."""
    from pipeline.learning.matcher.registry import architecture

    draft, name = Draft(root), f"{dataset}-{model}" + "-taught" * bool(teacher)
    draft.complete()
    params = draft.params
    language = language_of(params, dataset)
    if name in params["runs"]:
        raise UserError(f"There is a run {name} already. Edit it in params.yaml, or remove it.")
    derived = [key for key, entry in params["three_class"].items() if entry["dataset"] == dataset]
    if not derived and _right_only(params, dataset):
        # Its rows are right answers alone, so a pair model gets wrong ones from retrieval.
        put(params, "three_class", f"{dataset}_3", faq_three_class(dataset))
        dataset = f"{dataset}_3"
    if derived and not _runs_of(params, dataset) and _runs_of(params, derived[0]):
        # Right answers alone teach nothing, so such a table's runs read its 3-class set.
        table = params["datasets"][dataset]["ingest"]["reader"] == "table"
        dataset = derived[0] if table else dataset
    first: Any = next((run for run in _runs_of(params, dataset) if "encoder" not in run), {})
    training = {key: value for key, value in first.items() if key not in _NOT_COPIED}
    run = run_entry(dataset, model, language, training, encoder)
    if encoder and "encoder" not in run:
        raise UserError(f"--encoder goes with a model that reads one, and {model} does not.")
    if "wordnet" in architecture(model, run["options"], name).options.needs:
        run.pop("swap_sides", None)
    if not _runs_of(params, dataset) and dataset not in params.get("untrained", {}):
        put(params, "untrained", dataset, untrained_entry(language))
    put(params, "runs", name, run | ({"teacher": teacher} if teacher else {}))
    draft.fix()
    return name


def remove(root: Path, name: str) -> list[str]:
    """Returns the dotted paths that went."""
    draft = Draft(root)  # not completed yet, so that a run with a mistake can go too
    add_sections(params := draft.params)
    sections = [kind.SECTION for kind in KINDS]
    if section := next((key for key in sections if name in params.get(key, {})), None):
        removed = _drop_run(draft, section, name)
    elif name in params["datasets"] or name in params["three_class"]:
        removed = drop_dataset(params, name)
    else:
        known = ", ".join(
            key for s in (*sections, "datasets", "three_class") for key in params.get(s, {})
        )
        raise UserError(f"'{name}' is no run and no dataset. Choose from {known}.")
    draft.fix(models=False)
    return removed


def drop_dataset(params: Any, name: str) -> list[str]:
    """Takes a dataset out of the params, with all that is made from it."""
    entries = _entries_of(params, name)
    for section, key in entries:
        del params[section][key]
    return [f"{section}.{key}" for section, key in entries]


def drop_presets(root: Path, params: Any) -> None:
    """Drops the public and sample datasets, unless that would lose an edit. Users' own stay."""
    presets: Iterator[dict[str, Any]] = (
        parse_yaml(text, "A preset") for text in preset_versions(root)
    )
    now = migrate_params(read_yaml(root / "params.yaml"))
    for name, entry in now["datasets"].items():
        if entry["ingest"]["reader"] == "table":
            continue
        for section, key in _entries_of(now, name):
            presets, tried = tee(presets)  # each is parsed once, and only if it is needed
            if not any(preset.get(section, {}).get(key) == now[section][key] for preset in tried):
                raise UserError(
                    f"--only would drop {section}.{key}, which no preset holds as it is. Omit "
                    f"--only, or run `pairflow remove {name}` first."
                )
        drop_dataset(params, name)


def _entries_of(params: Any, dataset: str) -> list[tuple[str, str]]:
    derived = [key for key, entry in params["three_class"].items() if entry["dataset"] == dataset]
    return [
        (section, key)
        for section in BY_NAME
        for key, entry in params.get(section, {}).items()
        if entry.get("dataset", key) in (dataset, *derived)
        or (section, key) == ("three_class", dataset)
    ]


def _right_only(params: Any, dataset: str) -> bool:
    ingest = params["datasets"].get(dataset, {}).get("ingest", {})
    return bool(ingest.get("table", {}).get("task") == "faq")


def _runs_of(params: Any, dataset: str) -> list[Any]:
    return [run for run in params["runs"].values() if run["dataset"] == dataset]


def _drop_run(draft: Draft, section: str, name: str) -> list[str]:
    """Roles go with their last reader, or else the labeler would still be trained for them."""
    runs = draft.params["runs"]
    if students := [key for key, other in runs.items() if other.get("teacher") == name]:
        raise UserError(f"{name} is the teacher of {', '.join(students)}. Remove those first.")
    dataset = draft.params[section].pop(name)["dataset"]
    removed = [f"{section}.{name}", *match_teachers(draft.params)]
    if "srl" in draft.needs.get(name, ()):
        stages = draft.check(models=False).values()
        if not any(feature_path("srl", dataset) in stage.deps for stage in stages):
            del draft.params["srl"][dataset]
            removed.append(f"srl.{dataset}")
    return removed
