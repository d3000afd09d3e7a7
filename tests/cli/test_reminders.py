"""Due dates, the walk-through, searching lists, the calendar and the digest."""

import os
import stat
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import icalendar
import pexpect
import pytest

from helpers import INVALID, PROGRAM, one, sheet
from ledger import Ledger


def listed(ledger, **filters):
    return ledger.list(**filters)["event"].tolist()


class TestDueDates:
    def test_a_due_event_is_listed_and_still_takes_forecasts(self, ledger, cli, clock):
        ledger.add("plan", 0.5, due="2027-01-06", closes="2027-02-01")
        clock.set("2027-01-05 23:59")
        assert listed(ledger, due=True) == []
        clock.set("2027-01-06")
        assert listed(ledger, due=True) == ["plan"]
        assert [line.event for line in ledger.status().next_due] == ["plan"]
        ledger.add("plan", 0.6)
        assert "due, still open" in cli("list").stdout
        shown = cli.json("show plan")
        assert (shown["state"], shown["due"], shown["is_due"]) == ("open", "2027-01-06", True)

    def test_due_dates_change_no_report(self, clock):
        clock.tick, reports = 0, []
        for path, due in (("plain.db", None), ("due.db", "2027-01-05")):
            clock.set("2027-01-04 12:00")
            ledger = Ledger(path)
            ledger.add("won", 0.8, closes="+1d")
            ledger.add("waiting", 0.8, closes="+30d", due=due)
            ledger.add("overdue", 0.8, closes="+1d")
            clock.advance(48)
            ledger.resolve("won", "yes")
            if due:
                ledger.event("overdue", due="+1w")
            assert listed(ledger, due=True) == (["waiting"] if due else ["overdue"])
            reports.append(ledger.report())
        plain, reminded = reports
        assert reminded.counts["overdue"] == 1
        assert (reminded.counts, reminded.headline, reminded.notes) == (plain.counts, plain.headline, plain.notes)
        assert reminded.scores.equals(plain.scores)

    def test_an_undated_event_is_idle_30_days_after_its_last_entry(self, ledger, clock):
        for name in ("left", "updated", "titled", "noted"):
            ledger.add(name, 0.5)
        ledger.add("dated", 0.5, closes="2030-01-01")
        clock.advance(29 * 24)
        assert ledger.list()["reminder"].isna().all()
        ledger.add("updated", 0.6), ledger.event("titled", title="A title"), ledger.note("noted", "Still unsure")
        clock.advance(2 * 24)
        assert one(ledger.list(), reminder="idle")["event"] == "left"
        assert listed(ledger, due=True) == []

    def test_show_gives_the_due_date_notes_and_former_names(self, ledger, cli):
        ledger.add("Cup", 0.5, due="2027-03-01")
        ledger.note("Cup", "The keeper is injured")
        ledger.event("Cup", rename="County cup")
        text = " ".join(cli("show Cup").stdout.split())
        for expected in ("@1 County cup", "Due 2027-03-01", "Also called Cup", "Note: The keeper is injured"):
            assert expected in text
        assert "1 note" in cli("log").stdout


class TestAtATerminal:
    """The program reads the real clock, so what is due was entered in 2020."""

    def converse(self, ledger, words, *turns):
        arguments = [*PROGRAM[1:], "--db", str(ledger.location), *words]
        child = pexpect.spawn(PROGRAM[0], arguments, encoding="utf-8", env=os.environ | {"NO_COLOR": "1"})
        for asked, answer in turns:
            child.expect_exact(asked)
            child.sendline(answer)
        output = child.read()
        child.close()
        assert child.exitstatus == 0, output
        return output

    def test_the_walk_snoozes_and_asks_about_idle_events_last(self, ledger, clock):
        clock.set("2020-01-01")
        ledger.add("idle", 0.5)
        ledger.add("closed", 0.5, closes="+1d")
        ledger.add("typed", 0.5, due="+2d")
        ledger.add("only due", 0.5, due="+3d", closes="2999-01-01")
        ledger.add("alarm", {"snooze": 0.5, "rise": 0.5}, closes="+4d")
        turns = [
            ("[1/5] @2 closed", "snooze"),
            ("Until [+1w]", ""),
            ("[2/5] @3 typed", "snooze 2020-06-01"),
            ("is not in the future", "snooze whenever"),
            ("Error", "sn 2998-03-31"),
            ("Takes forecasts until", "yes"),
            ("[4/5] @5 alarm", "snooze"),
            ("no update for 30 days", "snooze +3d"),
        ]
        self.converse(ledger, ["resolve"], *turns)
        assert abs(ledger.show("closed").due - datetime.now(UTC) - timedelta(days=7)) < timedelta(hours=1)
        assert ledger.show("typed").due == date(2998, 3, 31)
        assert (ledger.show("only due").outcome, ledger.show("alarm").outcome) == ("yes", "snooze")
        assert "Nothing is due" in self.converse(ledger, ["resolve"])
        clock.set(f"{date.today() + timedelta(days=9)}")
        assert listed(ledger, due=True) == ["idle", "closed"]

    def test_resolving_a_due_event_asks_nothing_about_its_close(self, ledger, clock):
        clock.set("2020-01-01")
        ledger.add("plan", 0.5, due="+1d", closes="2999-01-01")
        assert "resolved as yes" in self.converse(ledger, ["resolve", "plan", "yes"])


