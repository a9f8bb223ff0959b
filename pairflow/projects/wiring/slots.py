"""Fills in params.yaml's slots: each run's `needs`, from its model, and the paths not in use."""

from typing import Any

from ruamel.yaml.comments import CommentedMap

from pairflow.projects.recipes import feature_entry, feature_path
from pipeline.check import BY_NAME, OPTIONAL, check_names, empty_slots
from pipeline.core.errors import UserError
from pipeline.core.params import NONE, validate
from pipeline.learning.distillation.params import MinedParams, require_teacher, slots_of
from pipeline.learning.matcher.origins import own_vectors, source_of
from pipeline.learning.matcher.params import SLOTS, RunParams, lessons_path

_CHINESE_READERS = ("afqmc", "bq", "chip2018")


def fill_slots(params: Any, definition: Any, models: bool = True) -> list[str]:
    """Returns the dotted paths that it wrote. Asking the `models` for their needs loads torch."""
    given = [section for section in BY_NAME if section in params or section not in OPTIONAL]
    written = [section for section in given if params.get(section) is None]
    params.update({section: {} for section in written})
    check_names(params, definition)
    for name in params["runs"] if models else ():
        written += _fill_needs(params, name)
    written += _fill_teachers(params) if models else []
    for entry, key, path in empty_slots(params, definition):
        if key != "needs":
            entry[key] = "data/labeler" if key == "labeler" else NONE
            written.append(f"{path}.{key}")
    return written


def language_of(params: Any, dataset: str) -> str:
    entry = params["datasets"].get(source_of(params, dataset))
    if entry is None:
        known = ", ".join([*params["datasets"], *params["three_class"]])
        raise UserError(f"There is no dataset '{dataset}'. Choose from {known}.")
    public = "zh" if entry["ingest"]["reader"] in _CHINESE_READERS else "en"
    return str(entry["ingest"].get("table", {}).get("language", public))


def put(params: Any, section: str, name: str, entry: Any) -> None:
    params[section] = params.get(section) or {}  # an empty one is in flow style
    params[section][name] = entry


def _fill_needs(params: Any, name: str) -> list[str]:
    """Writes a run's `needs`, and adds the entries that make those features."""
    from pipeline.learning.matcher.registry import architecture

    entry, where, written = params["runs"][name], f"runs.{name}", []
    run = validate(RunParams, {**entry, "needs": entry.get("needs", {})}, where)
    reads = architecture(run.model, run.options, where).options.needs
    needs = dict.fromkeys(SLOTS, NONE)
    for slot in (slot for slot in needs if slot in reads):
        key = source_of(params, run.dataset) if slot == "vectors" else run.dataset
        if slot == "vectors" and run.needs.vectors.startswith("data/vectors/"):
            needs[slot] = run.needs.vectors
        elif slot == "vectors" and (own := own_vectors(params, run.dataset)):
            needs[slot] = own[0]
        else:
            needs[slot] = feature_path(slot, key)
            if key not in params[slot]:
                put(params, slot, key, feature_entry(slot, key, language_of(params, key)))
                written.append(f"{slot}.{key}")
    if run.encoder:
        needs["vectors"] = run.encoder.path  # so that DVC tracks an encoder's folder
    if run.teacher:
        if not (free := [slot for slot in SLOTS[1:] if needs[slot] == NONE]):
            raise UserError(
                f"params.yaml: {where} reads roles, WordNet and the graph, which leaves no slot of "
                "`needs` for a teacher's scores. Do without one of them."
            )
        needs[free[-1]] = lessons_path(run.teacher)
    if needs != entry.get("needs"):
        entry["needs"] = _on_one_line(needs)
        written.append(f"{where}.needs")
    return written


def _fill_teachers(params: Any) -> list[str]:
    """Each run that teaches has an entry, which follows the run. No other run keeps one."""
    for name in params["runs"]:
        require_teacher(params, name)
    entries = params.get("teachers") or {}
    named = dict.fromkeys(run["teacher"] for run in params["runs"].values() if run.get("teacher"))
    written = [name for name in entries if name not in named]
    for name in written:
        del entries[name]
    for name in named:
        entry = entries.get(name) or {"mine": _on_one_line(MinedParams().model_dump())}
        slots = slots_of(params["runs"][name])
        if any(entry.get(key) != value for key, value in slots.items()):
            slots["needs"] = _on_one_line(slots["needs"])
            put(params, "teachers", name, slots | {k: entry[k] for k in entry if k not in slots})
            written.append(name)
    return [f"teachers.{name}" for name in written]


def _on_one_line(mapping: dict[str, Any]) -> CommentedMap:
    flowing = CommentedMap(mapping)
    flowing.fa.set_flow_style()
    return flowing
