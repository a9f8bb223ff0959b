"""What the manual of each release showed is still there."""

import ast
import inspect
import re
import sys
from importlib import import_module

import pytest

import pairflow
from pipeline.core.params import read_yaml
from tests.support import RELEASES, ROOT, Project, released_code

COMMANDS = """
import json, typer
from pairflow.cli import app
commands = typer.main.get_command(app).commands
print(json.dumps({n: [o for p in c.params for o in p.opts] for n, c in commands.items()}))
"""
MERGED = {"faq_index", "faq_ask", "faq_calibrate"}
"""The stages that faq_select and faq_evaluate have taken in, as the changelog says."""


@pytest.fixture(scope="module", params=RELEASES)
def old(request, tmp_path_factory):
    return released_code(tmp_path_factory.mktemp("release") / "code", request.param)


def test_every_command_flag_and_stage_remains(old):
    before, now = (Project(root).json(sys.executable, "-c", COMMANDS) for root in (old, ROOT))
    for name, flags in before.items():
        assert {*flags} <= {*now[name]}, name
    had, has = (read_yaml(root / "dvc.yaml")["stages"].keys() for root in (old, ROOT))
    assert had - has <= MERGED


def test_every_import_and_signature_that_the_manual_showed_remains(tmp_path):
    old = released_code(tmp_path / "code", RELEASES[-1])
    manual = "".join(page.read_text() for page in old.glob("docs/*.md"))
    imports = re.findall(r"^from ((?:pipeline|models)\S*) import (.*)", manual, re.M)
    for module, names in imports:
        assert all(hasattr(import_module(module), name) for name in names.split(", ")), module

    shown = re.findall(
        r"^\| `([\w.]+)(?:\((.*?)\))?` \|", (old / "docs/python.md").read_text(), re.M
    )
    for name, arguments in shown:
        function = pairflow
        for part in name.split("."):
            function = getattr(function, part)
        if arguments:
            call = ast.parse(f"f({arguments})", mode="eval").body
            had = [*(arg.id for arg in call.args), *(word.arg for word in call.keywords)]
            has = [arg for arg in inspect.signature(function).parameters if arg != "self"]
            assert has[: len(had)] == had, name
    assert len(imports) > 4 and len(shown) > 8
