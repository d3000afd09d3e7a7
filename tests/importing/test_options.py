"""An import's options are declared once, and each interface spells them its own way."""

import pickle
import re
from contextlib import suppress
from dataclasses import fields
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import INVALID, sheet
from ledger import InvalidInput, Ledger, LedgerError
from ledger.cli.files import import_
from ledger.importing.layout import ImportOptions

FIELDS = [field.name for field in fields(ImportOptions)]


def test_the_command_has_exactly_these_options():
    assert {parameter.name for parameter in import_.params} == {*FIELDS, "format"}


def test_the_method_explains_every_option():
    assert re.findall(r"^ *\*?(\w+) : .*\n +\S", Ledger.import_.__doc__, re.MULTILINE) == FIELDS


@pytest.mark.parametrize("name", FIELDS[1:])
def test_no_option_raises_a_raw_error(ledger, name):
    for value in (np.int64(2), pd.NA, pd.Series(["a", "b"]), pd.DataFrame({"a": [1]}), b"a", {1: 2}, object()):
        with suppress(LedgerError):
            ledger.import_(sheet("event,probability", "e,0.5"), **{name: value})
    assert ledger.verify().ok


@pytest.mark.parametrize(
    ("setting", "options", "month"),
    [
        ("day_first = true", {}, 4),
        ("day_first = false", {}, 3),
        ("month-first = false", {}, 4),
        ("day_first = true", {"month_first": True}, 3),
    ],
)
def test_the_order_of_dates_comes_from_the_options_else_the_layout(ledger, setting, options, month):
    Path("l.toml").write_text(setting)
    ledger.import_(sheet("event,probability,closes", "a,0.5,03/04/2024"), history=True, layout="l.toml", **options)
    assert ledger.show("a").closes == date(2024, month, 7 - month)


@pytest.mark.parametrize("setting", ["history", "dry_run", "skip_invalid"])
def test_a_layout_says_only_how_to_read(ledger, setting):
    Path("l.toml").write_text(f"{setting} = true")
    with pytest.raises(InvalidInput, match="unknown option"):
        ledger.import_(sheet("event,probability", "a,0.5"), layout="l.toml")


def test_notes_are_spelled_for_their_interface(ledger, cli):
    Path("f.csv").write_text("event,prob,outcome\na,0.5,1\n")
    assert "name it with --map." in cli("import f.csv --dry-run").stdout
    assert cli.json("import f.csv --dry-run")["notes"][0].endswith("name it with --map.")
    assert pickle.loads(pickle.dumps(ledger.import_("f.csv"))).notes[0].endswith("name it with `map`.")


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("event,probability\na,70\n", "--percent). --skip-invalid takes"),
        ("event,prob\na,0.5\n", "--map probability=COLUMN --map outcome=COLUMN"),
        ("event,probability,closes\na,0.5,25/03/2024\nb,0.5,03/25/2024\n", "--day-first or --month-first"),
    ],
)
def test_hints_about_rows_are_spelled_as_flags_at_a_terminal(cli, text, hint):
    Path("f.csv").write_text(text)
    assert hint in cli("import f.csv", INVALID).stderr
