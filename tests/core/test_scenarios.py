"""One table of small ledgers, run through the command line on both databases and the real clock."""

from pathlib import Path

import pytest

from helpers import INVALID, LATE, Command

FILES = {
    "old.csv": "event,probability,closes,outcome\nold,0.9,2024-01-01,yes\n",
    "after.csv": "event,probability,published,closes,outcome\nx,0.9,2024-01-02,2024-01-01,yes\n",
    "round.csv": "event,probability,outcome\na,0.8,\nb,0.4,\n",
    "results.csv": "event,probability,outcome\na,0.8,yes\nb,0.4,\n",
    "half-bad.csv": "event,probability\nc,0.5\nd,7\n",
    "ahead.csv": "event,probability,closes\na,0.6,2999-01-01\n",
}

# Each is its commands, with an exit code where that is not 0; Brier by forecaster and basis; and some counts.
SCENARIOS = {
    "the last forecast counts": (["add e 40%", "add E 0.7", "resolve e yes"], {"me live": 0.09}, {"scored": 1}),
    "names match in any form": (
        ["add 'Köln  win' 0.7 --as Elo", "add ' KO\u0308LN WIN' 0.6 --as ELO", "resolve @1 Y"],
        {"Elo live": 0.16},
        {"scored": 1},
    ),
    "nothing after the outcome": (
        ["add e 0.7", "resolve e no", ("add e 0.1", LATE), ("add e 0.1 --as x --published 2020-01-01", LATE)],
        {"me live": 0.49},
        {"late": 0},
    ),
    "a repeat after the outcome is refused too": (
        ["add e 0.7", "resolve e 1", ("add e 0.7", LATE)],
        {"me live": 0.09},
        {},
    ),
    "a refusal creates no event": (
        ["add a 0.5", ("add e 0.9 --closes 2020-01-01", LATE), ("show e", INVALID)],
        {},
        {"open": 1},
    ),
    "a void event takes nothing": (["add e 0.7", "void e --reason rain", ("add e 0.2", LATE)], {}, {"void": 1}),
    "a withdrawal reopens nothing": (
        ["add e 0.7", "resolve e yes", "unresolve e --reason appeal", ("add e 0.1", LATE), "resolve e no"],
        {"me live": 0.49},
        {"corrected": 1},
    ),
    "a correction is explicit": (
        [
            *("add e 0.7", "resolve e yes", "resolve e true", ("resolve e no", INVALID)),
            *(("resolve e no --correct", INVALID), "resolve e no --correct --reason recount"),
        ],
        {"me live": 0.49},
        {"corrected": 1},
    ),
    "a known time makes forecasts late": (["add e 0.7", "resolve e yes --at=-1h"], {}, {"late": 1, "unforecast": 1}),
    "a closed event stays closed": (
        [
            *("add e 0.7 --closes +1d", ("event e --closes=-1h", INVALID), "event e --closes=-1h --reason early"),
            *(("event e --closes +1d", LATE), ("add e 0.2 --closes +1d", LATE)),
        ],
        {},
        {"late": 1, "overdue": 1},
    ),
    "outcomes are keyed by label": (
        ["add m h=0.5 d=0.3 a=0.2", "add m A=0.6 H=0.1 D=0.3 --as x", ("add m h=0.5 a=0.5", INVALID), "resolve m a"],
        {"me live": 0.49, "x live": 0.13},
        {},
    ),
    "a misspelt name is joined": (
        ["add m h=0.5 d=0.3 a=0.2", "add mm a=0.6 h=0.1 d=0.3 --as x", "resolve m a", "event mm --same-as m"],
        {"me live": 0.49, "x live": 0.13},
        {"scored": 1, "joined": 1, "open": 0},
    ),
    "a join is no way round the outcome": (
        ["add e 0.5", "resolve e yes", "add decoy 0.99", "event decoy --same-as e --reason x"],
        {"me live": 0.25},
        {"late": 1},
    ),
    "nor is a join after a withdrawal": (
        [
            "add e 0.5",
            "resolve e yes",
            "unresolve e --reason x",
            "add f 0.99",
            "event f --same-as e --reason x",
            "resolve f yes",
        ],
        {"me live": 0.25},
        {"late": 1},
    ),
    "history is kept apart": (
        ["add new 0.4", "resolve new yes", ("import old.csv", LATE), "import old.csv --history"],
        {"me live": 0.36, "me history": 0.01},
        {"history": 1},
    ),
    "history from after the close is refused": ([("import after.csv --history", LATE)], {}, {"scored": 0}),
    "the clock vouches for history ahead of its close": (
        ["import ahead.csv --history", "resolve a yes"],
        {"me live": 0.16},
        {"early": 1},
    ),
    "one sheet serves all season": (
        ["import round.csv", ("import half-bad.csv", INVALID), "add a 0.9", "import results.csv", "import results.csv"],
        {"me live": 0.01},
        {"open": 1},
    ),
    "a retraction frees its names": (
        ["import round.csv", "retract 2 --reason wrong", "add a x=0.6 y=0.4", "resolve a x", ("show b", INVALID)],
        {"me live": 0.16},
        {"open": 0, "retracted": 2},
    ),
    "a scored forecast cannot be retracted": (
        [
            "add e 0.1",
            "resolve e yes",
            ("retract 2 --reason oops", LATE),
            "retract 3 --reason x",
            ("retract 2 --reason x", LATE),
        ],
        {},
        {"open": 1},
    ),
    "a retracted resolution reopens nothing": (
        ["add e 0.1", "resolve e yes", "retract 3 --reason x", ("add e 0.99", LATE), "resolve e yes"],
        {"me live": 0.81},
        {"corrected": 1},
    ),
    "odds are a forecast": (
        ["add e --odds yes=1.25 no=5 --devig proportional", "resolve e yes"],
        {"me live": 0.04},
        {},
    ),
    "quotes and percent signs are text": (
        ["add \"100%'; DROP TABLE x --\" 0.7 --as '%s :name' --tag 'a\\b=?'", "resolve @1 yes"],
        {"%s :name live": 0.09},
        {},
    ),
}


