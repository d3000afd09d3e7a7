"""Detect a forecast that repeats a stored one, and so is not recorded again.

Commands and imports compare forecasts in the same way, and differ in which stored ones they compare with. A command
says what its forecaster thinks now, so it can repeat only their last forecast. A sheet may be imported again long
after it was written, and must then undo nothing, so its rows are compared with what imports recorded.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from ledger.core import times
from ledger.core.cutoff import Value
from ledger.core.entries import Forecast
from ledger.core.kinds import KINDS, SAME_VALUE_MARGIN
from ledger.core.state import Event, LedgerState


def is_plain_repeat(has_time: Value, is_open: Value, history: Value, stored_live: Value, only_import: Value) -> Value:
    """Whether a row that equals a stored forecast, in its published time too, is sure to be a repeat of it.

    This is the part of `repeated_by_row` that can be asked of whole columns. `only_import` says that an import
    recorded the stored forecast, and that its forecaster has no other on the event.
    """
    return (is_open ^ True) | ((history | stored_live) & (has_time | only_import))


class _Candidates:
    """Stored forecasts among which to look for an equal one, in a time that does not grow with their number."""

    def __init__(self, state: LedgerState, event: Event, forecasts: Iterable[Forecast]) -> None:
        self._kind = KINDS[event.kind]
        self._by_values: dict[str, list[Forecast]] = {}
        for forecast in forecasts:
            self._by_values.setdefault(state.values(event, forecast), []).append(forecast)
        self._sorted = sorted(self._by_values, key=_first_value)

    def equal_to(self, values: str, devig: str, levels: str) -> Iterator[Forecast]:
        """Yield those that say the same, the newest first."""
        first = _first_value(values)
        margin = SAME_VALUE_MARGIN * max(1, abs(first))
        start = bisect_left(self._sorted, first - margin, key=_first_value)
        for near in self._sorted[start : bisect_right(self._sorted, first + margin, key=_first_value)]:
            if self._kind.same_values(near, values):
                stored = reversed(self._by_values[near])
                yield from (forecast for forecast in stored if (forecast.devig, forecast.levels) == (devig, levels))

    def remove(self, values: str, forecast: Forecast) -> None:
        """Take out a forecast, whose values in the event's order these are."""
        stored = self._by_values[values]
        del stored[next(at for at in reversed(range(len(stored))) if stored[at] is forecast)]


def _first_value(values: str) -> float:
    return float(values.partition(",")[0])


class ExistingForecasts:
    """One forecaster's stored forecasts on one event, oldest first. `live` is the basis of the new ones."""

    def __init__(self, state: LedgerState, event: Event, forecasts: list[Forecast], now: int, *, live: bool) -> None:
        self._state, self._event, self._forecasts = state, event, forecasts
        self._open, self._live = event.is_open(now), live
        self._last = next((forecast for forecast in reversed(forecasts) if forecast.live == live), None)
        self._by_time: dict[str, list[Forecast]] = {}
        self._candidates: dict[str | None, _Candidates] = {}

    def last(self) -> Forecast | None:
        """Return the last one that has the basis of the new forecasts."""
        return self._last

    def replaced_by(self, new: Forecast) -> Forecast | None:
        """Return the one that a new forecast follows. History that was published earlier follows none."""
        last = self.last()
        if last and new.published and not new.live and self._state.made(new) < self._state.made(last):
            return None
        return last

    def repeated_by_command(self, values: str, devig: str, published: str, note: str, levels: str = "") -> bool:
        """Return whether a typed forecast repeats the last one, with no new note or published time.

        After the cut-off nothing does, so that whoever types it is told that they are too late.
        """
        last = self.last()
        if last is None or not self._open or note not in ("", last.note) or published not in ("", last.published):
            return False
        return self._any_equal([last], values, devig, levels)

    def repeated_by_row(
        self, values: str, devig: str, published: str, levels: str, until: str, *, in_series: bool, superseded: bool
    ) -> bool:
        """Return whether an imported row repeats one of them. A row's note is never news, but its withdrawal is.

        A row is `in_series` if its file has several by this forecaster on this event. It may then return to an earlier
        value, so each stored forecast is repeated only once. It is `superseded` if a later file updates it, or it uses
        an event's old name.
        """
        times_to_try: list[str | None] = [published] if published else []
        if not self._open:
            times_to_try.append("" if published and not self._live else None)
        elif in_series and not published:
            times_to_try.append("")
        for stated in times_to_try:
            candidates = self._at(stated)
            for forecast in candidates.equal_to(values, devig, levels):
                if until in ("", forecast.until):
                    if in_series:
                        candidates.remove(self._state.values(self._event, forecast), forecast)
                    return True
        if not self._open or in_series or until:
            return False
        imported = [forecast for forecast in self._forecasts if forecast.write.command == "import"]
        own = [forecast for forecast in imported if forecast.event == self._event.number]
        return self._any_equal(imported if superseded else (own or imported)[-1:], values, devig, levels)

    def _at(self, stated: str | None) -> _Candidates:
        """Return those with this published time, which may be empty, and the live ones recorded at it. None is all."""
        if not self._by_time:
            for forecast in self._forecasts:
                self._by_time.setdefault(forecast.published, []).append(forecast)
                if forecast.live:
                    self._by_time.setdefault(times.format_instant(forecast.write.recorded), []).append(forecast)
        if stated not in self._candidates:
            forecasts = self._forecasts if stated is None else self._by_time.get(stated, [])
            self._candidates[stated] = _Candidates(self._state, self._event, forecasts)
        return self._candidates[stated]

    def _any_equal(self, forecasts: Iterable[Forecast], values: str, devig: str, levels: str) -> bool:
        return any(_Candidates(self._state, self._event, forecasts).equal_to(values, devig, levels))
