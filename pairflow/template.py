"""The files that make up a project. The wheel carries them, and `pairflow init` copies them."""

from collections.abc import Iterator
from pathlib import Path

CONTENTS = """
    .dvcignore .gitattributes .gitignore LICENSE Makefile README.md compose.yaml dvc.yaml
    hatch_build.py params.yaml prefect.yaml pyproject.toml requirements.lock
    benchmarks dictionaries docs flows lineage models pairflow pipeline presets results sample tests
"""


def template_files(root: Path) -> Iterator[Path]:
    """Relative to `root`."""
    for name in CONTENTS.split():
        for path in sorted((root / name).rglob("*")) if (root / name).is_dir() else [root / name]:
            if not path.is_dir() and "__pycache__" not in path.parts:
                yield path.relative_to(root)
