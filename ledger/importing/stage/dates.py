"""Columns of dates and times. Common forms are converted a column at a time, to what `TimeReader` would give."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.arrow import Integers, Mask
from ledger.core import names, times
from ledger.errors import InvalidInput
from ledger.importing.mapping import Spec
from ledger.importing.stage.cells import Cells, Converted
from ledger.importing.stage.source import Source
from ledger.parsing.times import DAY_OR_MONTH_FIRST, TimeReader, day_order, steady_offset

_HOUR_AND_MINUTE = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_CLOCK = rf"{_HOUR_AND_MINUTE}(?::[0-5][0-9](?:\.[0-9]{{1,6}})?)?"
_ISO_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_LOCAL = rf"{_ISO_DAY}[T ]{_CLOCK}"
_ISO_ZONED = rf"{_ISO_LOCAL}(?:Z|[+-]{_HOUR_AND_MINUTE})"
_NUMERIC_LOCAL = rf"[0-9]{{2}}[./-][0-9]{{2}}[./-][0-9]{{4}} {_CLOCK}"
_EPOCH_NUMBER = r"1[0-8][0-9]{8}(?:[0-9]{3})?"
"""Seconds or milliseconds from 2001 to 2029, which cannot also spell a date and hour."""
_NEEDS_NO_ORDER = r"[0-9]{4}-.*|[0-9]*(?:\.[0-9]+)?"
"""Cells that begin with their year, or are one number, or are empty."""
_FIRST_DAY = date(1970, 1, 1)
_EARLIEST, _LATEST = ((date(year, 1, 1) - _FIRST_DAY).days * times.DAY for year in (1900, 3000))
_UNKNOWN = -times.NEVER


def read_times(cells: Cells, spec: Spec, *, later: bool = False, remark: bool = True) -> pa.Array:
    """Return stated times. In daylight saving's repeated hour, take the earlier reading, or else the `later`."""
    source, raw = cells.source, _time_cells(cells, spec)
    if pa.types.is_timestamp(raw.type) and not raw.type.tz and source.decide(_holds_only_days, spec.places[0]):
        raw = raw.cast(pa.date32())
    reader = source.decide(_reader_for, spec) if raw.type == pa.string() and _has_unordered_day(raw) else source.clock
    repeated: set[str] = set()

    def parse_cell(text: str) -> str:
        try:
            return reader.cell(text)
        except InvalidInput as error:
            if error.code != "repeated_hour":
                raise
        repeated.add(stated := replace(reader, fold=int(later)).cell(text))
        return stated

    stated = cells.parse(
        spec, cells.unless_missing(parse_cell), raw, convert=partial(_convert, cells, reader), code="bad_time"
    )
    if repeated and remark:
        words = (
            f"a time falls in the hour that daylight saving repeats; the {'later' if later else 'earlier'} was taken"
        )
        source.remarks[words] += int(arrow.to_numpy(pc.is_in(stated, arrow.strings(list(repeated)))).sum())
    return stated


def _time_cells(cells: Cells, spec: Spec) -> pa.Array:
    """Return a time's cells, with its date and clock joined if they are in separate columns."""
    if len(spec.parts) < 2:
        return cells.raw(spec)
    day, *clock = (arrow.as_strings(cells.column(place)) for place in spec.places)
    parts = [arrow.map_distinct(day, _day_part), *(arrow.map_distinct(column, _part) for column in clock)]
    return arrow.join_filled(parts, " ")


def _part(cell: str) -> str:
    return "" if names.is_missing(cell) else cell.strip()


def _day_part(cell: str) -> str:
    return _part(cell).removesuffix(" 00:00:00").removesuffix("T00:00:00")


def _holds_only_days(source: Source, place: int) -> bool:
    return not any((arrow.to_numpy(column.drop_null()) % times.DAY).any() for column in source.whole_column(place))


def _reader_for(source: Source, spec: Spec) -> TimeReader:
    """Return a reader that knows the column's order of day and month, if any of its dates needs that."""
    if source.clock.day_first is not None:
        return source.clock
    try:
        order = day_order(_unordered_days(source, spec))
    except InvalidInput as error:
        raise InvalidInput(f"{source.locate(spec)}: {error.message_template}", error.hint_template) from None
    for text in _unordered_days(source, spec) if order is None else ():
        try:
            source.clock.written(text)
        except InvalidInput as error:
            if error.code == "ambiguous_date":
                message = f"{source.locate(spec)}: {error.message_template} No other row settles the order."
                raise InvalidInput(message, f"Pass {DAY_OR_MONTH_FIRST}.") from None
    return replace(source.clock, day_first=order)


def _has_unordered_day(texts: pa.Array) -> bool:
    return not arrow.matches(texts, _NEEDS_NO_ORDER).all()


def _unordered_days(source: Source, spec: Spec) -> Iterator[str]:
    """Yield the dates in a column that do not begin with their year, without their clocks."""
    for batch in source.batches:
        texts = arrow.as_strings(_time_cells(Cells(source, batch()), spec).unique())
        texts = arrow.keep(texts, ~arrow.matches(texts, _NEEDS_NO_ORDER))
        days = pc.replace_substring_regex(texts, r" [0-9]{1,2}:[0-9]{2}.*", "").unique().to_pylist()
        yield from (day.strip() for day in days if not source.is_missing(day))


