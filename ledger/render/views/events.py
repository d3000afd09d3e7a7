"""Events, lists of them, the log and the ledger's status, for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ledger.analysis.reminders import DUE
from ledger.core import kinds, times
from ledger.core.entries import NUMBER
from ledger.operations.receipts import Updated
from ledger.render.formats import numbers
from ledger.render.formats.blocks import (
    MAX_ROWS,
    Block,
    Table,
    Text,
    fact_table,
    left,
    right,
    truncation_note,
    wrapping,
)
from ledger.render.views import chances, common
from ledger.render.views.receipts import late_forecasts, write_label
from ledger.reports.events import COUNTS, EventRecord, ForecastRecord, HistoryItem, RangeRecord
from ledger.reports.listing import EventLine, Status
from ledger.scoring.metrics import BRIER, METRICS, WIS
from ledger.wording import counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

_ALL_SCORES = "`ledger show EVENT --limit 0` shows all."


def event(record: EventRecord, limit: int | None = MAX_ROWS) -> list[Block]:
    """Describe an event for `show`: its details, its last `limit` forecasts, their scores, and its history."""
    details = {
        "Title": record.title,
        "State": _state(record.state, record.is_due) + (f": {_outcome(record)}" if record.outcome else ""),
        "Outcomes": outcomes_in_words(record, 30) + (" (ordered)" if record.ordered else ""),
        "Unit": record.unit,
        "Opens": times.show(record.opens),
        "Closes": times.show(record.closes) or "no close time",
        "Due": times.show(record.due),
        "Rolling": "yes" if record.rolling else "",
        "Known": times.show(record.known),
        "Series": record.series,
        "Cluster": record.cluster,
        "Tags": ", ".join(f"{key}={value}" for key, value in record.tags.items()),
        "Also called": listed(record.aliases),
    }
    blocks: list[Block] = [Text(f"{record.handle} {record.name}", "lead"), fact_table(details)]
    if rows := [_forecast_row(forecast, record.unit) for forecast in record.forecasts[-(limit or 0) :]]:
        blocks.append(Table(wrapping("forecaster", "forecast") + left("recorded", "status"), rows))
        blocks += truncation_note(len(rows), len(record.forecasts), common.ALL_WITH_LIMIT_0)
    if record.hidden:
        others = "1 other's forecast is" if len(record.hidden) == 1 else f"{len(record.hidden):,} others' forecasts are"
        blocks.append(Text(f"{others} hidden until the cut-off: {listed(record.hidden)}."))
    blocks += _scores(record, limit) + _which_count(record)
    if live := [forecast for forecast in record.forecasts if forecast.basis == "live" and forecast.status == COUNTS]:
        stamped = sum(forecast.stamped for forecast in live)
        blocks.append(Text(common.stamp_counts(stamped, len(live) - stamped)))
    history = [_history_row(item) for item in record.history]
    return [*blocks, Table(right("write") + left("recorded") + wrapping("author", "what"), history)]


def _state(state: str, is_due: bool) -> str:
    """Name a state, where a due date may have come before the close or may lie after it."""
    if is_due:
        return "due, still open" if state == "open" else state
    return "closed" if state == "due" else state


def outcomes_in_words(record: EventRecord, most: int = 8) -> str:
    """Say what an event can be resolved as."""
    return "a number" if record.kind == NUMBER else listed(record.outcomes, most)


def forecast_in_words(forecast: ForecastRecord, unit: str) -> str:
    """Give a forecast's chances, or its range."""
    if forecast.quantiles:
        return chances.quantiles_in_words(forecast.quantiles, forecast.quantiles.values(), unit)
    return chances.in_words(forecast.probabilities)


def _outcome(record: EventRecord) -> str:
    """Give an outcome with every digit that was recorded."""
    if record.measured is None:
        return record.outcome or ""
    measured = chances.with_unit(kinds.stored_number(record.measured), record.unit)
    return measured if record.kind == NUMBER else f"{record.outcome} (measured {measured})"


def _extra_line(label: str, text: str) -> str:
    return f"\n{label}: {text}" if text else ""


def _forecast_row(forecast: ForecastRecord, unit: str) -> Sequence[str]:
    forecaster = forecast.forecaster + (" (history)" if forecast.basis == "history" else "")
    odds = "\n" + chances.in_words(forecast.odds, odds=True) if forecast.odds else ""
    said = forecast_in_words(forecast, unit) + odds + _extra_line("Note", forecast.note)
    published = f"\npublished\n{times.show(forecast.published)}" if forecast.published else ""
    share = f" for {numbers.chance(forecast.share)} of the time" if forecast.share else ""
    return forecaster, said, times.show(forecast.recorded) + published, forecast.status + share