class TestLists:
    def test_search_looks_at_names_former_names_aliases_and_titles(self, ledger):
        ledger.add("Cup", 0.5, title="Will ÉCOLE win?")
        ledger.add("rain", 0.5), ledger.add("drizzle", 0.5, as_="you"), ledger.add("100% sure", 0.5)
        ledger.event("Cup", rename="Trophy"), ledger.event("Cup", rename="Shield")
        ledger.retract(ledger.event("rain", rename="snow").write, reason="wrong event")
        ledger.event("drizzle", same_as="rain")
        for text in ("cUP", "troph", "SHIELD", "école"):
            assert listed(ledger, search=text) == ["Shield"]
        assert listed(ledger, search="drizz") == ["rain"]
        assert listed(ledger, search="%") == ["100% sure"]
        assert listed(ledger, search="snow") == listed(ledger, search="cup", resolved=True) == []

    def test_where_takes_the_keys_of_reports(self, ledger, cli):
        ledger.add("offer", 0.5, tag="work", closes="2027-02-03", title="An offer by February?")
        ledger.add("rain", 0.5, series="weather", closes="2027-03-03")
        assert listed(ledger, where={"series": "Weather"}) == listed(ledger, where="month=2027-03") == ["rain"]
        text = cli("list --where work").stdout
        assert "An offer by February?" in text
        assert "rain" not in text
        assert "No event has the tag" in cli("list --where wrok", exits=INVALID).stderr

    @pytest.mark.parametrize(
        "command", ["list", "losses", "misses", "digest", "log", "export --format csv", "show later"]
    )
    def test_a_renamed_event_has_its_new_name(self, ledger, cli, clock, command):
        ledger.add("first-name", 0.9, closes="+9d"), ledger.add("later", 0.5, closes="+9d")
        clock.advance(2)
        ledger.add("later", 0.6), ledger.resolve("first-name", "no")
        ledger.event("first-name", rename="second-name")
        text = cli(command).stdout
        assert "second-name" in text
        assert "first-name" not in text


def entries(ledger):
    return {str(entry["summary"]): entry for entry in icalendar.Calendar.from_ical(ledger.calendar()).walk("VEVENT")}


