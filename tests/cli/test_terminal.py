"""The command line as a person meets it."""

import csv
import io
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from wcwidth import wcswidth

from helpers import INVALID, LEAGUE, PROGRAM, Command, series, sheet, simulated
from ledger import Ledger
from ledger.cli import cli as group
from ledger.render.formats import markdown, numbers, terminal
from ledger.render.formats.blocks import Subheading, Table, right
from ledger.render.views import events

REPORTS = [
    "report",
    "report --by month",
    "compare elo pundit",
    "rank",
    "calibration",
    "accuracy",
    "misses",
    "losses",
    "list",
    "log",
]
HOSTILE = "\x1b[2J\x9b31m\u202e[red]<b>|*x*`![i](u)"


@pytest.mark.parametrize("name", [None, *group.commands])
def test_every_help_has_an_example(name):
    output = Command(None)([name, "--help"] if name else ["--help"]).stdout
    assert re.search(r"Example:\n.*ledger " + (name or ""), output)
    assert name or all(f"  {command} " in output for command in group.commands)


@pytest.mark.parametrize("name", sorted(set(group.commands) - {"demo", "completion"}))
def test_every_command_is_a_method(name):
    assert getattr(Ledger, "import_" if name == "import" else name).__doc__


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("--help", {"sqlmodel", "sqlalchemy", "numpy"}),
        ("add a 0.6", {"pandas", "alembic", "numpy"}),
        ("resolve a yes", {"pandas", "alembic", "scipy"}),
        ("show a", {"pandas", "alembic", "scipy"}),
        ("report", {"alembic", "matplotlib", "scipy.stats"}),
    ],
)
def test_quick_commands_load_little(command, absent):
    Ledger("quick.db").add("a", 0.5)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "--db", "quick.db", *command.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & absent


def test_reports_fit_80_columns_and_come_in_every_format(cli, ledger):
    ledger.import_(LEAGUE, history=True, ordered=True)
    ledger.add(
        "とても長い名前の試合 " * 8,
        {"home": 0.5, "draw": 0.3, "away": 0.2},
        closes="+1h",
        as_="a-model-with-a-long-name@v2",
    )
    for line in REPORTS:
        output = cli(line).stdout
        assert max(map(wcswidth, output.splitlines())) <= 80, output
        assert "\x1b" not in output
        assert cli.json(line)
        assert "| :--" in cli(f"{line} --format markdown").stdout
        assert len({len(row) for row in csv.reader(io.StringIO(cli(f"{line} --format csv").stdout))}) == 1
    assert max(map(wcswidth, cli("show @729").stdout.splitlines())) <= 80
    assert "Showing 50 of 729" in cli("list").stdout
    assert len(cli.json("list")["events"]) == 729


def test_the_log_and_the_history_name_each_author_within_80_columns(ledger):
    author = "someone.with.a.long.name@a-long-domain.example"
    ledger.add("An event whose name is long enough that it has to wrap", 0.5, closes="+1h")
    ledger.void("@1", reason="The match was called off because the pitch was under water")
    record = ledger.show("@1")
    history = [replace(item, author=author) for item in record.history]
    for blocks in (events.log(ledger.log().assign(author=author)), events.event(replace(record, history=history))):
        lines = terminal.render(blocks).splitlines()
        assert max(map(wcswidth, lines)) <= 80
        header = next(line for line in lines if line.startswith("write"))
        start = header.index("author")
        column = "".join(line[start:].partition(" ")[0] for line in lines[lines.index(header) + 1 :])
        assert column.count(author) >= 2


def test_a_table_of_one_column_has_no_subheadings_by_accident():
    table = Table(right("n"), [Subheading("all"), ["7"], ["100"]])
    assert terminal.render([table]) == "  n\nall\n  7\n100\n"
    assert markdown.render([table]) == "| n |\n| --: |\n| **all** |\n| 7 |\n| 100 |\n"


def test_many_forecasters_get_a_line_each(cli, ledger):
    p, y = simulated(25)
    ledger.import_(series(y, **{f"m{n}": p for n in range(60)}), history=True)
    output = cli("report").stdout
    assert "Showing 50 of 60" in output
    assert len(output.splitlines()) < 80


@pytest.mark.parametrize("line", ["report", "rank", "calibration", "accuracy", "misses", "losses", "compare a b"])
def test_an_empty_ledger_says_what_to_do(cli, line):
    assert "ledger add" in cli(line).stdout
    assert cli.json(line)["counts"]["scored"] == 0
    cli(f"{line} --format csv")


def test_users_text_disturbs_neither_terminal_nor_markdown(cli):
    cli(
        [
            "add",
            HOSTILE,
            f"{HOSTILE}=0.5",
            "b=0.5",
            "--as",
            HOSTILE,
            "--note",
            HOSTILE + "\r\x07",
            "--tag",
            f"k={HOSTILE}",
        ]
    )
    output = cli(["add", "@1", "0.5"], INVALID).output + cli(["resolve", "@1", HOSTILE]).output
    for line in (
        "show @1",
        "list",
        "log",
        "status",
        "report --by k",
        "misses",
        "calibration",
        "accuracy",
        "rank",
        "show @1 --format json",
    ):
        output += cli(line).output
    assert "[red]<b>" in output
    assert not set(output) & set("\x1b\x9b\u202e\r\x07")
    assert r"\[red\]&lt;b&gt;\|\*x\*\`!\[i\](u)" in cli("misses --format markdown").stdout


