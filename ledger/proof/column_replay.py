"""Run a large record through the rules a column at a time, keeping only a few numbers for each event.

A plain event is declared once, takes forecasts, and is resolved at most once. Its entries are judged here, with the
rules' own tests. Any other event, and any with an entry that fails a test, is marked for `Replay` to judge.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.arrow import Integers, Mask
from ledger.batches import EntryBatch, instants
from ledger.core import cutoff, encoding, kinds, limits, names
from ledger.core.entries import (
    NUMBER,
    WITHDRAWN,
    Change,
    Declaration,
    Forecast,
    Header,
    Resolution,
    Retraction,
    Stamp,
    Write,
)
from ledger.core.kinds import KINDS
from ledger.core.times import NEVER, Calendar
from ledger.errors import LedgerError

_RESOLUTION_TIMES = ("known", "resolved", "locked")
_TIMES = ("closes", *_RESOLUTION_TIMES)
_EVENT = np.dtype(
    [(field, np.int64) for field in ("seq", "key", "last_made", *_TIMES)] + [("form", np.int32), ("is_marked", bool)]
)
"""`key` is a hash of the normalized name, `form` a position among the forms, and the rest is as in `core/cutoff.py`."""
_NO_WRITE = Write(0, 0, "")
_BLANK_FORECAST = Forecast(0, _NO_WRITE, 0, "", "", True, "", "", "", "")
_BLANK_RESOLUTION = Resolution(0, _NO_WRITE, 0, "", "", True, "", "", "")
_BLANK_DECLARATION = Declaration(0, _NO_WRITE, 0, "", (), False, "", "", "", "", ())


class ColumnReplay:
    """Takes batches in order, up to `size` entries. It raises ValueError if the entries do not fit together at all."""

    def __init__(self, calendar: Calendar, size: int) -> None:
        self._calendar = calendar
        # By event number. The system provides memory only for the part that is used.
        self._events = np.zeros(size + 1, _EVENT)
        self._last_event = 0
        self._forms: list[Declaration] = []
        self._form_numbers: dict[Declaration, int] = {}
        self._renames: list[Change] = []
        self._live: list[tuple[Integers, Integers]] = []
        self._has_void = False

    def add(self, batch: EntryBatch) -> None:
        """Judge the next entries."""
        recorded = np.array([write.recorded for write in batch.writes]).astype(np.int64, casting="safe")
        is_import = np.array([write.command == "import" for write in batch.writes])
        is_retract = np.array([write.command == "retract" for write in batch.writes])
        self._declare(batch)
        writes = {}
        for kind, table in batch.tables.items():
            seq, event = _numbers(table, "seq"), _numbers(table, "event")
            writes[kind] = batch.write_position(seq)
            self._require_declared(event, seq + (kind is Declaration))
            self._mark(event, is_retract[writes[kind]])
        if resolutions := batch.tables.get(Resolution):
            self._resolve(resolutions, recorded[writes[Resolution]])
        if forecasts := batch.tables.get(Forecast):
            self._forecast(forecasts, recorded[writes[Forecast]], is_import[writes[Forecast]])
        if resolutions:
            # A bare date is refused if a live forecast was made on that day.
            event = _numbers(resolutions, "event")
            is_day = arrow.matches(resolutions["known"], ".*[^Z]")
            self._mark(event, is_day & (self._events["last_made"][event] >= self._events["known"][event]))
        others = [entry for entry in batch.others if not isinstance(entry, Header | Retraction)]
        changes = [entry for entry in others if isinstance(entry, Change)]
        self._renames += [change for change in changes if change.field == "name"]
        self.mark([entry.event for entry in others] + [change.target for change in changes if change.target])

    def mark(self, events: Sequence[int]) -> None:
        """Leave these events to `Replay`."""
        numbers = np.array(events, np.int64)
        self._require_declared(numbers, NEVER)
        self._events["is_marked"][numbers] = True

    def marked(self) -> list[int]:
        """After the last batch, return the events that are left to `Replay`, with all that may share a name."""
        events = self._events[1 : self._last_event + 1]
        renamed = np.array([hash(names.normalize(change.value)) for change in self._renames], np.int64)
        keys = np.sort(np.concatenate([events["key"], renamed]))
        events["is_marked"] |= np.isin(events["key"], keys[1:][keys[1:] == keys[:-1]])
        return list((np.flatnonzero(events["is_marked"]) + 1).tolist())

    def stamped_counts(self, stamps: Sequence[Stamp]) -> tuple[int, int]:
        """Return how many live forecasts on plain events are stamped, and how many are not."""
        sizes, proved_by = cutoff.stamp_times(stamps)
        stamped = total = 0
        for seq, event in self._live:
            events = self._events[event]
            cutoffs = cutoff.cutoff(events["closes"], events["known"], events["resolved"])
            proved = np.array(proved_by)[np.searchsorted(sizes, seq)]
            stamped += int(cutoff.is_stamped(~events["is_marked"], proved, cutoffs).sum())
            total += int((~events["is_marked"]).sum())
        return stamped, total - stamped

    def is_untouched_history(self) -> bool:
        """Return whether the record has only plain events, with no live forecast, no late one, and no void."""
        events = self._events[1 : self._last_event + 1]
        is_late = cutoff.is_late(False, events["last_made"], 0, *(events[field] for field in _TIMES))
        return not (self._live or self._has_void or events["is_marked"].any() or is_late.any())

    def _mark(self, event: Integers, is_doubtful: Mask) -> None:
        self._events["is_marked"][event[is_doubtful]] = True

    def _require_declared(self, event: Integers, before: Integers | int) -> None:
        if ((event < 1) | (event > self._last_event)).any() or (self._events["seq"][event] >= before).any():
            raise ValueError("an entry is on an event that was not declared")

    def _instants(self, table: pa.RecordBatch, field: str, *, latest: bool = False) -> Integers:
        return instants(table[field], self._calendar, latest=latest)

    def _declare(self, batch: EntryBatch) -> None:
        events, table = self._events, batch.tables.get(Declaration)
        singles = [entry for entry in batch.others if isinstance(entry, Declaration)]
        first = self._last_event + 1
        self._last_event += len(singles) + len(table or ())
        numbers = [entry.event for entry in singles] + (table["event"].to_pylist() if table else [])
        if sorted(numbers) != list(range(first, self._last_event + 1)):
            raise ValueError("events are not numbered in turn")
        new = events[first : self._last_event + 1]
        new["known"] = new["resolved"] = new["locked"] = NEVER
        new["last_made"], new["form"] = cutoff.UNSTATED, self._form_number(_BLANK_DECLARATION)
        for entry in singles:
            events["seq"][entry.event], events["key"][entry.event] = entry.seq, hash(names.normalize(entry.name))
        if table:
            self._declare_table(table)
        if (np.diff(new["seq"], prepend=0) <= 0).any():
            raise ValueError("an event is declared out of turn")

    def _declare_table(self, table: pa.RecordBatch) -> None:
        events, event = self._events, _numbers(table, "event")
        events["seq"][event] = _numbers(table, "seq")
        events["key"][event] = np.fromiter(map(hash, table["key"].to_pylist()), np.int64, len(table))
        events["closes"][event] = closes = self._instants(table, "closes")
        form_columns = [table[field] for field in ("kind", "outcomes", "ordered")]
        firsts, codes = arrow.combinations(*form_columns)
        forms = [
            _BLANK_DECLARATION._replace(kind=kind, outcomes=encoding.outcomes_from(outcomes), ordered=ordered)
            for kind, outcomes, ordered in _rows(form_columns, firsts)
        ]
        events["form"][event] = np.array(list(map(self._form_number, forms)))[codes]
        is_sound = np.array([_passes(KINDS[form.kind].check_declaration, form) for form in forms])[codes]
        is_sound &= arrow.select_distinct(table["tags"], lambda tags: len(encoding.tags_from(tags)) <= limits.TAGS)
        is_sound &= ~arrow.is_filled(table["opens"]) | (self._instants(table, "opens") < closes)
        is_sound &= ~arrow.matches(table["name"], "@[0-9]+")  # It may be a handle.
        self._instants(table, "due")  # Raises unless each is a time.
        self._mark(event, ~is_sound)

    def _form_number(self, form: Declaration) -> int:
        """Return the position of a form: a declaration that is blank but for its kind, outcomes and order."""
        if form not in self._form_numbers:
            self._form_numbers[form] = len(self._forms)
            self._forms.append(form)
        return self._form_numbers[form]

    def _resolve(self, table: pa.RecordBatch, recorded: Integers) -> None:
        events, event, seq = self._events, _numbers(table, "event"), _numbers(table, "seq")
        is_sound = events["locked"][event] == NEVER
        known = self._instants(table, "known")
        events["locked"][event], events["known"][event], events["resolved"][event] = seq, known, recorded
        is_sound &= events["locked"][event] == seq  # Otherwise the batch resolves the event twice.
        is_sound &= ~cutoff.is_in_future(known, recorded)

        def is_outcome(form_number: int, outcome: str, measured: str) -> bool:
            if outcome in (names.VOID, WITHDRAWN):
                self._has_void = True
                return outcome == names.VOID and not measured
            form, resolution = self._forms[form_number], _BLANK_RESOLUTION._replace(outcome=outcome, measured=measured)
            return _passes(KINDS[form.kind].check_outcome, form.outcomes, resolution)

        is_sound &= _each_combination(is_outcome, self._form_column(event), table["outcome"], table["measured"])
        self._mark(event, ~is_sound)

    def _form_column(self, event: Integers) -> pa.Array:
        return arrow.from_numpy(self._events["form"][event])

    def _forecast(self, table: pa.RecordBatch, recorded: Integers, is_import: Mask) -> None:
        event, seq, live = (_numbers(table, field) for field in ("event", "seq", "live"))
        published, events = self._instants(table, "published"), self._events[event]
        was_resolved = events["locked"] < seq
        known, resolved, locked = (np.where(was_resolved, events[field], NEVER) for field in _RESOLUTION_TIMES)
        made = cutoff.made_at(live, recorded, published)
        is_late = cutoff.is_late(False, made, seq, events["closes"], known, resolved, locked)
        is_sound = np.where(live, cutoff.is_open(events["closes"], locked, recorded), is_import & ~is_late)
        is_sound &= ~cutoff.is_in_future(published, recorded) & self._has_sound_values(table, event)
        if (has_until := arrow.is_filled(table["until"])).any():
            is_withdrawal = ~live & ~cutoff.is_in_future(self._instants(table, "until"), recorded)
            is_sound &= ~has_until | (is_withdrawal & (self._instants(table, "until", latest=True) >= published))
        self._mark(event, ~is_sound)
        np.maximum.at(self._events["last_made"], event, made)
        if live.any():
            self._live.append((seq[live], event[live]))

    def _has_sound_values(self, table: pa.RecordBatch, event: Integers) -> Mask:
        """Return which forecasts pass their kind's `check_forecast`."""
        cells, counts = arrow.split(table["values"], ",")
        is_number = arrow.matches(cells, kinds.STORED_NUMBER)
        values = arrow.to_numpy(arrow.where(is_number, cells, "nan").cast(pa.float64()))
        starts = np.cumsum(counts) - counts
        lowest, highest = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)

        def fits(form_number: int, levels: str, devig: str, count: int) -> bool:
            """Return whether the event takes a forecast of this shape, by trying one whose values are sound."""
            form = self._forms[form_number]
            even = levels or ",".join([repr(float(count) if devig else 1 / count)] * count)
            forecast = _BLANK_FORECAST._replace(values=even, levels=levels, devig=devig)
            is_counted = even.count(",") + 1 == count and bool(levels) == (form.kind == NUMBER)
            return is_counted and _passes(KINDS[form.kind].check_forecast, form.outcomes, forecast)

        shape = self._form_column(event), table["levels"], table["devig"], arrow.from_numpy(counts)
        is_quantiles, (methods, method_codes) = arrow.is_filled(table["levels"]), arrow.distinct(table["devig"])
        with np.errstate(all="ignore"):
            total = np.add.reduceat(values, starts)
            is_sound = kinds.are_chances(lowest, highest) & ((counts == 1) | kinds.adds_up_to_1(total, counts))
            for code, method in enumerate(methods.to_pylist()):
                if method:
                    book = np.add.reduceat(1 / values, starts)
                    is_market = kinds.is_market(lowest, highest, book) & kinds.can_devig(method, book)
                    is_sound = np.where(method_codes == code, is_market, is_sound)
            if is_quantiles.any():
                is_in_order = np.append(True, kinds.do_not_cross(values[:-1], values[1:]))
                is_in_order[starts] = True
                are_quantiles = np.logical_and.reduceat(is_in_order & kinds.is_within_limit(values), starts)
                is_sound = np.where(is_quantiles, are_quantiles, is_sound)
        return np.asarray(is_sound & _each_combination(fits, *shape))


def _numbers(table: pa.RecordBatch, field: str) -> Any:
    return arrow.to_numpy(table[field])


def _rows(columns: Sequence[pa.Array], positions: Integers) -> list[tuple[Any, ...]]:
    return list(zip(*(arrow.take(column, positions).to_pylist() for column in columns), strict=True))


def _each_combination(test: Callable[..., bool], *columns: pa.Array) -> Mask:
    """Return which rows pass a test, which is given each different combination of the columns' cells once."""
    firsts, codes = arrow.combinations(*columns)
    return np.array([test(*cells) for cells in _rows(columns, firsts)], bool)[codes]


def _passes(check: Callable[..., None], *arguments: object) -> bool:
    try:
        check(*arguments)
    except LedgerError:
        return False
    return True