@pytest.mark.parametrize(("commands", "scores", "counts"), SCENARIOS.values(), ids=SCENARIOS)
def test_scenario(new_db, commands, scores, counts):
    for name, text in FILES.items():
        Path(name).write_text(text)
    cli = Command(new_db())
    cli("init")
    for command in commands:
        before = cli("checkpoint").stdout
        cli(*([command] if isinstance(command, str) else command))
        assert isinstance(command, str) or cli("checkpoint").stdout == before
    report = cli.json("report")
    rows = [row for row in report["scores"] if (row["metric"], row["against"]) == ("brier", "uniform")]
    assert {f"{row['forecaster']} {row['basis']}": row["score"] for row in rows} == pytest.approx(scores)
    assert {name: report["counts"][name] for name in counts} == counts
    cli("verify")


def test_every_reading_command_runs(new_db):
    cli = Command(new_db())
    for line in ("add a 0.8 --note why", "add a 0.6 --as x", "resolve a yes", "add b 0.5 --closes +1d"):
        cli(line)
    said = {
        "": "Closing within a week",
        "list --resolved": "80%",
        "show a": "Note: why",
        "log": "resolve",
        "status": "1 open (0 due), 1 resolved",
        "compare me x": "share 1 event",
        "rank": "Leaderboard by points",
        "calibration": "too few",
        "accuracy": "1 of 1 event right",
        "misses": "0.1600",
        "losses": "0.0400",
        "check --against uniform": "Passed",
        "export": "a,me,0.8",
        "bundle -o out": "Wrote 7 entries",
        "verify out": "Verified 7 entries",
    }
    for line, words in said.items():
        assert words in cli(line).stdout
