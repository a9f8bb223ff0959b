"""What the command line prints, in any terminal and locale."""

import io
import json
import sys

import pytest

from pairflow.commands.output import print_json, print_table
from pairflow.datasets.spreadsheet import write_rows
from tests.test_add import add
from tests.test_layouts import PAIRS
from tests.test_tables import delimited


def test_escapes_in_a_class_name_reach_no_terminal(bare, capsys, monkeypatch):
    hostile = "\x1b]0;owned\x07\x9b2J"
    said = add(bare, delimited([a, b, ("plain", hostile)[c]] for a, b, c in PAIRS * 2))
    bare.stages("ingest@mine")
    print_table([[hostile, "1"]])
    print_json([hostile])
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_rows([[{"left": hostile}]], sys.stdout, "csv")
    shown = said.output + "".join(capsys.readouterr())
    assert r"\x1b]0;owned" in said.output and not {*"\x1b\x07\x9b"} & {*shown}


@pytest.mark.parametrize("encoding", ["ascii", "gbk", "utf-8"])
def test_json_is_valid_in_any_locale(monkeypatch, encoding):
    output = io.TextIOWrapper(io.BytesIO(), encoding, "backslashreplace", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    print_json(["café 还款 😀"])
    assert json.loads(output.buffer.getvalue()) == ["café 还款 😀"]
