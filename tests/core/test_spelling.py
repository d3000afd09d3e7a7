"""Only the command line and the views spell flags and commands. Other code uses `option` and `command`."""

import ast
import re

import pytest

from helpers import ROOT
from ledger.cli import cli

SPELLED = re.compile(rf"(?<![\w-])--[a-z]|(?:`|: )ledger (?:{'|'.join(cli.commands)})\b")
PACKAGE = ROOT / "ledger"
PARTS = sorted({path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")} - {"cli", "render"})


def spelled(source):
    """The string literals, other than docstrings, that spell a flag or a command."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    literals = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [text for text in literals if isinstance(text, str) and SPELLED.search(text)]


def test_the_search_sees_what_it_should():
    source = '"Like --this."\nfail(f"{x}: add --reason", "Run `ledger verify`.", "-----BEGIN", "a ledger copy")'
    assert sorted(spelled(source)) == [": add --reason", "Run `ledger verify`."]


@pytest.mark.parametrize("part", PARTS)
def test_no_text_spells_a_flag(part):
    paths = [PACKAGE / part] if part.endswith(".py") else (PACKAGE / part).rglob("*.py")
    paths = [path for path in paths if path.name != "bundle.py"]  # Its README is for a reader at a terminal.
    assert [(path.name, text) for path in paths for text in spelled(path.read_text(encoding="utf-8"))] == []
