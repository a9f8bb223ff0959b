"""Every version of the presets that a project has had."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lineage.tools import call, git
from pipeline.core.errors import UserError


def preset_versions(root: Path) -> Iterator[bytes]:
    """Gives today's presets, then the earlier ones, whose settings outlast an upgrade."""
    yield from (path.read_bytes() for path in sorted((root / "presets").glob("*.yaml")))
    with suppress(UserError):  # there is no history
        log = ("log", "--format=", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=MD")
        for change in filter(None, git(root, *log, "--", "presets/*.yaml").splitlines()):
            yield call(root, "git", "cat-file", "blob", change.split()[2])
