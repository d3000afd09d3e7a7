"""The methods that record."""

from collections.abc import Mapping
from pathlib import Path

from ledger.api.base import Base
from ledger.operations import record
from ledger.operations.receipts import Added, Created, Retracted, Updated
from ledger.parsing.times import When
from ledger.parsing.values import Pairs
from ledger.store import location

Values = Mapping[str, float | str]
"""A probability or a price for each outcome, in the outcomes' order."""


class Recording(Base):
    def init(self, *, tz: str | None = None, metric: str | None = None) -> Created:
        """Create the ledger; if none was named, as `ledger.db` in this folder. Any first write also creates one.

        Parameters
        ----------
        tz : str or ZoneInfo, optional
            The zone of times that name none. By default, this machine's.
        metric : str, optional
            The score that headlines use. By default, "brier".

        Returns
        -------
        Created
            The ledger's location and settings, and whether it is new.

        Raises
        ------
        InvalidInput
            If the ledger exists with another zone or metric.

        Examples
        --------
        >>> ledger.init(tz="Europe/London", metric="log_loss").zone
        'Europe/London'
        """
        if self._named is None:
            self.close()
            self._location = self._named = Path.cwd() / location.FILE_NAME
        return record.init(self._store, self._actor, record.InitRequest(tz, metric))

    def add(
        self,
        event: str,
        probability: float | str | Values | None = None,
        *,
        odds: Values | None = None,
        devig: str = "power",
        as_: str | None = None,
        closes: When | None = None,
        published: When | None = None,
        ordered: bool = False,
        title: str | None = None,
        series: str | None = None,
        cluster: str | None = None,
        tag: Pairs = None,
        note: str | None = None,
    ) -> Added:
        """Record a live forecast, creating its event if need be. Repeating your last forecast writes nothing.

        Parameters
        ----------
        event : str
            The event's name, or a handle such as "@12".
        probability : float, str or mapping, optional
            The chance of yes (0.7, "70%" or "1/200"), or a chance for each outcome.
        odds : mapping, optional
            Decimal odds for each outcome, in place of `probability`.
        devig : {"power", "proportional", "shin"}, default "power"
            How odds lose their margin.
        as_ : str, optional
            The forecaster. By default, the ledger's `forecaster`.
        closes : str, date or datetime, optional
            No forecast is taken after this. A relative time, such as "+3d", never moves a close that is set.
        published : str, date or datetime, optional
            When the forecast first appeared elsewhere. It changes no cut-off.
        ordered, title, series, cluster, tag : optional
            Details of the event, as for `Ledger.event`.
        note : str, optional
            A private note.

        Returns
        -------
        Added
            The forecast as entered, the one that it replaces, and the details that it set.

        Raises
        ------
        TooLate
            If the event has closed, or has ever been resolved or voided.
        InvalidInput
            If the values are no forecast for the event's outcomes.

        Examples
        --------
        >>> ledger.add("Offer by Friday?", "35%", closes="fri 17:00").forecast.values
        {'yes': 0.35}
        >>> ledger.add("ars-che", {"home": 0.48, "draw": 0.27, "away": 0.25}, as_="elo").handle
        '@2'
        """
        request = record.AddRequest(
            event=event,
            probability=probability,
            odds=odds,
            devig=devig,
            as_=as_,
            closes=closes,
            published=published,
            ordered=ordered,
            title=title,
            series=series,
            cluster=cluster,
            tag=tag,
            note=note,
        )
        return record.add(self._store, self._actor, request)

    def resolve(
        self,
        event: str,
        outcome: str | bool | int,
        *,
        at: When | None = None,
        note: str | None = None,
        correct: bool = False,
        reason: str | None = None,
    ) -> Updated:
        """Record an event's outcome, which shuts it to forecasts for good.

        Parameters
        ----------
        event : str
            The event's name or handle.
        outcome : str, bool or int
            One of its labels. For a yes/no event, True, False, 1 and 0 also serve.
        at : str, date or datetime, optional
            When the outcome became known; by default, now. Forecasts made after that become late.
        note : str, optional
            A private note.
        correct : bool, default False
            Replace the resolution that stands.
        reason : str, optional
            Why it is corrected. It goes on the public record.

        Returns
        -------
        Updated
            The event with its scores, and the forecasts that became late.

        Raises
        ------
        InvalidInput
            If the outcome is not one of the event's, or differs from the one that stands without `correct`.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.8)
        >>> ledger.resolve("rain", True).event.outcome
        'yes'
        """
        request = record.ResolveRequest(event, outcome, at=at, note=note, correct=correct, reason=reason)
        return record.resolve(self._store, self._actor, request)

    def void(self, event: str, *, reason: str) -> Updated:
        """Leave an event out of every score.

        Parameters
        ----------
        event : str
            The event's name or handle.
        reason : str
            Why. It goes on the public record.

        Returns
        -------
        Updated
            The event as it now stands.

        Examples
        --------
        >>> _ = ledger.add("ars-che", 0.5)
        >>> ledger.void("ars-che", reason="abandoned at half time").event.state
        'void'
        """
        return record.void(self._store, self._actor, record.ReasonedRequest(event, reason))

    def unresolve(self, event: str, *, reason: str) -> Updated:
        """Withdraw a resolution. The event stays shut to new forecasts.

        Parameters
        ----------
        event : str
            The event's name or handle.
        reason : str
            Why. It goes on the public record.

        Returns
        -------
        Updated
            The event as it now stands.

        Examples
        --------
        >>> _ = ledger.add("ars-che", 0.5), ledger.resolve("ars-che", "yes")
        >>> ledger.unresolve("ars-che", reason="under appeal").event.state
        'due'
        """
        return record.unresolve(self._store, self._actor, record.ReasonedRequest(event, reason))

    def event(
        self,
        event: str,
        *,
        closes: When | None = None,
        title: str | None = None,
        series: str | None = None,
        cluster: str | None = None,
        tag: Pairs = None,
        ordered: bool = False,
        same_as: str | None = None,
        reason: str | None = None,
    ) -> Updated:
        """Change an event's details, or join it to another. An empty title, series, cluster or tag value removes it.

        Parameters
        ----------
        event : str
            The event's name or handle.
        closes : str, date or datetime, optional
            A new close. It can move later only while the event is open.
        title : str, optional
            A longer name.
        series : str, optional
            The pool whose past outcomes make the baseline.
        cluster : str, optional
            A name shared by events that stand or fall together.
        tag : mapping or list of "KEY=VALUE", optional
            Tags to filter and group by. A bare word means `word=yes`.
        ordered : bool, default False
            The outcomes have an order, so RPS applies.
        same_as : str, optional
            Another event, which takes this one's forecasts and keeps its name as an alias.
        reason : str, optional
            Why. It is needed to move a close into the past, and for a join that displaces a forecast.

        Returns
        -------
        Updated
            The event as it now stands, and the forecasts that became late.

        Raises
        ------
        TooLate
            If the new close would reopen the event.

        Examples
        --------
        >>> _ = ledger.add("ars-che", 0.5)
        >>> ledger.event("ars-che", closes="+2d", tag="derby").event.tags
        {'derby': 'yes'}
        """
        request = record.EventRequest(
            event=event,
            closes=closes,
            title=title,
            series=series,
            cluster=cluster,
            tag=tag,
            ordered=ordered,
            same_as=same_as,
            reason=reason,
        )
        return record.event(self._store, self._actor, request)

    def retract(self, write: int, *, reason: str) -> Retracted:
        """Take back a whole write.

        Parameters
        ----------
        write : int
            Its number, from its receipt or from `Ledger.log`.
        reason : str
            Why. It goes on the public record.

        Returns
        -------
        Retracted
            How many entries were taken back and names freed, and the events that stay shut.

        Raises
        ------
        TooLate
            If the write holds a live forecast whose cut-off has passed.

        Examples
        --------
        >>> typo = ledger.add("rian", 0.8)
        >>> ledger.retract(typo.write, reason="misspelt").freed
        1
        """
        return record.retract(self._store, self._actor, record.RetractRequest(write, reason))
