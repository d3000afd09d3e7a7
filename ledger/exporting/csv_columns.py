"""Write a large ledger's CSV a window of events at a time, with the same bytes as `CsvLayout.write_event` gives.

The header depends on every event, so a first pass spools the windows and picks the events to load whole: those with
more to them than plain forecasts and one resolution, and the first to need each column. The rest go by column.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import closing
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.arrow import Integers, Mask
from ledger.batches import Spool, instants
from ledger.core import cutoff, encoding, names
from ledger.core.entries import WITHDRAWN, Declaration, Forecast, Resolution
from ledger.core.state import LedgerState
from ledger.core.times import NEVER, Calendar
from ledger.exporting.csv_layout import CsvLayout, csv_line, standing_events, tags_by_key
from ledger.importing.table import guarded
from ledger.store import arrow_columns, record_columns, whole_record
from ledger.store.reader import Reader
from ledger.store.record_columns import EventWindow


def write(file: IO[str], reader: Reader) -> None:
    """Write the header and every event's rows."""
    whole = record_columns.changed_events(reader) | whole_record.events_in_retracted_writes(reader)
    seen: set[Hashable] = set()
    with closing(Spool[EventWindow]()) as windows:
        for window in record_columns.event_windows(reader, whole_record.CHUNK):
            windows.add(window)
            whole.update(_unusual_events(window) if window.tables else window.numbers)
            whole.update(list(_first_to_need_columns(window, whole, seen)) if window.tables else ())
        state = reader.state(whole)
        layout = CsvLayout(standing_events(state))
        file.write(layout.header_line())
        for window in windows:
            _write_window(file, reader, layout, state, window)


def _events(table: pa.RecordBatch) -> Integers:
    return arrow.to_numpy(table["event"])


def _has_comma(column: pa.Array) -> Mask:
    return arrow.to_numpy(pc.match_substring(column, ","))


def _unusual_events(window: EventWindow) -> list[int]:
    """Return the events whose rows depend on more than each forecast and one resolution."""
    forecasts, resolutions = window.tables[Forecast], window.tables[Resolution]
    event, resolved, is_live = _events(forecasts), _events(resolutions), arrow.to_numpy(forecasts["live"])
    unusual = [
        resolved[1:][np.diff(resolved) == 0],
        resolved[arrow.equals(resolutions["outcome"], WITHDRAWN)],
        event[1:][(np.diff(event) == 0) & (is_live[1:] != is_live[:-1])],
        event[arrow.is_filled(forecasts["until"])],
        *(
            _events(table)[arrow.to_numpy(pc.match_substring(table["note"], "\r"))]
            for table in (forecasts, resolutions)
        ),
    ]
    return list(np.concatenate(unusual).tolist())


def _first_to_need_columns(window: EventWindow, whole: set[int], seen: set[Hashable]) -> Iterator[int]:
    """Among the events that are not loaded `whole`, yield the first with each thing that shapes the header."""
    events, forecasts, resolutions = (window.tables[kind] for kind in (Declaration, Forecast, Resolution))
    is_plain = np.array([number not in whole for number in window.numbers])
    tag_keys = arrow.map_distinct(events["tags"], lambda tags: repr([key for key, _ in encoding.tags_from(tags)]))
    filled = [(events, "opens"), (events, "due"), (events, "unit"), (forecasts, "devig")]
    filled += [(resolutions, "note"), (resolutions, "measured")]
    is_yes_no = arrow.equals(events["outcomes"], encoding.outcomes_text(names.YES_NO))
    gives_both = _has_comma(forecasts["values"]) & is_yes_no[_events(forecasts) - window.numbers.start]
    traits = [(events, events["outcomes"]), (events, tag_keys), (events, events["rolling"])]
    traits += [(forecasts, forecasts["levels"]), (forecasts, arrow.from_numpy(gives_both))]
    traits += [(table, arrow.from_numpy(arrow.is_filled(table[field]))) for table, field in filled]
    for trait, (table, column) in enumerate(traits):
        values, codes = arrow.distinct(column)
        firsts = arrow.first_positions(codes, len(values), is_plain[_events(table) - window.numbers.start])
        for value, first in zip(values.to_pylist(), firsts.tolist(), strict=True):
            if first >= 0 and (trait, value) not in seen:
                seen.add((trait, value))
                yield int(_events(table)[first])