class TestCalendar:
    def test_it_holds_the_dates_of_unresolved_events_and_nothing_private(self, ledger, cli):
        ledger.init(tz="Asia/Tokyo")
        ledger.add("offer", 0.375, closes="2027-01-08 17:00", due="2027-01-11", note="secret", tag="hidden")
        ledger.add("undated", 0.5), ledger.add("done", 0.5, closes="+1d"), ledger.resolve("done", "yes")
        cli("calendar -o out.ics")
        data = Path("out.ics").read_bytes()
        closes, due = icalendar.Calendar.from_ical(data).walk("VEVENT")
        assert (closes["summary"], closes["dtstart"].dt) == ("Closes: offer", datetime(2027, 1, 8, 8, tzinfo=UTC))
        assert b"DTSTART;VALUE=DATE:20270111\r\nDTEND;VALUE=DATE:20270112\r\n" in data
        assert closes["uid"] != due["uid"]
        assert not [word for word in (b"secret", b"hidden", b"0.375", b"37.5") if word in data]
        assert stat.S_IMODE(Path("out.ics").stat().st_mode) == 0o600

    def test_an_entry_keeps_its_uid_and_its_sequence_rises(self, ledger):
        ledger.add("Cup", 0.5, due="2027-02-01")
        versions = [entries(ledger)["Due: Cup"]]
        ledger.event("Cup", rename="Shield")
        versions.append(entries(ledger)["Due: Shield"])
        moved = ledger.event("Cup", due="2027-03-01")
        versions.append(entries(ledger)["Due: Shield"])
        ledger.retract(moved.write, reason="wrong date")
        versions.append(entries(ledger)["Due: Shield"])
        assert len({version["uid"] for version in versions}) == 1
        assert [(version["sequence"], version["dtstart"].dt.month) for version in versions] == [
            (0, 2),
            (1, 2),
            (2, 3),
            (3, 2),
        ]
        other = Ledger("other.db")
        other.add("Cup", 0.5, due="2027-02-01")
        assert entries(other)["Due: Cup"]["uid"] != versions[0]["uid"]

    @pytest.mark.parametrize("name", [r"C:\New\name", 'a;b,c: "d" END:VEVENT', "50%2C <b>", "試合" * 60])
    def test_names_stay_text(self, ledger, name):
        ledger.add(name, 0.5, due="+1d")
        assert list(entries(ledger)) == [f"Due: {name}"]
        assert max(map(len, ledger.calendar().encode().split(b"\r\n"))) <= 75


class TestDigest:
    def test_it_scores_the_forecast_that_the_report_counts(self, ledger, cli, clock):
        ledger.add("old", 0.5), ledger.resolve("old", "no")
        clock.advance(8 * 24)
        ledger.add("no close", 0.6), ledger.add("closed", 0.6, closes="+3h"), ledger.add("books", "8..15")
        ledger.add("waiting", 0.5, closes="+1h"), ledger.add("soon", 0.5, closes="+6d")
        ledger.add("far", 0.5, closes="+9d"), ledger.add("ask me", 0.5, due="+2d")
        clock.advance(2)
        ledger.add("no close", 0.99), ledger.add("closed", 0.9), ledger.add("closed", 1, as_="you")
        clock.advance(2)
        ledger.resolve("no close", "yes"), ledger.resolve("closed", "yes"), ledger.resolve("books", 17)
        ledger.import_(sheet("event,probability,outcome,closes", "past,0.5,1,2020-01-01"), history=True)
        digest = cli.json("digest")
        assert digest["counts"] == {"due": 1, "closing_soon": 1, "due_soon": 1, "resolved": 3, "idle": 0}
        assert [digest[part][0]["event"] for part in ("due", "closing_soon", "due_soon")] == [
            "waiting",
            "soon",
            "ask me",
        ]
        books, closed, no_close = (one(line["results"])["scores"] for line in digest["resolved"])
        # The pinball losses are 0.1 × 9 and 0.9 × 2, and WIS is twice their mean.
        assert (books["wis"], closed["brier"], no_close["brier"]) == pytest.approx((2.7, 0.1**2, 0.4**2))
        text = cli("digest").stdout
        assert text.isascii()
        assert "me gave that 60%; Brier 0.1600" in text
        assert "above the 80% range" in text
        for since in ("9d", "1mo", "2027-01-04", timedelta(days=9), date(2027, 1, 4)):
            assert ledger.digest(since=since).counts["resolved"] == 4

    def test_it_is_short_however_much_is_due(self, ledger, cli):
        rows = (f"{n} {'long name ' * 15},0.5,2020-01-01" for n in range(500))
        ledger.import_(sheet("event,probability,closes", *rows), history=True)
        lines = cli("digest").stdout.splitlines()
        assert len(lines) < 50
        assert max(map(len, lines)) <= 80
        assert any("and 490 more" in line for line in lines)

    @pytest.mark.parametrize("since", ["whenever", "2030-01-01", ""])
    def test_it_refuses_a_start_that_is_not_past(self, ledger, cli, since):
        ledger.add("rain", 0.5)
        assert "such as 7d" in cli(["digest", "--since", since], exits=INVALID).stderr

    def test_a_wrong_path_is_not_a_quiet_week(self, cli):
        assert "There is no ledger" in cli("digest", exits=1).stderr