def _convert(cells: Cells, reader: TimeReader, column: pa.Array) -> Converted:
    if pa.types.is_timestamp(column.type):
        instants = np.where(arrow.is_filled(column), arrow.to_numpy(column), _UNKNOWN)
        is_local = np.full(len(column), not column.type.tz)
    else:
        column = arrow.as_strings(column)
        instants, is_local = _text_instants(column, reader)
    done = (instants > _EARLIEST) & (instants < _LATEST)
    offsets, is_steady = _offsets(instants, done & is_local, reader.zone)
    done &= is_steady | ~is_local
    if column.type == pa.string():
        done &= cells.not_missing(column)
    else:
        column = arrow.replace(cells.empty[: len(column)], ~done, arrow.timestamp_texts(arrow.keep(column, ~done)))
    return Converted(arrow.replace(column, done, _instant_texts((instants - offsets)[done])), done)


def _text_instants(texts: pa.Array, reader: TimeReader) -> tuple[Integers, Mask]:
    """Return the microseconds in the cells of a common form, and which of them are on a local clock."""
    instants = np.full(len(texts), _UNKNOWN)
    is_local = arrow.matches(texts, _ISO_LOCAL)
    if not is_local.all():
        is_zoned, is_epoch = arrow.matches(texts, _ISO_ZONED), arrow.matches(texts, _EPOCH_NUMBER)
        instants[is_zoned] = _cast(arrow.keep(texts, is_zoned), "UTC")
        numbers = arrow.to_numpy(arrow.keep(texts, is_epoch).cast(pa.int64()))
        instants[is_epoch] = numbers * np.where(numbers < 10**10, times.SECOND, 1000)
        if reader.day_first is not None and (is_numeric := arrow.matches(texts, _NUMERIC_LOCAL)).any():
            year_first = r"\3-\2-\1" if reader.day_first else r"\3-\1-\2"
            reordered = pc.replace_substring_regex(texts, r"^(..).(..).(....)", year_first, max_replacements=1)
            texts, is_local = arrow.where(is_numeric, reordered, texts), is_local | is_numeric
    instants[is_local] = _cast(arrow.keep(texts, is_local), None)
    return instants, is_local


def _cast(texts: pa.Array, zone: str | None) -> Integers:
    """Return the microseconds in ISO times. One day that does not exist leaves them all unknown."""
    with suppress(pa.ArrowInvalid):
        return arrow.to_numpy(texts.cast(pa.timestamp("us", zone)))
    return np.full(len(texts), _UNKNOWN)


def _offsets(instants: Integers, wanted: Mask, zone: ZoneInfo) -> tuple[Integers, Mask]:
    """Return the zone's offset at the wanted instants, and where that holds because no change of it is near."""
    days, codes = arrow.distinct(arrow.from_numpy(instants[wanted] // times.DAY))
    by_day = [steady_offset(zone, _FIRST_DAY + timedelta(days=day)) for day in days.to_pylist()]
    offsets, is_steady = np.zeros(len(instants), np.int64), np.zeros(len(instants), bool)
    offsets[wanted] = np.array([offset or 0 for offset in by_day], np.int64)[codes]
    is_steady[wanted] = np.array([offset is not None for offset in by_day], bool)[codes]
    return offsets, is_steady


def _instant_texts(instants: Integers) -> pa.Array:
    """Return `times.format_instant` of each instant."""
    texts = arrow.from_numpy(instants).cast(pa.timestamp("us")).cast(pa.string())
    return arrow.join([pc.binary_replace_slice(texts, 10, 11, "T"), "Z"])


def _is_instant(stated: pa.Array) -> Mask:
    return arrow.to_numpy(pc.ends_with(stated, "Z"))


def earliest(stated: pa.Array, calendar: times.Calendar) -> Integers:
    """Return `Calendar.earliest` of each stated time."""
    instants = np.full(len(stated), times.NEVER)
    if (is_filled := arrow.is_filled(stated)).any():
        is_instant = _is_instant(stated)
        instants[is_instant] = arrow.to_numpy(arrow.keep(stated, is_instant).cast(pa.timestamp("us", "UTC")))
        days, codes = arrow.distinct(arrow.keep(stated, is_filled & ~is_instant))
        instants[is_filled & ~is_instant] = np.array(list(map(calendar.earliest, days.to_pylist())), np.int64)[codes]
    return instants


def local_days(stated: pa.Array, zone: ZoneInfo) -> pa.Array:
    """Return the ISO date of each stated time on a zone's clock."""
    calendar, is_instant = times.Calendar(zone.key), _is_instant(stated)
    instants = earliest(arrow.where(is_instant, stated, ""), calendar)
    offsets, is_steady = _offsets(instants, is_instant, zone)
    days = arrow.from_numpy(((instants + offsets)[is_steady] // times.DAY).astype(np.int32)).cast(pa.date32())
    others = arrow.map_distinct(arrow.keep(stated, ~is_steady), lambda text: str(calendar.value(text) or "")[:10])
    return arrow.replace(arrow.replace(stated, is_steady, days.cast(pa.string())), ~is_steady, others)