def _write_window(file: IO[str], reader: Reader, layout: CsvLayout, state: LedgerState, window: EventWindow) -> None:
    """Write a window's rows. Those of the events in `state`, and any in long form, are made one at a time."""
    states = {number: state for number in window.numbers if number in state.events}
    events: Integers = np.zeros(0, np.int64)
    text, offsets = b"", np.zeros(1, np.int64)
    if window.tables:
        forecasts = window.tables[Forecast]
        is_quantiles = arrow.is_filled(forecasts["levels"])
        is_long = np.where(is_quantiles, layout.has_long_quantiles, layout.is_long and _has_comma(forecasts["values"]))
        if long_form := set(_events(forecasts)[is_long].tolist()) - states.keys():
            states |= dict.fromkeys(long_form, reader.state(long_form))
        is_plain = np.ones(len(window.numbers), bool)
        is_plain[np.array(list(states), np.int64) - window.numbers.start] = False
        if is_plain.any():
            events, lines = _plain_rows(layout, reader.calendar, window, is_plain)
            text, offsets = arrow_columns.text_bytes(lines), np.append(0, np.cumsum(arrow.lengths(lines)))
    numbers, done = sorted(states), 0
    for number, offset in zip(numbers, offsets[np.searchsorted(events, numbers)].tolist(), strict=True):
        file.write(text[done:offset].decode())
        layout.write_event(file, states[number], states[number].events[number])
        done = offset
    file.write(text[done:].decode())


def _plain_rows(
    layout: CsvLayout, calendar: Calendar, window: EventWindow, is_plain: Mask
) -> tuple[Integers, pa.Array]:
    """Return the event and the line of each row of a window's plain events."""
    first, events = window.numbers.start, window.tables[Declaration]
    forecasts, resolutions = (
        _keep(table, is_plain[_events(table) - first]) for table in (window.tables[Forecast], window.tables[Resolution])
    )
    resolution_of = np.full(len(events), len(resolutions))
    resolution_of[_events(resolutions) - first] = np.arange(len(resolutions))

    def resolution_text(field: str) -> pa.Array:
        return arrow.take(pa.concat_arrays([resolutions[field], arrow.strings([""])]), resolution_of)

    def resolution_number(field: str, absent: int) -> Integers:
        return np.asarray(np.append(arrow.to_numpy(resolutions[field]), absent)[resolution_of])

    known, resolved = resolution_text("known"), resolution_number("recorded", NEVER)
    closes, place = instants(events["closes"], calendar), _events(forecasts) - first
    live, seq, recorded = (arrow.to_numpy(forecasts[field]) for field in ("live", "seq", "recorded"))
    published = instants(forecasts["published"], calendar)
    made = cutoff.made_at(live, recorded, published)
    times = closes, instants(known, calendar), resolved, resolution_number("seq", NEVER)
    in_time = ~cutoff.is_late(live, made, seq, *(time[place] for time in times))
    forecasts, place, live, recorded = _keep(forecasts, in_time), place[in_time], live[in_time], recorded[in_time]

    same_tick = np.bincount(place[live & (recorded == resolved[place])], minlength=len(events)) > 0
    stands_in = (
        (resolved < NEVER) & ~arrow.is_filled(known) & ((closes > resolved) | (resolution_number("live", 0) > 0))
    )
    known = arrow.replace(known, stands_in, _instant_texts((resolved + same_tick)[stands_in]))
    outcome = resolution_text("outcome")
    details = {"outcome_note": _text(resolution_text("note")), "measured": resolution_text("measured")}
    details |= {"opens": events["opens"], "due": events["due"], "unit": _text(events["unit"])}
    details["rolling"] = arrow.where(arrow.to_numpy(events["rolling"]), "yes", "")
    event_cells = [
        arrow.where(arrow.equals(events["outcomes"], "[]"), outcome, _text(outcome)),
        events["closes"],
        known,
        _quoted(
            arrow.map_distinct(events["outcomes"], lambda text: layout.outcomes_cell(encoding.outcomes_from(text)))
        ),
        arrow.where(arrow.to_numpy(events["ordered"]), "yes", ""),
        *(_text(events[field]) for field in ("title", "series", "cluster")),
        *(_text(arrow.map_distinct(events["tags"], _tag_reader(key))) for key in layout.tags),
        *(details[name] for name in layout.details),
    ]
    name, ending = _text(events["name"]), arrow.join([arrow.join(event_cells, ","), "," * layout.has_until + "\n"])

    counts = np.bincount(place, minlength=len(events))
    sequence = np.arange(len(place)) - (np.cumsum(counts) - counts)[place] + 1
    cells = [arrow.take(name, place), _text(forecasts["forecaster"])]
    cells += _value_cells(layout, forecasts, arrow.take(events["outcomes"], place))
    cells += [forecasts["devig"]] * layout.has_odds
    cells += [arrow.replace(forecasts["published"], live, _instant_texts(recorded[live]))]
    cells += [
        arrow.where(live, encoding.BASIS[True], encoding.BASIS[False]),
        arrow.integers(sequence).cast(pa.string()),
    ]
    lines = arrow.join([*cells, _text(forecasts["note"]), arrow.take(ending, place)], ",")
    if len(bare := np.flatnonzero(is_plain & (counts == 0))):
        bare_lines = arrow.join([arrow.take(name, bare), arrow.take(ending, bare)], "," * (len(cells) + 1))
        order = np.argsort(place := np.append(place, bare), kind="stable")
        place, lines = place[order], arrow.take(pa.concat_arrays([lines, bare_lines]), order)
    return place + first, lines.cast(pa.large_string())