def test_the_output_files_name_picks_the_format(cli, ledger):
    ledger.import_(sheet("event,probability,outcome", "a,0.7,1"), history=True)
    for name, start in {
        "r.json": "{",
        "r.csv": "forecaster,",
        "r.md": "**",
        "r.html": "<!doctype",
        "r.txt": "It is",
    }.items():
        assert cli(f"report -o {name}").stdout == ""
        assert Path(name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0.12875, "0.1288"), (0.12874999999999998, "0.1288"), (-1e-9, "0.0000"), (1e30, "1" + "0" * 30 + ".0000")],
)
def test_rounding(value, shown):
    assert numbers.fixed(value) == shown


def test_a_long_shot_never_reads_as_certain():
    assert [numbers.chance(p) for p in (0, 0.00025, 0.1, 0.9999, 1)] == ["0%", "0.025%", "10%", "99.99%", "100%"]


def test_the_demo_leaves_the_users_ledger_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("LEDGER_DB", "mine.db")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    output = Command(None)("demo").output
    for words in ("simulated", "Created event", "resolved as home", "Refused", "elo beats guessing"):
        assert words in output
    assert sorted(path.name for path in tmp_path.rglob("*.*")) == ["demo.db", "season.html"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("ret", ["retract"]),
        ("resolve ar", ["'Arsenal v Chelsea'"]),
        ("resolve @1 ", ["home", "draw", "away"]),
        ("report --as e", ["elo"]),
        ("resolve nothing ", []),
    ],
)
def test_completion(ledger, words, expected):
    ledger.add("Arsenal v Chelsea", {"home": 0.5, "draw": 0.3, "away": 0.2}, as_="elo")
    line = f"ledger --db {ledger.location} {words}"
    env = {"_LEDGER_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(len(line.split(" ")) - 1)}
    output = CliRunner().invoke(group, env=env, prog_name="ledger").stdout
    assert [item.removeprefix("plain,") for item in output.splitlines() if item] == expected
    assert "_LEDGER_COMPLETE" in Command(None)("completion zsh").stdout


def test_without_a_terminal_nothing_waits(cli, clock):
    assert "Nothing is due" in cli("resolve").stdout
    cli("add a 0.5 --closes +1h")
    clock.advance(2)
    assert "@1" in cli("resolve", INVALID, input="yes\n").stdout
    assert "yes, no" in cli("resolve a", INVALID, input="yes\n").stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
class TestAtATerminal:
    @pytest.fixture
    def spawn(self, ledger, clock):
        import pexpect

        clock.set("2020-01-01")
        for n, name in enumerate("abcde", 1):
            ledger.add(name, {"stay": 0.7, "q": 0.3} if name == "a" else 0.7, closes=f"+{n}d")
        ledger.add("future", 0.5, closes="2999-01-01")

        def start(*words, **env):
            arguments = [*PROGRAM[1:], "--db", str(ledger.location), *words]
            return pexpect.spawn(
                PROGRAM[0], arguments, encoding="utf-8", env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | env
            )

        return start

    def converse(self, child, *turns):
        for asked, answer in turns:
            child.expect_exact(asked)
            child.sendline(answer)
        output = child.read()
        child.close()
        return child.exitstatus, output

    def test_resolve_walks_through_what_is_due(self, spawn, ledger):
        turns = [
            ("[1/5]", "q"),
            ("[2/5]", "maybe"),
            ("not an outcome", "s"),
            ("[3/5]", "v"),
            ("Reason", "rained off"),
            ("[4/5]", "n"),
            ("[5/5]", "quit"),
        ]
        assert self.converse(spawn("resolve"), *turns)[0] == 0
        assert [ledger.show(name).outcome or ledger.show(name).state for name in "abcde"] == [
            "q",
            "open",
            "void",
            "no",
            "open",
        ]

    def test_resolving_before_the_close_asks_first(self, spawn, ledger):
        assert self.converse(spawn("resolve", "future", "yes"), ("Resolve it now?", ""))[0] == 1
        assert ledger.show("future").outcome is None
        assert self.converse(spawn("resolve", "future", "yes"), ("Resolve it now?", "y"))[0] == 0
        assert ledger.show("future").outcome == "yes"

    def test_ctrl_c_keeps_the_answers_so_far(self, spawn, ledger):
        child = spawn("resolve")
        child.sendline("stay")
        child.expect(r"2/5.*quit: ")
        child.sendintr()
        status, output = self.converse(child)
        assert (status, "Interrupted" in output, ledger.show("a").outcome) == (1, True, "stay")

    def test_colour_honours_no_color(self, spawn):
        assert "\x1b[1m" in self.converse(spawn("show", "a"))[1]
        assert "\x1b" not in self.converse(spawn("show", "a", NO_COLOR="1"))[1]