def _history_row(item: HistoryItem) -> Sequence[str]:
    what = item.what + (" (retracted)" if item.retracted else "")
    what += _extra_line("Reason", item.reason) + _extra_line("Note", item.note)
    return str(item.write), times.show(item.recorded), item.author, what


def _which_count(record: EventRecord) -> list[Block]:
    if record.over_time:
        return [Text("Each update is scored for as long as it stood; the rest of the time counts as equal chances.")]
    reason = record.first_counts
    return [Text(f"The first forecast counts, not the last, because {reason}.")] if reason else []


def _scores(record: EventRecord, limit: int | None) -> list[Block]:
    """Tabulate the scores of the forecasts that count, best first."""
    if not (scored := record.results):
        return []
    if record.kind == NUMBER:
        return _numeric_scores(record, limit)
    rows = [
        (
            result.forecaster,
            result.basis,
            numbers.chance(result.chance or 0),
            *map(numbers.fixed, result.scores.values()),
        )
        for result in sorted(scored, key=lambda result: result.scores[BRIER.name])[:limit]
    ]
    titles = [METRICS[metric].title for metric in scored[0].scores]
    table = Table(
        wrapping("forecaster")
        + left("basis")
        + right("mean chance given" if record.over_time else "chance given", *titles),
        rows,
    )
    return [table, *truncation_note(len(rows), len(scored), _ALL_SCORES)]


def _numeric_scores(record: EventRecord, limit: int | None) -> list[Block]:
    rows = [
        (
            result.forecaster,
            result.basis,
            chances.quantiles_in_words(result.quantiles, result.quantiles.values(), record.unit),
            ranges_that_held(result.ranges, record.measured or 0),
            numbers.amount(result.scores[WIS.name]),
        )
        for result in sorted(record.results, key=lambda result: result.scores[WIS.name])[:limit]
    ]
    columns = wrapping("forecaster") + left("basis") + wrapping("forecast", "the outcome was") + right(WIS.title)
    blocks: list[Block] = [Table(columns, rows), *truncation_note(len(rows), len(record.results), _ALL_SCORES)]
    if len({tuple(result.quantiles) for result in record.results}) > 1:
        blocks.append(
            Text("These scores are on different levels. `ledger compare` uses those that two forecasts share.")
        )
    return blocks


def ranges_that_held(ranges: Sequence[RangeRecord], outcome: float) -> str:
    """Name the widest range that missed and the narrowest that held. As ranges are nested, that settles the rest."""
    missed, holding = (
        [central for central in ranges if not central.held],
        [central for central in ranges if central.held],
    )
    places = [("above" if outcome > widest.high else "below", widest) for widest in missed[-1:]]
    places += [("inside", narrowest) for narrowest in holding[:1]]
    return (
        ", ".join(f"{place} the {chances.percent(central.chance)} range" for place, central in places) or numbers.BLANK
    )


def resolved(receipt: Updated) -> list[Block]:
    """Describe the result of `resolve`, `void` or `unresolve`."""
    record = receipt.event
    states = {"resolved": f"resolved as {_outcome(record)}", "void": "void"}
    state = states.get(record.state, "unresolved, and shut to new forecasts")
    lead = Text(f"{quoted(record.name)} is {state} {write_label(receipt.write)}.")
    scores = _scores(record, MAX_ROWS) + _which_count(record) if record.outcome else []
    return [lead, *scores, *late_forecasts(receipt.late)]


def changed(receipt: Updated) -> list[Block]:
    """Describe the result of `event`."""
    changes = "; ".join(item.what for item in receipt.event.history if item.write == receipt.write)
    lead = Text(f"{quoted(receipt.event.name)}: {changes or 'nothing to change'} {write_label(receipt.write)}.")
    return [lead, *late_forecasts(receipt.late)]


def _event_table(lines: Sequence[EventLine]) -> Table:
    several_forecasters = len({line.forecaster for line in lines} - {None}) > 1
    rows = []
    for line in lines:
        forecast = _brief_forecast(line, with_forecaster=several_forecasters)
        name = line.event + (f"\n{line.title}" if line.title not in ("", line.event) else "")
        due = f"due {times.show(line.due)}" if line.due and not line.outcome else ""
        dates = "\n".join(filter(None, (times.show(line.closes), due)))
        rows.append((line.handle, name, dates, line.outcome or _state(line.state, line.reminder == DUE), forecast))
    return Table(right("") + wrapping("event") + left("closes") + wrapping("state", "forecast"), rows)


