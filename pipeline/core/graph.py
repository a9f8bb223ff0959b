"""What dvc.yaml declares for each stage, without the second that importing DVC takes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.params import NAME_PATTERN, look_up, read_yaml

_REFERENCE = re.compile(r"\$\{\s*([^}\s]+)\s*\}")


@dataclass(frozen=True)
class Declaration:
    name: str
    command: str
    deps: tuple[str, ...]
    outs: tuple[str, ...]
    params: dict[str, Any]
    """The value of each dotted path that the stage lists."""

    @property
    def receipt(self) -> str:
        for path in self.outs:
            if is_receipt(path):
                return path
        raise UserError(f"dvc.yaml: {self.name} needs the output receipts/{self.name}.json.")


def is_receipt(path: str) -> bool:
    return path.startswith("receipts/") or path == "reports/receipt.json"


def read_graph(root: Path = Path()) -> dict[str, Declaration]:
    return expand(read_yaml(root / "dvc.yaml"), read_yaml(root / "params.yaml"))


def expand(definition: dict[str, Any], params: dict[str, Any]) -> dict[str, Declaration]:
    """Expands `foreach` and `${…}`, the two template features that pairflow's graph uses."""
    graph = {}
    sections = set()
    for kind, body in definition["stages"].items():
        if "foreach" not in body:
            graph[kind] = _declare(kind, body, params, "")
            continue
        section = _REFERENCE.sub(r"\1", body["foreach"])
        sections.add(section)
        entries = look_up(params, section)
        if not isinstance(entries, dict):
            raise UserError(f"params.yaml: `{section}` must be a mapping; write {{}} for none.")
        for key in entries:
            if not isinstance(key, str) or not re.fullmatch(NAME_PATTERN, key):
                raise UserError(
                    f"params.yaml: the name {key!r} under `{section}` must be text made of "
                    "ASCII letters, digits, _ and -."
                )
            name = f"{kind}@{key}"
            graph[name] = _declare(name, body["do"], params, f"{section}.{key}")
    for body in definition["stages"].values():
        sections.update(path.split(".")[0] for path in body.get("do", body).get("params", []))
    if unknown := params.keys() - sections:
        raise UserError(
            f"params.yaml: unknown key {', '.join(sorted(map(str, unknown)))}. "
            f"The top-level keys are {', '.join(sorted(sections))}."
        )
    return graph


def _declare(name: str, body: dict[str, Any], params: dict[str, Any], item: str) -> Declaration:
    def resolve(match: re.Match[str]) -> str:
        if match[1] == "key":
            return name.partition("@")[2]
        return str(look_up(params, re.sub(r"^item\b", item, match[1])))

    def filled(*fields: str) -> tuple[str, ...]:
        entries = [entry for field in fields for entry in body.get(field, [])]
        texts = [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]
        return tuple(dict.fromkeys(_REFERENCE.sub(resolve, text) for text in texts))

    return Declaration(
        name=name,
        command=_REFERENCE.sub(resolve, body["cmd"]),
        deps=filled("deps"),
        outs=filled("outs", "metrics", "plots"),
        params={path: look_up(params, path) for path in filled("params")},
    )
