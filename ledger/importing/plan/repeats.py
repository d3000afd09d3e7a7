"""When an imported forecast is no news."""

from collections.abc import Sequence

from ledger.core import names, probabilities, times
from ledger.core.claims import ForecastRow
from ledger.core.entries import Forecast
from ledger.core.state import Event, LedgerState


class ExistingForecasts:
    """One forecaster's forecasts on one event, as they were before this file."""

    def __init__(self, state: LedgerState, event: Event, forecasts: list[Forecast], now: int, *, live: bool) -> None:
        self.state, self.event, self.forecasts, self.live = state, event, forecasts, live
        self.shut = not event.is_open(now)
        self.imported = [held for held in forecasts if held.write.command == "import"]
        self.last_imported = [held for held in self.imported if held.event == event.number][-1:] or self.imported[-1:]
        self.by_time: dict[str, list[Forecast]] = {}
        for held in forecasts:
            self.by_time.setdefault(held.published, []).append(held)
            if held.live:
                self.by_time.setdefault(times.format_instant(held.write.recorded), []).append(held)

    def has(self, values: str, devig: str, published: str, *, alone: bool, outranked: bool) -> bool:
        """Whether a row repeats one of them.

        A row with a time of its own is a step in a series of updates, and may return to an earlier value.
        One that is `outranked`, by a later file or by the name that its event now has, repeats any earlier import.
        """
        if published and self._among(self.by_time.get(published, ()), values, devig):
            return True
        if self.shut:
            timed = published and not self.live
            return self._among(self.by_time.get("", ()) if timed else self.forecasts, values, devig)
        if published and not alone:
            return False
        if not alone:
            return self._among(self.by_time.get("", ()), values, devig)
        return self._among(self.imported if outranked else self.last_imported, values, devig)

    def replaced_by(self, entry: Forecast) -> Forecast | None:
        """The forecast that was the last of its basis until this one."""
        last = next((held for held in reversed(self.forecasts) if held.live == entry.live), None)
        later = last and (not entry.published or entry.live or self.state.made(entry) >= self.state.made(last))
        return last if later else None

    def _among(self, forecasts: Sequence[Forecast], values: str, devig: str) -> bool:
        return any(
            held.devig == devig and probabilities.same(self.state.values(self.event, held), values)
            for held in forecasts
        )


def repeats(first: ForecastRow, other: ForecastRow) -> bool:
    """Whether two rows of one file give the same forecast."""
    if first[4] != other[4] or names.arrangement(other[2], first[2]) is None:
        return False
    return probabilities.same(first[3], probabilities.arranged(other[3], other[2], first[2]))