def _brief_forecast(line: EventLine, *, with_forecaster: bool) -> str:
    """Return a range, or the chance of yes or of the likeliest outcome, and how many other forecasts there are."""
    if line.quantiles:
        text = chances.quantiles_in_words(line.quantiles, line.quantiles.values(), line.unit)
    elif line.forecast:
        text = chances.in_words(line.forecast, brief=True)
    else:
        return ""
    others = f" (+{line.forecasts - 1})" if line.forecasts > 1 else ""
    return (f"{line.forecaster}: " if with_forecaster else "") + text + others


def event_list(table: "pd.DataFrame") -> list[Block]:
    """Tabulate events for `list`."""
    if table.empty:
        return [Text("No events.")]
    rows: Any = table.astype(object).where(table.notna(), None).to_dict("records")
    note = truncation_note(len(table), table.attrs["total"], common.ALL_WITH_LIMIT_0)
    return [_event_table([EventLine(**row) for row in rows]), *note]


def log(table: "pd.DataFrame") -> list[Block]:
    """Tabulate writes for `log`."""
    if table.empty:
        return [Text("Nothing has been written.")]
    rows = []
    for write in table.to_dict("records"):
        counts = {kind: write[f"{kind}s"] for kind in ("event", "forecast", "resolution", "change", "note")}
        contents = ", ".join(counted(n, kind) for kind, n in counts.items() if n)
        subject = f"write {write['retracts']}" if write["retracts"] else write["source"] or write["event"]
        what = ": ".join(filter(None, (subject, contents))) + _extra_line("Reason", write["reason"])
        command = write["command"] + ("\nretracted" if write["retracted"] else "")
        recorded = times.show(write["recorded"].to_pydatetime())
        rows.append((str(write["write"]), recorded, write["author"], command, what))
    columns = right("write") + left("recorded") + wrapping("author") + left("command") + wrapping("what")
    return [Table(columns, rows), *truncation_note(len(rows), table.attrs["total"], common.ALL_WITH_LIMIT_0)]


def status(ledger: Status) -> list[Block]:
    """Describe the ledger for `status`."""
    if not ledger.exists:
        return [Text("The first write will create a ledger at"), Text(ledger.location, "command")]
    facts = {
        "Id": ledger.id,
        "Settings": f"time zone {ledger.zone}, primary metric {ledger.metric}",
        "Record": f"{counted(ledger.writes, 'write')}, {counted(ledger.entries, 'entry', 'entries')}",
        "Stamped": f"up to entry {ledger.stamped_entries:,}" if ledger.stamped_entries else "never",
        "Events": f"{ledger.open:,} open ({ledger.due:,} due), {ledger.resolved:,} resolved, {ledger.void:,} void",
        "Forecasts": f"{ledger.live:,} live, {ledger.history:,} history; {ledger.late:,} late",
        "Forecasters": listed(ledger.forecasters) or "none",
    }
    return [Text(ledger.location, "lead"), fact_table(facts)]


def today(ledger: Status) -> list[Block]:
    """Say what is due, what closes soon and which commands to try, for `ledger` without a command."""
    summary = f"{ledger.open:,} open, {ledger.due:,} due, {ledger.resolved:,} resolved in {ledger.location}"
    blocks: list[Block] = [Text(summary)] if ledger.events else []
    if ledger.next_due:
        blocks += [Text("Due", "heading"), _event_table(ledger.next_due)]
        blocks += truncation_note(len(ledger.next_due), ledger.due, "`ledger list --due` has more.")
    if ledger.closing_soon:
        blocks += [Text("Closing within a week", "heading"), _event_table(ledger.closing_soon)]
    steps = {
        "ledger resolve": "give the outcomes that are due" if ledger.due else None,
        "ledger list --open": "see what is waiting" if ledger.open and not ledger.due else None,
        "ledger report": "see your skill" if ledger.resolved else None,
        'ledger add "Rain on Saturday?" 35%': "record a forecast",
        "ledger import FILE --history": None if ledger.events else "bring in past forecasts",
        "ledger demo": None if ledger.events else "try it on a simulated league",
        "ledger --help": "list every command",
    }
    heading = Text("Next" if ledger.events else "Nothing is recorded yet. To start:", "heading")
    return [*blocks, heading, fact_table(steps)]
