"""Makes a project, and switches its preset."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from lineage.tools import call, dvc, git, identity
from pairflow.launcher import find_project, installed_code
from pairflow.projects.folders import require_empty
from pairflow.projects.template import template_files
from pipeline.core.declarations import PARAMS
from pipeline.core.errors import UserError
from pipeline.core.progress import say


def project_root() -> Path:
    if (root := find_project()) is None:
        raise UserError("This folder is in no pairflow project. Make one with `pairflow init DIR`.")
    return root


def preset_file(root: Path, name: str) -> Path:
    presets = {path.stem: path for path in sorted((root / "presets").glob("*.yaml"))}
    if name not in presets:
        raise UserError(f"There is no preset '{name}'. Choose from {', '.join(presets)}.")
    return presets[name]


def create(folder: Path, preset: str = "sample", at_hand: bool = False) -> None:
    """A new git and DVC project with its own copy of the code, and a first commit."""
    template = installed_code()
    params = preset_file(template, preset)
    require_empty(folder)
    existed = folder.exists()
    try:
        for path, source in (files := template_files(template)).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / path)
        shutil.copyfile(params, folder / "params.yaml")
        git(folder, "init", "--quiet")
        dvc(folder, "init", "--quiet")
        with (folder / ".dvc" / "config").open("a") as config:
            config.write("[core]\n    analytics = false\n    check_update = false\n")
        if at_hand or params.read_bytes() != (template / "params.yaml").read_bytes():
            use_preset(folder, preset, at_hand=at_hand)  # which writes its wiring
        git(folder, "add", "--all")
        # The user's own ignore rules, such as `*.csv`, must not keep the sample out.
        git(folder, "add", "--force", "--", *map(str, files))
        message = f"Start a pairflow project with the {preset} preset"
        git(folder, *identity(folder), "commit", "--quiet", "--message", message)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if existed:
            folder.mkdir(exist_ok=True)
        raise


def preset_versions(root: Path) -> Iterator[str]:
    """Gives today's presets and the earlier ones, each in today's format."""
    from pairflow.projects.wiring.completion import add_sections
    from pairflow.projects.wiring.document import editor, migrate_text, text_of

    def upgraded(text: str) -> str:
        document = editor(PARAMS).load(text := migrate_text(text))
        return text_of(document, PARAMS) if add_sections(document) else text

    texts = [path.read_bytes() for path in sorted((root / "presets").glob("*.yaml"))]
    with suppress(UserError):  # there is no history
        log = ("log", "--format=", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=MD")
        for change in filter(None, git(root, *log, "--", "presets/*.yaml").splitlines()):
            texts.append(call(root, "git", "cat-file", "blob", change.split()[2]))
    in_use = (root / PARAMS).read_bytes() if (root / PARAMS).exists() else None
    texts.sort(key=lambda text: text != in_use)  # a search seldom needs to parse another
    return (upgraded(text.decode()) for text in texts)


def use_preset(root: Path, preset: str, force: bool = False, at_hand: bool = False) -> Path | None:
    """Returns where the user's edited params were kept, if there were any."""
    from pairflow.projects.at_hand import keep_at_hand
    from pairflow.projects.wiring.draft import Draft

    chosen, active = preset_file(root, preset), root / "params.yaml"
    draft = Draft(root, chosen)
    draft.complete()
    notes = []
    if at_hand:
        notes = keep_at_hand(draft)
        draft.complete(models=False)
    draft.check(models=False)
    backup = None
    if active.exists() and active.read_bytes().decode() not in preset_versions(root):
        if not force:
            raise UserError(
                "params.yaml has edits that no preset holds. Copy it into presets/, or pass "
                "--force, which keeps it there as saved-N.yaml."
            )
        names = (root / "presets" / f"saved-{number}.yaml" for number in count(1))
        backup = next(path for path in names if not path.exists())
        shutil.copyfile(active, backup)
    draft.save()
    for line in notes:
        say(line)
    return backup
