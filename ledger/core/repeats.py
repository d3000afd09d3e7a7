"""Detect a forecast that repeats a stored one, and so is not recorded again.

Commands and imports compare forecasts in the same way, and differ in which stored ones they compare with. A command
says what its forecaster thinks now, so it can repeat only their last forecast. A sheet may be imported again long
after it was written, and must then undo nothing, so its rows are compared with what imports recorded.
"""

from collections.abc import Iterable, Sequence

from ledger.core import times
from ledger.core.entries import Forecast
from ledger.core.kinds import KINDS
from ledger.core.state import Event, LedgerState


class ExistingForecasts:
    """One forecaster's stored forecasts on one event, oldest first. `live` is the basis of the new ones."""

    def __init__(self, state: LedgerState, event: Event, forecasts: list[Forecast], now: int, *, live: bool) -> None:
        self._state, self._event, self._forecasts, self._live = state, event, forecasts, live
        self._open = event.is_open(now)
        self._by_time: dict[str, list[Forecast]] = {}

    def last(self) -> Forecast | None:
        """Return the last one that has the basis of the new forecasts."""
        return next((forecast for forecast in reversed(self._forecasts) if forecast.live == self._live), None)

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
        self, values: str, devig: str, published: str, levels: str = "", *, in_series: bool, superseded: bool
    ) -> bool:
        """Return whether an imported row repeats one of them. A row's note is never news.

        A row is `in_series` if its file has several by this forecaster on this event; with a time of its own, it may
        then return to an earlier value. It is `superseded` if a later file updates it, or it uses an event's old name.
        """
        candidates: Sequence[Forecast]
        if published and self._any_equal(self._at(published), values, devig, levels):
            return True
        if not self._open:
            candidates = self._at("") if published and not self._live else self._forecasts
        elif in_series:
            candidates = () if published else self._at("")
        else:
            imported = [forecast for forecast in self._forecasts if forecast.write.command == "import"]
            own = [forecast for forecast in imported if forecast.event == self._event.number]
            candidates = imported if superseded else (own or imported)[-1:]
        return self._any_equal(candidates, values, devig, levels)

    def _at(self, stated: str) -> Sequence[Forecast]:
        """Return those with this published time, which may be empty, and the live ones recorded at it."""
        if not self._by_time:
            for forecast in self._forecasts:
                self._by_time.setdefault(forecast.published, []).append(forecast)
                if forecast.live:
                    self._by_time.setdefault(times.format_instant(forecast.write.recorded), []).append(forecast)
        return self._by_time.get(stated, ())

    def _any_equal(self, candidates: Iterable[Forecast], values: str, devig: str, levels: str) -> bool:
        state, event, same_values = self._state, self._event, KINDS[self._event.kind].same_values
        return any(
            forecast.devig == devig and forecast.levels == levels and same_values(state.values(event, forecast), values)
            for forecast in candidates
        )
