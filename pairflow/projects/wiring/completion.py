"""Adds the entries to params.yaml that other entries call for, with their usual settings."""

from typing import Any

from ruamel.yaml.comments import CommentedMap

from pairflow.projects.recipes import feature_entry
from pipeline.core.errors import UserError
from pipeline.features.faq.params import FaqParams
from pipeline.learning.distillation.params import MinedParams
from pipeline.learning.matcher.origins import FEATURES, fitting_vectors, source_of
from pipeline.sections import BY_NAME, OPTIONAL
from pipeline.wiring import Needs, unmatched_teachers

_CHINESE_READERS = ("afqmc", "bq", "chip2018")


def add_sections(params: Any) -> list[str]:
    """Adds the empty mappings that DVC must find, and returns their dotted paths."""
    wanted = [section for section in BY_NAME if section in params or section not in OPTIONAL]
    added = [section for section in wanted if params.get(section) is None]
    params.update({section: {} for section in added})
    for name, faq in params["faqs"].items() if isinstance(params.get("faqs"), dict) else ():
        for key in FaqParams.model_fields if isinstance(faq, dict) else ():
            if key not in ("dataset", "encoder") and faq.get(key) is None:
                faq[key] = {}
                added.append(f"faqs.{name}.{key}")
    return added


def add_features(params: Any, needs: Needs) -> list[str]:
    """Adds an entry for each feature that a run reads and no entry makes."""
    added = []
    for name, run in params["runs"].items():
        for feature in sorted(needs[name].intersection(FEATURES)):
            dataset = run["dataset"]
            if feature == "vectors":
                if fitting_vectors(params, dataset):
                    continue
                dataset = source_of(params, dataset)
            if dataset not in params[feature]:
                entry = feature_entry(feature, dataset, language_of(params, dataset))
                put(params, feature, dataset, _on_one_line(entry))
                added.append(f"{feature}.{dataset}")
    return added


def match_teachers(params: Any) -> list[str]:
    """Gives an entry to each run that teaches, and to no other. Returns those that came or went."""
    for name in (changed := unmatched_teachers(params)):
        if name in params.get("teachers", {}):
            del params["teachers"][name]
        else:
            put(params, "teachers", name, {"mine": _on_one_line(MinedParams().model_dump())})
    return [f"teachers.{name}" for name in changed]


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


def _on_one_line(mapping: dict[str, Any]) -> CommentedMap:
    flowing = CommentedMap(mapping)
    flowing.fa.set_flow_style()
    return flowing
