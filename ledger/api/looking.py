"""The methods that look at the record without scoring it."""

from typing import TYPE_CHECKING, Literal

from ledger.api.base import Base

if TYPE_CHECKING:
    import pandas as pd

    from ledger.reports.events import EventRecord
    from ledger.reports.listing import Status


class Looking(Base):
    def show(self, event: str) -> "EventRecord":
        """Give one event, with its forecasts, scores and history.

        Parameters
        ----------
        event : str
            Its name, an alias, or a handle such as "@12".

        Returns
        -------
        EventRecord

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> record = ledger.show("rain")
        >>> record.state, record.forecasts[0].probabilities["yes"]
        ('open', 0.7)
        """
        from ledger.operations import inspect

        return inspect.show(self._store, self._actor, inspect.ShowRequest(event))

    def log(self, *, limit: int | None = None) -> "pd.DataFrame":
        """List the writes, newest first.

        Parameters
        ----------
        limit : int, optional
            How many. By default all.

        Returns
        -------
        DataFrame
            A row for each write, with its author. `attrs["total"]` is how many there are.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.log(limit=1)[["write", "command", "author"]].to_dict("records")
        [{'write': 2, 'command': 'add', 'author': 'me'}]
        """
        from ledger.operations import inspect

        return inspect.log(self._store, self._actor, inspect.LogRequest(limit))

    def status(self) -> "Status":
        """Say where the ledger is, what it holds, what is due and what closes within a week.

        Returns
        -------
        Status

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7, closes="+2d")
        >>> [line.event for line in ledger.status().closing_soon]
        ['rain']
        """
        from ledger.operations import inspect

        return inspect.status(self._store, self._actor)

    def complete(
        self, what: Literal["event", "forecaster", "outcome"], start: str = "", event: str = ""
    ) -> tuple[str, ...]:
        """Give the names that begin with some text, for completion.

        Parameters
        ----------
        what : {"event", "forecaster", "outcome"}
        start : str
            How the names begin.
        event : str
            For outcomes, whose they are.

        Returns
        -------
        tuple of str

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.complete("event", "r")
        ('rain',)
        """
        from ledger.operations import inspect

        return inspect.complete(self._store, self._actor, inspect.CompleteRequest(what, start, event))

    def list(
        self, *, open: bool = False, due: bool = False, resolved: bool = False, limit: int | None = None
    ) -> "pd.DataFrame":
        """List events: the unresolved by their close, then the rest, latest first.

        Parameters
        ----------
        open, due, resolved : bool
            Only those with no outcome; only those of them that are shut; or only those resolved or void.
        limit : int, optional
            How many. By default all.

        Returns
        -------
        DataFrame
            A row for each event. `attrs["total"]` is how many match.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.list(open=True)["event"].tolist()
        ['rain']
        """
        from ledger.operations import inspect

        return inspect.list_events(self._store, self._actor, inspect.ListRequest(open, due, resolved, limit))
