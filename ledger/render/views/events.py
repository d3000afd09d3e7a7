"""Events, lists of them, the log and the ledger's status, for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ledger.core import times
from ledger.core.names import YES_NO
from ledger.operations.receipts import Updated
from ledger.render.formats import numbers
from ledger.render.formats.blocks import LINES, Block, Table, Text, left, right, truncation_note, wrapping
from ledger.render.views import account, receipts
from ledger.reports.events import COUNTS, EventRecord, ForecastRecord
from ledger.reports.listing import EventLine, Status
from ledger.scoring.metrics import METRICS
from ledger.wording import counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

_EVERY = "--limit 0 shows all."


def event(record: EventRecord, limit: int | None = LINES) -> list[Block]:
    """`show`."""
    facts = [
        ("Title", record.title),
        ("State", record.state + (f": {record.outcome}" if record.outcome else "")),
        ("Outcomes", listed(record.outcomes, 30) + (" (ordered)" if record.ordered else "")),
        ("Closes", times.show(record.closes) or "no close time"),
        ("Known", times.show(record.known)),
        ("Series", record.series),
        ("Cluster", record.cluster),
        ("Tags", ", ".join(f"{key}={value}" for key, value in record.tags.items())),
        ("Also called", listed(record.aliases)),
    ]
    blocks: list[Block] = [
        Text(f"{record.handle} {record.name}", "lead"),
        Table(left("") + wrapping(""), [fact for fact in facts if fact[1]]),
    ]
    if shown := record.forecasts[-limit:] if limit else record.forecasts:
        blocks += [
            Table(wrapping("forecaster", "forecast") + left("recorded", "status"), [_forecast(each) for each in shown])
        ]
        blocks += [*truncation_note(len(shown), len(record.forecasts), _EVERY), *_scores(record, limit)]
    blocks += _why_first(record)
    if live := [each for each in record.forecasts if each.basis == "live" and each.status == COUNTS]:
        stamped = sum(each.stamped for each in live)
        blocks.append(Text(account.vouched(stamped, len(live) - stamped)))
    history = [
        (
            str(each.write),
            times.show(each.recorded),
            each.what
            + (" (retracted)" if each.retracted else "")
            + "".join(f"\n{label}: {text}" for label, text in (("Reason", each.reason), ("Note", each.note)) if text),
        )
        for each in record.history
    ]
    return [*blocks, Table(right("write") + left("recorded") + wrapping("what"), history)]


def _why_first(record: EventRecord) -> list[Block]:
    return (
        [Text(f"The first forecast counts, not the last, because {record.first_counts}.")]
        if record.first_counts
        else []
    )


def _forecast(each: ForecastRecord) -> Sequence[str]:
    lines = [numbers.chances(each.probabilities)]
    lines += [numbers.chances(each.odds, odds=True)] if each.odds else []
    if each.note:
        lines.append(f"Note: {each.note}")
    when = times.show(each.recorded) + (f"\npublished\n{times.show(each.published)}" if each.published else "")
    return each.forecaster + (" (history)" if each.basis == "history" else ""), "\n".join(lines), when, each.status


def _scores(record: EventRecord, limit: int | None) -> list[Block]:
    scored = sorted(
        (each for each in record.forecasts if each.scores and each.status == COUNTS),
        key=lambda each: each.scores["brier"],
    )
    if not scored or record.outcome is None:
        return []
    lines = [
        (
            each.forecaster,
            each.basis,
            numbers.chance(each.probabilities[record.outcome]),
            *map(numbers.fixed, each.scores.values()),
        )
        for each in scored[:limit]
    ]
    titles = [METRICS[metric].title for metric in scored[0].scores]
    return [
        Table(wrapping("forecaster") + left("basis") + right("chance given", *titles), lines),
        *truncation_note(len(lines), len(scored), "`ledger show EVENT --limit 0` shows all."),
    ]


def resolved(receipt: Updated) -> list[Block]:
    """`resolve`, `void` and `unresolve`."""
    record = receipt.event
    now = {"resolved": f"resolved as {record.outcome}", "void": "void"}.get(
        record.state, "unresolved, and shut to new forecasts"
    )
    return [
        Text(f"{quoted(record.name)} is {now} {receipts.write(receipt.write)}."),
        *_scores(record, LINES),
        *(_why_first(record) if record.outcome else ()),
        *receipts.late(receipt.late),
    ]


def changed(receipt: Updated) -> list[Block]:
    """`event`."""
    done = "; ".join(each.what for each in receipt.event.history if each.write == receipt.write)
    return [
        Text(f"{quoted(receipt.event.name)}: {done or 'nothing to change'} {receipts.write(receipt.write)}."),
        *receipts.late(receipt.late),
    ]


def line_grid(lines: Sequence[EventLine]) -> Table:
    """Events, one to a row."""
    whose = len({line.forecaster for line in lines} - {None}) > 1
    rows = [
        (
            line.handle,
            line.event,
            times.show(line.closes),
            line.outcome or line.state,
            (
                (f"{line.forecaster}: " if whose else "")
                + _briefly(line.forecast)
                + (f" (+{line.forecasts - 1})" if line.forecasts > 1 else "")
            )
            if line.forecast
            else "",
        )
        for line in lines
    ]
    return Table(right("") + wrapping("event") + left("closes") + wrapping("state", "forecast"), rows)


def _briefly(chances: dict[str, float]) -> str:
    likeliest = max(chances, key=chances.__getitem__)
    return numbers.chances(chances if tuple(chances) == YES_NO else {likeliest: chances[likeliest]})


def event_list(table: "pd.DataFrame") -> list[Block]:
    """`list`."""
    if table.empty:
        return [Text("No events.")]
    rows: Any = table.astype(object).where(table.notna(), None).to_dict("records")
    return [line_grid([EventLine(**row) for row in rows]), *truncation_note(len(table), table.attrs["total"], _EVERY)]


def log(table: "pd.DataFrame") -> list[Block]:
    """`log`."""
    lines = []
    for row in table.to_dict("records"):
        held = ", ".join(
            counted(row[f"{kind}s"], kind) for kind in ("event", "forecast", "resolution", "change") if row[f"{kind}s"]
        )
        about = f"write {row['retracts']}" if row["retracts"] else row["source"] or row["event"]
        what = ": ".join(filter(None, (about, held))) + (f"\nReason: {row['reason']}" if row["reason"] else "")
        lines.append(
            (
                str(row["write"]),
                times.show(row["recorded"].to_pydatetime()),
                row["command"] + ("\nretracted" if row["retracted"] else ""),
                what,
            )
        )
    if not lines:
        return [Text("Nothing has been written.")]
    return [
        Table(right("write") + left("recorded", "command") + wrapping("what"), lines),
        *truncation_note(len(lines), table.attrs["total"], _EVERY),
    ]


def status(found: Status) -> list[Block]:
    """`status`."""
    if not found.exists:
        return [Text("The first write will create a ledger at"), Text(found.location, "command")]
    facts = [
        ("Id", found.id or ""),
        ("Settings", f"time zone {found.zone}, primary metric {found.metric}"),
        (
            "Record",
            f"{counted(found.writes, 'write')}, {counted(found.entries, 'entry', 'entries')}",
        ),
        ("Stamped", f"up to entry {found.stamped_entries:,}" if found.stamped_entries else "never"),
        ("Events", f"{found.open:,} open ({found.due:,} due), {found.resolved:,} resolved, {found.void:,} void"),
        ("Forecasts", f"{found.live:,} live, {found.history:,} history; {found.late:,} late"),
        ("Forecasters", listed(found.forecasters) or "none"),
    ]
    return [Text(found.location, "lead"), Table(left("") + wrapping(""), facts)]


def today(found: Status) -> list[Block]:
    """Bare `ledger`: what is due, what closes soon, and where to start."""
    blocks: list[Block] = []
    if found.events:
        blocks.append(Text(f"{found.open:,} open, {found.due:,} due, {found.resolved:,} resolved in {found.location}"))
    if found.next_due:
        blocks += [
            Text("Due", "heading"),
            line_grid(found.next_due),
            *truncation_note(len(found.next_due), found.due, "`ledger list --due` has more."),
        ]
    if found.closing_soon:
        blocks += [Text("Closing within a week", "heading"), line_grid(found.closing_soon)]
    steps = [
        ("ledger resolve", "give the outcomes that are due", found.due),
        ("ledger list --open", "see what is waiting", found.open and not found.due),
        ("ledger report", "see your skill", found.resolved),
        ('ledger add "Rain on Saturday?" 35%', "record a forecast", True),
        ("ledger import FILE --history", "bring in past forecasts", not found.events),
        ("ledger demo", "try it on a simulated league", not found.events),
        ("ledger --help", "list every command", True),
    ]
    return [
        *blocks,
        Text("Next" if found.events else "Nothing is recorded yet. To start:", "heading"),
        Table(left("") + wrapping(""), [step[:2] for step in steps if step[2]]),
    ]