def _value_cells(layout: CsvLayout, forecasts: pa.RecordBatch, outcomes: pa.Array) -> list[pa.Array | str]:
    """Return the value columns of forecasts that each take one row."""
    values, counts = arrow.split(forecasts["values"], ",")
    if len(values) == len(forecasts) and not arrow.is_filled(forecasts["levels"]).any():
        return [values, *[""] * (layout.value_count - 1)]
    shape = outcomes, forecasts["levels"], forecasts["devig"], arrow.from_numpy(counts)
    (firsts, codes), columns = arrow.combinations(*shape), []
    for labels, levels, devig, count in zip(*(arrow.take(cells, firsts).to_pylist() for cells in shape), strict=True):
        its_columns = layout.columns(encoding.outcomes_from(labels), levels, devig) if levels or count > 1 else [0]
        if len(its_columns) != count:
            raise ValueError("a forecast does not fit its event")
        columns += its_columns
    row, position = np.repeat(np.arange(len(counts)), counts), np.arange(len(values))
    shape_starts, row_starts = np.cumsum(counts[firsts]) - counts[firsts], np.cumsum(counts) - counts
    source = np.full((layout.value_count, len(counts)), len(values))
    source[np.array(columns)[position + (shape_starts[codes] - row_starts)[row]], row] = position
    or_empty = pa.concat_arrays([values, arrow.strings([""])])
    return [arrow.take(or_empty, positions) for positions in source]


def _keep(table: pa.RecordBatch, mask: Mask) -> pa.RecordBatch:
    return table if mask.all() else table.filter(arrow.from_numpy(mask))


def _tag_reader(key: str) -> Callable[[str], str]:
    return lambda tags: tags_by_key(encoding.tags_from(tags)).get(key, "")


def _instant_texts(times: Integers) -> pa.Array:
    """Return instants as `times.format_instant` writes them."""
    texts = arrow.integers(times).cast(pa.timestamp("us")).cast(pa.string())
    return arrow.join([pc.replace_substring(texts, " ", "T"), "Z"])


def _text(column: pa.Array) -> pa.Array:
    """Return users' text as cells, guarded and quoted."""
    starts = pc.unique(pc.utf8_slice_codeunits(column, 0, 1)).to_pylist()
    # Text needs the guard only if its first character would before a formula.
    may_need_guard = any(guarded(f"{start}=") != f"{start}=" for start in starts if start)
    return _quoted(arrow.map_distinct(column, guarded) if may_need_guard else column)


def _quoted(column: pa.Array) -> pa.Array:
    def cell(text: str) -> str:
        return csv_line([text, ""]).removesuffix(",\n")  # An empty cell alone would be quoted.

    cells: pa.Array = arrow_columns.escaped(column.cast(pa.large_string()), b',"\n', cell)
    return cells.cast(pa.string())
