"""params.yaml and dvc.yaml under change. Their comments and layout stay."""

import io
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pairflow.projects.wiring.code import write_code_deps
from pairflow.projects.wiring.labeler import switch_labeler
from pairflow.projects.wiring.lock import editing
from pairflow.projects.wiring.slots import fill_slots
from pipeline.check import check
from pipeline.core.declarations import DEFINITION, PARAMS, Declaration
from pipeline.core.errors import UserError
from pipeline.core.params import parse_yaml, read_yaml


class Draft:
    """Change `params`, then `complete`, `check` and `save`."""

    def __init__(self, root: Path, params: Path | None = None) -> None:
        """`params` is a file to start from, in place of the project's own."""
        self.root = root
        self._files = {PARAMS: params or root / PARAMS, DEFINITION: root / DEFINITION}
        self._seen = self._in_project()
        self._before = {name: read_yaml(path) for name, path in self._files.items()}
        self._held = {name: _yaml(name).load(path) for name, path in self._files.items()}
        self._parsed = {
            (name, repr(self._held[name])): deepcopy(plain) for name, plain in self._before.items()
        }
        self._listed = ""
        self.params: Any = self._held[PARAMS]
        self.definition: Any = self._held[DEFINITION]

    def complete(self, models: bool = True) -> list[str]:
        """Writes all that can be derived, and says what. Asking the `models` loads torch."""
        slots = fill_slots(self.params, self.definition, models)
        stages = []
        if repr(self.definition) != self._listed:  # reading all the code takes a second
            stages = write_code_deps(self.root, self.definition)
        said = [f"{PARAMS}: filled in {path}" for path in slots]
        said += [f"{DEFINITION}: listed the code that {kind} imports" for kind in stages]
        switched = switch_labeler(self.root, self.definition, self._plain(PARAMS))
        self._listed = repr(self.definition)
        return said + [f"{DEFINITION}: {line}" for line in switched]

    def check(self, models: bool = True) -> dict[str, Declaration]:
        return check(self._plain(PARAMS), self.root, models, self._plain(DEFINITION))

    def save(self) -> None:
        """Each file is replaced whole. One whose content is as before keeps its bytes."""
        # Should the command be killed between the two, no stage that the params need is off.
        fewer = _stages_off(self._plain(DEFINITION)) > _stages_off(self._before[DEFINITION])
        due = {}
        for name in (PARAMS, DEFINITION) if fewer else (DEFINITION, PARAMS):
            same = self._plain(name) == self._before[name]
            if not same or self._files[name] != self.root / name:
                due[name] = self._files[name].read_bytes() if same else self._text(name).encode()
        if not due:
            return
        with editing(self.root):
            self.require_current()
            for name, data in due.items():
                if data != self._seen[name]:
                    (part := self.root / ".pairflow" / f"{name}.part").write_bytes(data)
                    part.replace(self.root / name)
                    self._seen[name] = data
                self._files[name], self._before[name] = self.root / name, self._plain(name)

    def require_current(self) -> None:
        """Saving over what another command or an editor wrote meanwhile would lose it."""
        for name, data in self._in_project().items():
            if data != self._seen[name]:
                raise UserError(f"{name} changed while this command ran. Run it again.")

    def fix(self, models: bool = True) -> tuple[list[str], dict[str, Declaration]]:
        """All three steps. Returns what it derived, and the graph."""
        said, graph = self.complete(models), self.check(models)
        self.save()
        return said, graph

    def _in_project(self) -> dict[str, bytes | None]:
        paths = (self.root / name for name in self._files)
        return {path.name: path.read_bytes() if path.exists() else None for path in paths}

    def _text(self, name: str) -> str:
        _yaml(name).dump(self._held[name], text := io.StringIO())
        return text.getvalue()

    def _plain(self, name: str) -> dict[str, Any]:
        """Gives a file's content as DVC will read it. YAML is slow, so each state is kept."""
        if (state := (name, repr(self._held[name]))) not in self._parsed:
            self._parsed[state] = parse_yaml(self._text(name), name)
        return deepcopy(self._parsed[state])


def _stages_off(definition: dict[str, Any]) -> int:
    return sum([] in body.get("matrix", {}).values() for body in definition["stages"].values())


def _yaml(name: str) -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    if name == DEFINITION:
        yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml
