"""Output to a stream that cannot show every character."""

import os
import subprocess
import sys

import pytest

from ledger.render.formats import terminal
from ledger.render.formats.blocks import Table, left, picture, right
from ledger.render.formats.charset import Charset


def test_columns_stay_aligned_when_stand_ins_are_wider():
    table = Table(left("a → b") + right("gain") + picture(), [("é", "1 ±2", "─┼─●"), ("中", "3", "│")])
    assert terminal.render([table], charset=Charset("ascii")).splitlines() == [
        "a -> b    gain",
        "\\xe9    1 +/-2  -+-o",
        "\\u4e2d       3  |",
    ]


@pytest.mark.parametrize(
    ("setting", "encoding", "name"),
    [
        ({"PYTHONIOENCODING": "ascii"}, "ascii", "Zo\\xeb \\u4e2d"),
        ({"PYTHONIOENCODING": "cp1252"}, "cp1252", "Zoë \\u4e2d"),
        ({"PYTHONIOENCODING": "cp437"}, "cp437", "Zoë \\u4e2d"),
        ({"LANG": "C"}, "utf-8", "Zoë 中"),
    ],
)
def test_a_pipe_gets_plain_bars(ledger, tmp_path, setting, encoding, name):
    for number in range(30):
        ledger.add(f"e{number}", 0.7, as_="Zoë 中")
        ledger.resolve(f"e{number}", number % 3 > 0)
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("LC_", "PYTHONUTF8", "PYTHONIO"))
    }
    command = [sys.executable, "-m", "ledger", "--db", tmp_path / "test.db", "calibration"]
    text = subprocess.run(command, env=environment | setting, capture_output=True, check=True).stdout.decode(encoding)
    assert name in text
    assert "| forecast  o happened" in text
    assert not set(text) & set("─│┼●?")
