"""The manual's links lead somewhere, and it knows every command."""

import re

import pytest
import typer

from pairflow.cli import app
from tests.support import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "sample/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_manual_shows_every_command_and_no_flag_that_it_lacks():
    commands = typer.main.get_command(app).commands
    manual = "\n".join(page.read_text() for page in PAGES)
    assert [name for name in commands if f"pairflow {name}" not in manual] == []
    for name, rest in re.findall(r"\bpairflow ([a-z-]+)([^`\n#&|]*)", manual):
        if name in commands:
            own = getattr(commands[name], "commands", {name: commands[name]}).values()
            known = {flag for command in own for param in command.params for flag in param.opts}
            assert {*re.findall(r" (--[a-z0-9-]+)", rest)} <= known, (name, rest)
