"""A change of params.yaml and dvc.yaml, which is saved together with the wiring that follows."""

from pathlib import Path
from typing import Any

from pairflow.projects.wiring.code import write_code_deps
from pairflow.projects.wiring.completion import add_features, add_sections, match_teachers
from pairflow.projects.wiring.document import editor, migrate_text, text_of
from pairflow.projects.wiring.labeler import switch_labeler
from pairflow.projects.wiring.lock import editing
from pipeline.check import check_values, checked_graph
from pipeline.core.declarations import DEFINITION, PARAMS, WIRING, Declaration, expand
from pipeline.core.errors import UserError
from pipeline.core.params import parse_yaml, read_yaml
from pipeline.wiring import derive_wiring, model_needs, read_wiring, wired_needs, wiring_text


class Draft:
    """Change `params`, then call `fix`; or call `complete`, `check` and `save` in turn.

    With `models`, each run's model is asked what it reads, which loads torch. Without, only the
    models of runs that wiring.yaml does not know are.
    """

    def __init__(self, root: Path, preset: Path | None = None) -> None:
        """`preset` is a file to start from, in place of the project's params.yaml."""
        self.root, self._on_disk = root, _read_files(root)
        sources = {PARAMS: preset or root / PARAMS, DEFINITION: root / DEFINITION}
        before = {name: read_yaml(path) for name, path in sources.items()}
        self._texts = {name: path.read_bytes().decode() for name, path in sources.items()}
        self._texts[PARAMS] = migrate_text(as_stored := self._texts[PARAMS])
        self._is_migrated = self._texts[PARAMS] != as_stored
        self._documents = {name: editor(name).load(text) for name, text in self._texts.items()}
        self._opened = {name: repr(document) for name, document in self._documents.items()}
        self._stages_off, self._code_listed_for = _stages_off(before[DEFINITION]), ""
        self.params: Any = self._documents[PARAMS]
        self.definition: Any = self._documents[DEFINITION]
        self.needs = {} if preset else wired_needs(read_wiring(root))

    def complete(self, models: bool = True) -> list[str]:
        """Adds all that follows from the rest, and returns a line for each addition."""
        paths = add_sections(self.params)
        check_values(self._values(PARAMS), self._values(DEFINITION))
        self.needs = model_needs(self._values(PARAMS), {} if models else self.needs)
        paths += [*add_features(self.params, self.needs), *match_teachers(self.params)]
        changes = [f"{PARAMS}: moved the wiring to {WIRING}"] if self._is_migrated else []
        changes += [f"{PARAMS}: filled in {path}" for path in paths]
        if repr(self.definition) != self._code_listed_for:  # reading all the code takes a second
            kinds = write_code_deps(self.root, self.definition)
            changes += [f"{DEFINITION}: listed the code that {kind} imports" for kind in kinds]
        graph = expand(self._values(DEFINITION), self._values(PARAMS), self._wiring(), self.root)
        changes += [f"{DEFINITION}: {line}" for line in switch_labeler(self.definition, graph)]
        self._code_listed_for = repr(self.definition)
        return changes

    def check(self, models: bool = True) -> dict[str, Declaration]:
        """Validates the draft, and returns its graph."""
        wiring = self._wiring(models)
        return checked_graph(self._values(PARAMS), self._values(DEFINITION), wiring, self.root)

    def save(self) -> list[str]:
        """Replaces each file that has changed, whole, and returns their names."""
        # Should the command be killed in between, no stage that the params need is off.
        fewer = _stages_off(self.definition) > self._stages_off
        order = (PARAMS, WIRING, DEFINITION) if fewer else (DEFINITION, PARAMS, WIRING)
        texts = {name: self._text(name) for name in self._documents}
        texts[WIRING] = wiring_text(self._wiring())
        if due := [name for name in order if texts[name].encode() != self._on_disk[name]]:
            with editing(self.root):
                self.require_current()
                for name in due:
                    part = self.root / ".pairflow" / f"{name}.part"
                    part.write_bytes(data := texts[name].encode())
                    part.replace(self.root / name)
                    self._on_disk[name] = data
        return due

    def require_current(self) -> None:
        """Saving over what another command or an editor wrote meanwhile would lose it."""
        for name, data in _read_files(self.root).items():
            if data != self._on_disk[name]:
                raise UserError(f"{name} changed while this command ran. Run it again.")

    def fix(self, models: bool = True) -> tuple[list[str], dict[str, Declaration]]:
        """Takes all three steps. Returns a line for each change, and the graph."""
        changes, graph = self.complete(models), self.check(models=False)
        return changes + [f"Wrote {name}" for name in self.save()], graph

    def _wiring(self, models: bool = False) -> dict[str, Any]:
        params, definition = self._values(PARAMS), self._values(DEFINITION)
        check_values(params, definition)
        self.needs = model_needs(params, {} if models else self.needs)
        return derive_wiring(params, definition, self.needs)

    def _text(self, name: str) -> str:
        """Gives a file's text. One that is unchanged keeps its very bytes."""
        if (state := repr(self._documents[name])) != self._opened[name]:
            self._texts[name], self._opened[name] = text_of(self._documents[name], name), state
        return self._texts[name]

    def _values(self, name: str) -> dict[str, Any]:
        """Gives a file's content as DVC will read it."""
        return parse_yaml(self._text(name).encode(), name)


def _read_files(root: Path) -> dict[str, bytes | None]:
    paths = (root / name for name in (PARAMS, DEFINITION, WIRING))
    return {path.name: path.read_bytes() if path.exists() else None for path in paths}


def _stages_off(definition: Any) -> int:
    return sum([] in body.get("matrix", {}).values() for body in definition["stages"].values())
