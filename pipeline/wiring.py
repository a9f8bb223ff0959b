"""Derives wiring.yaml, which holds what dvc.yaml's templates need and no user chooses.

DVC merges the file into params.yaml's entries. Its templates have no defaults, so the file has a
placeholder for each path that params.yaml leaves out, and the features that each run reads.

It cannot go stale unnoticed. DVC refuses a key that both files have or both lack, and a stage
refuses to read a feature that it does not depend on.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.core.declarations import DEFINITION, PARAMS, WIRING
from pipeline.core.errors import UserError
from pipeline.core.params import NONE, UNUSED, read_yaml, validate
from pipeline.learning.matcher.origins import FEATURES, features_of
from pipeline.learning.matcher.params import RunParams, lessons_path
from pipeline.sections import BY_NAME, SECTIONS

Needs = dict[str, set[str]]
"""The features that each run's model reads."""

_MARK = "wiring_from_pairflow_check_fix"
"""dvc.yaml reads this key of each entry first, so DVC's error for a new entry names the fix."""
_HEADER = "# `pairflow check --fix` writes this from params.yaml. Commit it, and do not edit it.\n"


def derive_wiring(params: Any, definition: Any, needs: Needs) -> dict[str, Any]:
    """Gives the content of wiring.yaml for valid params."""
    if unmatched := unmatched_teachers(params):
        raise UserError(
            f"params.yaml must have teachers.{unmatched[0]} exactly while that run teaches "
            "another. Run `pairflow check --fix`."
        )
    wiring: dict[str, Any] = {"runs": {}, "teachers": {}, "faqs": {}}
    for name in params["runs"]:
        wiring["runs"][name] = _wire_run(params, name, needs[name])
    for name in params.get("teachers", {}):
        run, paths = params["runs"][name], wiring["runs"][name]["needs"]
        wiring["teachers"][name] = {
            "dataset": run["dataset"],
            "model": run["model"],
            "needs": paths,
        }
    for name, faq in params.get("faqs", {}).items():
        segment = params["datasets"][faq["dataset"]]["segment"]
        dictionary = segment.get("dictionary", f"{UNUSED}/dictionary")
        wiring["faqs"][name] = {"needs": {"dictionary": dictionary}}
    for *parents, key in _path_keys(params, definition):
        chosen, wired = params, wiring
        for parent in parents:
            chosen, wired = chosen.get(parent, {}), wired.setdefault(parent, {})
        if key not in chosen:
            wired.setdefault(key, NONE)
    for section in wiring.keys() & BY_NAME:
        for entry in wiring[section].values():
            entry[_MARK] = True
    return without_empty(wiring)


def unmatched_teachers(params: Any) -> list[str]:
    """Lists the runs that teach and have no entry under `teachers`, and the entries of others."""
    teaching = {run["teacher"] for run in params["runs"].values() if run.get("teacher")}
    return sorted(teaching ^ {*params.get("teachers", {})})


def _wire_run(params: Any, name: str, needs: set[str]) -> dict[str, Any]:
    """The vectors' folder and name stand apart, so that DVC reads a chosen name from the params."""
    run = validate(RunParams, params["runs"][name], f"runs.{name}")
    paths = {feature: f"{UNUSED}/{feature}" for feature in FEATURES}
    paths |= features_of(params, run, needs, f"runs.{name}")
    paths["teacher"] = lessons_path(run.teacher) if run.teacher else f"{UNUSED}/teacher"
    paths["vectors"], _, default = paths["vectors"].rpartition("/")
    return {"needs": paths} | ({} if run.vectors else {"vectors": default})


def _path_keys(params: Any, definition: Any) -> Iterator[list[str]]:
    """Lists the keys of params.yaml whose values dvc.yaml takes as whole dependencies."""
    for _, body, section in pairflow_stages(definition):
        for dep in body.get("deps", []):
            reference = re.fullmatch(r"\$\{([\w.]+)\}", str(dep))
            first, *rest = reference[1].split(".") if reference else [""]
            if first == "item" and section in BY_NAME and rest:
                yield from ([section, name, *rest] for name in params.get(section, {}))
            elif first in SECTIONS and rest:
                yield [first, *rest]


def without_empty(mapping: dict[str, Any]) -> dict[str, Any]:
    """Copies a mapping without the empty mappings in it, at any depth."""
    pruned = {k: without_empty(v) if isinstance(v, dict) else v for k, v in mapping.items()}
    return {key: value for key, value in pruned.items() if value != {}}


def pairflow_stages(definition: Any) -> Iterator[tuple[str, dict[str, Any], str | None]]:
    """Gives the kind, body and `foreach` section of each stage that `python -m pipeline` runs."""
    for kind, entry in definition["stages"].items():
        body, over = entry.get("do", entry), re.fullmatch(r"\$\{(\w+)\}", str(entry.get("foreach")))
        if str(body.get("cmd")).startswith("python -m pipeline "):
            yield kind, body, over[1] if over else None


def model_needs(params: Any, known: Needs) -> Needs:
    """Asks the model of each run that is not `known` yet, which loads torch."""
    needs = dict(known)
    for name in (name for name in params["runs"] if name not in known):
        from pipeline.learning.matcher.registry import checked_architecture

        run = validate(RunParams, params["runs"][name], f"runs.{name}")
        needs[name] = checked_architecture(run, f"runs.{name}").options.needs
    return needs


def wired_needs(wiring: dict[str, Any]) -> Needs:
    """Tells what the models read when this wiring was derived."""
    return {
        name: {feature for feature, path in run["needs"].items() if not path.startswith(UNUSED)}
        for name, run in wiring.get("runs", {}).items()
        if "needs" in run
    }


def read_wiring(root: Path) -> dict[str, Any]:
    """Reads wiring.yaml. A missing one, or one with git's conflict markers, wires nothing."""
    with suppress(UserError):
        return read_yaml(root / WIRING)
    return {}


def wiring_text(wiring: dict[str, Any]) -> str:
    """Writes one line for each entry, so that git can merge two clones' new runs."""
    lines = []
    for section in (section for section in SECTIONS if section in wiring):
        entries = sorted(wiring[section].items())
        lines += [f"{section}:\n", *(f"  {_flow(k)}: {_flow(v)}\n" for k, v in entries)]
    return _HEADER + "".join(lines)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def write_wiring(root: Path, models: bool = True) -> None:
    """Writes the wiring of a project's params as they stand."""
    params = read_yaml(root / PARAMS)
    needs = model_needs(params, {} if models else wired_needs(read_wiring(root)))
    wiring = derive_wiring(params, read_yaml(root / DEFINITION), needs)
    (root / WIRING).write_text(wiring_text(wiring), encoding="utf-8")
