"""The examples in the README and the docs, run as written.

In a `console` block each command runs, and its output must match, with `...` standing for anything.
A `python` block runs. A block whose first line names a `file=` is saved. In an `sh` block, `ledger`
commands are only parsed. `<!-- clock: TIME -->` sets the ledger's clock.
"""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from helpers import ROOT
from ledger.cli import cli

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
STEP = re.compile(r"<!-- clock: (.+?) -->|^```(\w*)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_console(block):
    for command, expected in re.findall(r"^\$ ledger((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        result = CliRunner().invoke(cli, shlex.split(command.replace("\\\n", " ")))
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
        assert re.fullmatch(pattern, " ".join(result.output.split())), f"ledger{command}\n{result.output}"
        assert bool(result.exit_code) == expected.startswith(("Refused", "Error", "Failed")), command


def parse_shell(block):
    for line in re.findall(r"^ledger (.*)", block.replace("\\\n", " "), re.MULTILINE):
        with cli.make_context("ledger", shlex.split(line, comments=True)) as context:
            place = next(at for at, word in enumerate(shlex.split(line)) if word in cli.commands)
            words = shlex.split(line, comments=True)[place:]
            cli.commands[words[0]].make_context(words[0], words[1:], context)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, clock):
    text, names = page.read_text(), {}
    clock.tick = 0
    shutil.copytree(ROOT / "fixtures", "fixtures")
    for time, language, file, block in STEP.findall(text):
        if time:
            clock.set(time)
        elif file:
            Path(file).write_text(block)
        elif language == "console":
            run_console(block)
        elif language == "python":
            exec(block, names)
        elif language == "sh":
            parse_shell(block)
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", text):
        assert (page.parent / target).exists(), target


def test_every_command_and_option_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for name, command in cli.commands.items():
        assert f"`{name}" in (ROOT / "docs/commands.md").read_text()
        for option in command.params:
            assert not isinstance(option, click.Option) or re.search(rf"{option.opts[0]}(?![\w-])", manual), option.opts
