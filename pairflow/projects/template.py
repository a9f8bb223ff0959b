"""The files that make up a project. The wheel carries them, and `pairflow init` copies them."""

from pathlib import Path

CODE = ("flows", "lineage", "models", "pairflow", "pipeline")
CHANGELOG = "pairflow/CHANGELOG.md"
_OTHERS = """
    .dvcignore .gitattributes .gitignore compose.yaml dvc.yaml hatch_build.py params.yaml
    wiring.yaml prefect.yaml pyproject.toml requirements.lock dictionaries/* presets/*
    sample/README.md sample/*/**/* tests/test_models.py
"""


def template_files(root: Path) -> dict[str, Path]:
    """Maps each path in a project to its source in `root`, a checkout or another template."""
    patterns = [*_OTHERS.split(), *(f"{package}/**/*" for package in CODE)]
    paths = sorted(path for pattern in patterns for path in root.glob(pattern) if path.is_file())
    files = {p.relative_to(root).as_posix(): p for p in paths if "__pycache__" not in p.parts}
    # At a project's top, these would seem to be about the user's own work.
    beside = [CHANGELOG, *(f"{package}/LICENSE" for package in CODE)]
    moved = {path: root / Path(path).name for path in beside}
    moved |= {f"pairflow/reference/{path.name}": path for path in root.glob("results/*.json")}
    return moved | files
