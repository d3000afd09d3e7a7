"""The Python API: one method for each command, each of which builds a request and calls an operation.

Operations that need numpy or pandas are imported when they are called, so that recording a forecast stays quick.
"""

import os
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Self, TypeVar, cast

from ledger import outputs, server
from ledger.analysis.options import Names, ReportOptions
from ledger.core.access import Actor, local_user
from ledger.errors import InvalidInput, option
from ledger.feedback import Feedback
from ledger.operations import amending, members, prove, record, retracting, similar
from ledger.operations.members import Invited, Member, Revoked
from ledger.operations.open_store import open_store
from ledger.operations.prove import Posted
from ledger.operations.receipts import (
    Added,
    Asked,
    Copied,
    Created,
    Imported,
    Noted,
    Retracted,
    SimilarEvent,
    Stamped,
    Updated,
)
from ledger.parsing.addresses import DEFAULT_PORT, Address
from ledger.parsing.arguments import converted, documents_options
from ledger.parsing.times import When
from ledger.parsing.values import Pairs
from ledger.proof.checkpoint import Checkpoint
from ledger.store import location
from ledger.store.store import Store

if TYPE_CHECKING:
    import pandas as pd

    from ledger.importing.sources import Source
    from ledger.proof.bundle import Bundle
    from ledger.proof.verify import Verification
    from ledger.remote.client import Client
    from ledger.reports.check import Check
    from ledger.reports.digest import Digest
    from ledger.reports.events import EventRecord
    from ledger.reports.listing import Status
    from ledger.results import Accuracy, Audit, Calibration, Report

P = ParamSpec("P")
T = TypeVar("T")

FilePath = str | os.PathLike[str]

Values = Mapping[str, float | str]
"""A probability or a price for each outcome, in the outcomes' order."""


class Ledger:
    """A forecast ledger. Nothing is created until the first write, and one instance can serve several threads.

    Parameters
    ----------
    db : path or str, optional
        A file, a PostgreSQL URL, a bundle or a server's address. By default LEDGER_DB, else the nearest `ledger.db`,
        else the one in the user's data folder.
    forecaster : str, optional
        The author of its writes, and the default for `as_`. By default LEDGER_FORECASTER, else the login name.
        On a server it is the token's owner.
    token : str, optional
        For a server, an invitation link or its last part. By default LEDGER_TOKEN.
    plain_http : bool, default False
        Send the token to an http address beyond this machine, where others on the network can read it.
    trust : path, optional
        A file of the root certificates under which timestamp tokens must be signed.
    feedback : Feedback, optional
        Receives messages and progress. By default messages go to the `ledger` logger.

    Examples
    --------
    >>> with Ledger("forecasts.db", forecaster="me") as ledger:
    ...     ledger.add("Offer by Friday?", 0.35, closes="fri 17:00").handle
    '@1'
    """

    @converted
    def __init__(
        self,
        db: FilePath | None = None,
        *,
        forecaster: str | None = None,
        token: str | None = None,
        plain_http: bool = False,
        trust: FilePath | None = None,
        feedback: Feedback | None = None,
    ) -> None:
        self._forecaster = forecaster
        self._trust = trust
        self._feedback = feedback or Feedback()
        self._client: Client | None = None
        if address := location.served(db):
            from ledger.remote import client

            self._client = client.Client(
                address, token, self._feedback, forecaster=forecaster, trust=trust, plain_http=plain_http
            )
        self._named = address or location.named(db)
        self._location = self._named or location.nearest()

    def __repr__(self) -> str:
        return f"Ledger({str(self._location)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of any connection to a server. The ledger can still be used afterwards.

        Examples
        --------
        >>> ledger.close()
        """
        if store := self.__dict__.pop("_store", None):
            store.close()
        if self._client:
            self._client.close()

    @property
    def location(self) -> Path | str:
        """The ledger's path, or its URL without the password."""
        return self._location if isinstance(self._location, Path) else str(self._location)

    @cached_property
    def _store(self) -> Store:
        assert not isinstance(self._location, Address)
        return open_store(self._location, self._feedback, self._trust)

    @property
    def _actor(self) -> Actor:
        return local_user(self._forecaster)

    def _run(self, operation: Callable[Concatenate[Store, Actor, P], T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Run an operation on the database, or have the server's client do it."""
        if self._client:
            return self._client.run(operation, *arguments)
        return operation(self._store, self._actor, *arguments, **keywords)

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
        return self._run(record.init, record.InitRequest(tz, metric))

    def add(
        self,
        event: str,
        probability: float | str | Values | None = None,
        *,
        odds: Values | None = None,
        odds_format: str | None = None,
        devig: str = "power",
        quantiles: "Mapping[Any, float | str] | pd.Series | None" = None,
        range: float | str | None = None,
        unit: str | None = None,
        as_: str | None = None,
        closes: When | None = None,
        due: When | None = None,
        opens: When | None = None,
        published: When | None = None,
        ordered: bool = False,
        rolling: bool = False,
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
            The event's name, its title if that is unique, or a handle such as "@12".
        probability : float, str or mapping, optional
            The chance of yes (0.7, "70%" or "1/200"), a chance for each outcome, or a range for a number: "8..15", or
            "8..11..15" with its median.
        odds : mapping, optional
            Odds for each outcome, in place of `probability`.
        odds_format : {"decimal", "american", "fractional"}, optional
            How to read bare numbers. By default they are decimal, but "+150" and -200 are American.
        devig : {"power", "proportional", "shin"}, default "power"
            How odds lose their margin.
        quantiles : mapping or Series, optional
            A number's value at each of up to 1,000 levels, such as `{0.1: 8, 0.9: 15}`, in place of `probability`.
        range : float or str, optional
            The chance that a range holds the outcome. By default, "80%".
        as_ : str, optional
            The forecaster. By default, the ledger's `forecaster`.
        closes : str, date or datetime, optional
            No forecast is taken after this. A relative time, such as "+3d", never moves a close that is set.
        published : str, date or datetime, optional
            When the forecast first appeared elsewhere. It changes no cut-off.
        due, opens, ordered, rolling, title, series, cluster, tag, unit : optional
            Details of the event, as for `Ledger.event`.
        note : str, optional
            A private note.

        Returns
        -------
        Added
            The forecast as entered, the one that it replaces, and the details that it set. If it created the event,
            `similar` has the open events that the name may be a slip for.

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
            odds_format=odds_format,
            devig=devig,
            quantiles=quantiles,
            range=range,
            unit=unit,
            as_=as_,
            closes=closes,
            due=due,
            opens=opens,
            rolling=rolling,
            published=published,
            ordered=ordered,
            title=title,
            series=series,
            cluster=cluster,
            tag=tag,
            note=note,
        )
        return self._run(record.add, request)

    def ask(
        self,
        event: str,
        *,
        outcomes: Names = None,
        closes: When | None = None,
        due: When | None = None,
        opens: When | None = None,
        ordered: bool = False,
        rolling: bool = False,
        title: str | None = None,
        series: str | None = None,
        cluster: str | None = None,
        tag: Pairs = None,
        unit: str | None = None,
    ) -> Asked:
        """Create an event with no forecast. Asking again only sets the details that differ.

        Parameters
        ----------
        event : str
            The event's name.
        outcomes : list of str, "A,B,C" or "number", optional
            What it can resolve as. By default, yes or no.
        closes, due, opens, ordered, rolling, title, series, cluster, tag, unit : optional
            Details of the event, as for `Ledger.event`.

        Returns
        -------
        Asked
            The event's handle, outcomes and times.

        Raises
        ------
        InvalidInput
            If the event exists with other outcomes.
        TooLate
            If the event would take no forecasts.

        Examples
        --------
        >>> ledger.ask("Cup", outcomes="ash,bay", closes="+1d").outcomes
        ('ash', 'bay')
        """
        request = record.AskRequest(
            event=event,
            outcomes=outcomes,
            closes=closes,
            due=due,
            opens=opens,
            ordered=ordered,
            rolling=rolling,
            title=title,
            series=series,
            cluster=cluster,
            tag=tag,
            unit=unit,
        )
        return self._run(record.ask, request)

    def resolve(
        self,
        event: str,
        outcome: str | bool | float,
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
        outcome : str, bool or number
            One of its labels, or a numeric event's number. For a yes/no event, True, False, 1 and 0 also serve.
            Ordered buckets such as "10-15" can be resolved by the number that was measured.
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
        request = amending.ResolveRequest(event, outcome, at=at, note=note, correct=correct, reason=reason)
        return self._run(amending.resolve, request)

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
        return self._run(amending.void, amending.ReasonedRequest(event, reason))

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
        return self._run(amending.unresolve, amending.ReasonedRequest(event, reason))

    def event(
        self,
        event: str,
        *,
        closes: When | None = None,
        due: When | None = None,
        opens: When | None = None,
        rolling: bool | None = None,
        title: str | None = None,
        series: str | None = None,
        cluster: str | None = None,
        tag: Pairs = None,
        ordered: bool = False,
        unit: str | None = None,
        rename: str | None = None,
        same_as: str | None = None,
        reason: str | None = None,
    ) -> Updated:
        """Change an event's details, or join it to another. An empty value removes any detail but the close.

        Parameters
        ----------
        event : str
            The event's name or handle.
        closes : str, date or datetime, optional
            A new close. It can move later only while the event is open.
        due : str, date or datetime, optional
            When to be asked for the outcome. It locks nothing and changes no score.
        opens : str, date or datetime, optional
            When the event opened to forecasts, from which updates are weighed by time.
        rolling : bool, optional
            Whether every update is scored, by default, for as long as it stood. None leaves that as it is.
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
        unit : str, optional
            What a number counts, such as "books". It is a label, and converts nothing.
        rename : str, optional
            A new name. The old one stays as an alias, and no score changes.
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
        request = amending.EventRequest(
            event=event,
            closes=closes,
            due=due,
            opens=opens,
            rolling=rolling,
            title=title,
            series=series,
            cluster=cluster,
            tag=tag,
            ordered=ordered,
            unit=unit,
            rename=rename,
            same_as=same_as,
            reason=reason,
        )
        return self._run(amending.event, request)

    def note(self, event: str, text: str) -> Noted:
        """Keep a private note on an event, whether it is open or not.

        Parameters
        ----------
        event : str
            The event's name or handle.
        text : str
            The note.

        Returns
        -------
        Noted
            The write, and the event's name and handle.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.note("rain", "The glass is falling")
        >>> ledger.show("rain").history[-1].note
        'The glass is falling'
        """
        return self._run(record.note, record.NoteRequest(event, text))

    def undo(self, *, reason: str | None = None) -> Retracted:
        """Retract the last write that stands of which this ledger's `forecaster` is the author.

        Parameters
        ----------
        reason : str, optional
            Why. It goes on the public record. By default, "undone".

        Returns
        -------
        Retracted
            The write that was the `target`, and what was `taken_back`.

        Raises
        ------
        InvalidInput
            If there is no such write.
        TooLate
            If it holds a live forecast whose cut-off has passed.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.add("rain", 0.07)
        >>> ledger.undo().taken_back[0].forecast.values
        {'yes': 0.07}
        """
        return self._run(retracting.undo, retracting.UndoRequest(reason))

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
        return self._run(retracting.retract, retracting.RetractRequest(write, reason))

    def import_(self, *sources: "Source", **options: Any) -> Imported:
        """Import forecasts and outcomes as one all-or-nothing write. Importing the same again changes nothing.

        Parameters
        ----------
        *sources : path, open file or DataFrame
            CSV, xlsx, Parquet, JSON or JSON Lines. Columns that are named as fields, such as `event`, `forecaster`,
            `probability`, `p_LABEL`, `q_LEVEL`, `outcome`, `closes` or `tag_KEY`, need no `map`.
        history : bool, default False
            The forecasts were made earlier. They are reported apart from live ones.
        layout : str or path, optional
            "football-data", "spi", "fatebook", "metaculus", "hubverse", or a TOML file of options. Those given here
            override it.
        map : mapping or list of "FIELD=COLUMN", optional
            Where each field is. `NAME:FIELD` gives it to one forecaster. A list of columns is joined, and text in
            single quotes, such as `"'yes'"`, is a constant.
        alias : mapping or list of "FROM=TO", optional
            Translations of outcomes, such as `{"H": "home", "0.5": "void"}`.
        rename : mapping or list of "FROM=TO", optional
            New spellings of the cells that make events' names, such as `{"Man City": "Manchester City"}`.
        missing : str, number or a list of them, optional
            Cells that mean no forecast, outcome or time, such as -99 or "pending".
        as_ : str, optional
            The forecaster of rows that name none. By default, the ledger's `forecaster`.
        closes : str, date or datetime, optional
            The close of events whose rows give none. A relative time never moves a close that is set.
        series : str, optional
            The series of events whose rows give none.
        tag : mapping or list of "KEY=VALUE", optional
            Tags for every event.
        outcomes : list of str, or "A,B,C", optional
            The outcomes of new events, in order, or "number" for numeric events.
        ordered : bool, default False
            The outcomes have an order, so RPS applies.
        only : mapping or list of "COLUMN=VALUE", optional
            Take only the rows that have these values.
        existing_only : bool, default False
            Take only the events that the ledger has, and count the rest.
        wide_questions : bool, default False
            The table has a row for each forecaster and a column for each event, as a survey form saves it.
        tz : str or ZoneInfo, optional
            The zone of the file's times. By default, the ledger's.
        percent : bool, default False
            Bare numbers are out of 100.
        encoding : str, optional
            The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
        sheet : str, optional
            The sheet of a workbook.
        day_first : bool, default False
            Read 03/04/2027 as 3 April.
        month_first : bool, default False
            Read 03/04/2027 as March 4.
        odds_format : {"decimal", "american", "fractional"}, optional
            How to read bare numbers. By default they are decimal, but "+150" and -200 are American.
        devig : {"power", "proportional", "shin"}, optional
            How odds lose their margin. By default, "power".
        correct : bool, default False
            Take outcomes that differ from those on record, as corrections. It needs a `reason`.
        reason : str, optional
            Why they are corrected. It goes on the record.
        skip_invalid : bool, default False
            Take the good rows, and count the others.
        dry_run : bool, default False
            Report how the rows are understood, and write nothing.

        Returns
        -------
        Imported
            What was added, changed, left alone and skipped.

        Raises
        ------
        InvalidInput
            If a source or a row cannot be taken. Nothing is written.
        TooLate
            If the only fault is that forecasts missed their cut-off.

        Examples
        --------
        >>> backtest = pd.DataFrame({"event": ["a", "b"], "chance": [0.8, 0.3], "outcome": [1, 0]})
        >>> summary = ledger.import_(backtest, history=True, map={"probability": "chance"})
        >>> summary.added, summary.resolved
        (2, 2)
        """
        from ledger.operations.import_files import ImportOptions, import_files

        return self._run(import_files, ImportOptions(sources, **options))

    # Scoring

    @documents_options(ReportOptions)
    def report(
        self, *, by: Names = None, each: Names = None, against: Names = None, metric: str | None = None, **options: Any
    ) -> "Report":
        """Measure skill against baselines or forecasters, with intervals, verdicts, groups and their spread.

        Parameters
        ----------
        by : str or list of str, optional
            Group by these keys, crossed: a tag, tags such as `home+away`, `series`, `cluster`, `team`, `season`,
            `year`, `month`, `week`, `day`, `lead`, `favourite`, `favourite:NAME` or `published:week`.
        each : str or list of str, optional
            Keys that each get a breakdown of their own.
        against : str or list of str, optional
            `uniform`, `frequency`, `hindsight`, `crowd` or forecasters. By default the first two.
        metric : str, optional
            The score that the headline uses. By default the ledger's.

        Returns
        -------
        Report

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.resolve("rain", "yes")
        >>> ledger.report(against="uniform").scores[["metric", "skill"]].round(2).to_dict("records")
        [{'metric': 'brier', 'skill': 0.64}, {'metric': 'log_loss', 'skill': 0.49}]
        """
        from ledger.operations import report

        result = self._run(
            report.report, report.SkillRequest(by=by, each=each, against=against, metric=metric, **options)
        )
        from ledger.results import Report

        return Report(**vars(result))

    @converted
    @documents_options(ReportOptions)
    def compare(
        self, a: str, b: str, *, by: Names = None, each: Names = None, metric: str | None = None, **options: Any
    ) -> "Report":
        """Measure one forecaster against another, on the events that they share.

        Parameters
        ----------
        a, b : str
            The forecaster, and the reference.
        by, each, metric
            As in `report`.

        Returns
        -------
        Report

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.add("rain", 0.4, as_="radio"), ledger.resolve("rain", "yes")
        >>> ledger.compare("me", "radio").headline
        'It is too soon to tell whether me beats radio...'
        """
        from ledger.operations import report

        request = report.SkillRequest(by=by, each=each, metric=metric, **options)
        result = self._run(report.compare, request, a, b)
        from ledger.results import Report

        return Report(**vars(result))

    @documents_options(ReportOptions)
    def check(
        self,
        *,
        min_skill: float | str = 0,
        min_events: int | None = None,
        min_coverage: float | str = 0,
        require: str | None = None,
        by: Names = None,
        against: Names = None,
        metric: str | None = None,
        **options: Any,
    ) -> "Check":
        """Hold skill to a minimum. A failure is a result, and raises nothing.

        Parameters
        ----------
        min_skill : float or str
            The least that passes, as 0.05 or "5%", even if all that was set aside were misses.
        min_events : int, optional
            The fewest scored events that pass. By default 20 against a forecaster.
        min_coverage : float or str
            The least share of the reference's events that must be scored.
        require : {"ahead", "better"}, optional
            The least verdict that passes.
        by : str or list of str, optional
            Keys, as in `report`. Every group must pass too.
        against, metric
            As in `report`.

        Returns
        -------
        Check
            With `ok`, the `failures` in words, and the `scores` and `groups` that were judged.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.resolve("rain", "yes")
        >>> ledger.check(against="uniform", min_skill="50%").ok
        True
        """
        from ledger.operations import report

        gate: dict[str, Any] = {
            "min_skill": min_skill,
            "min_events": min_events,
            "min_coverage": min_coverage,
            "require": require,
        }
        return self._run(report.check, report.CheckRequest(by=by, against=against, metric=metric, **gate, **options))

    @documents_options(ReportOptions)
    def audit(self, *, against: Names = None, metric: str | None = None, **options: Any) -> "Audit":
        """List what was set aside, entered or changed after the fact: by whom, why, and with what effect on skill.

        Parameters
        ----------
        against, metric
            As in `report`.

        Returns
        -------
        Audit

        Examples
        --------
        >>> _ = ledger.add("match", 0.7), ledger.void("match", reason="abandoned")
        >>> ledger.audit().audit[["event", "kind", "author", "reason"]].to_dict("records")
        [{'event': 'match', 'kind': 'void', 'author': 'me', 'reason': 'abandoned'}]
        """
        from ledger.operations import report
        from ledger.results import Audit

        return Audit(**vars(self._run(report.audit, report.AuditRequest(against=against, metric=metric, **options))))

    @documents_options(ReportOptions)
    def rank(
        self, *, metric: str | None = None, min_events: int | None = None, missing: str | None = None, **options: Any
    ) -> "pd.DataFrame":
        """Rank forecasters fairly, even where they answered different events.

        Parameters
        ----------
        metric : str, optional
            The score to rank by. By default the ledger's.
        min_events : int, optional
            The fewest events that earn a rank.
        missing : {"uniform"}, optional
            Score an event that a forecaster did not answer as equal chances.

        Returns
        -------
        DataFrame
            Best first, with `settings`, `counts` and `notes` in its `attrs`.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.add("rain", 0.4, as_="radio"), ledger.resolve("rain", "yes")
        >>> ledger.rank()["forecaster"].tolist()
        ['me', 'radio']
        """
        from ledger.operations import report

        request = report.RankRequest(metric=metric, min_events=min_events, missing=missing, **options)
        return self._run(report.rank, request)

    @documents_options(ReportOptions)
    def misses(self, *, metric: str | None = None, limit: int | None = 10, **options: Any) -> "pd.DataFrame":
        """List the forecasts that cost most, with their notes.

        Parameters
        ----------
        metric : str, optional
            The score to sort by. By default the ledger's.
        limit : int or None
            How many; None or 0 for all.

        Returns
        -------
        DataFrame
            The costliest first, with `settings`, `counts` and `notes` in its `attrs`.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.9, note="trusted the app"), ledger.resolve("rain", "no")
        >>> ledger.misses()["note"].tolist()
        ['trusted the app']
        """
        from ledger.operations import report

        return self._run(report.misses, report.MissesRequest(metric=metric, limit=limit, **options))

    @documents_options(ReportOptions)
    def losses(self, **options: Any) -> "pd.DataFrame":
        """List every scored forecast, with its losses and the baselines'.

        Returns
        -------
        DataFrame
            With `settings`, `counts` and `notes` in its `attrs`.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.resolve("rain", "yes")
        >>> ledger.losses()["brier"].round(2).tolist()
        [0.09]
        """
        from ledger.operations import report

        return self._run(report.losses, ReportOptions(**options))

    @documents_options(ReportOptions)
    def forecasts(self, **options: Any) -> "pd.DataFrame":
        """List every forecast that stands, open ones too, with its times, tags and a `p_LABEL` for each outcome.

        Returns
        -------
        DataFrame
            In the order of entry. Odds have lost their margin, and `counted` marks the forecasts that are scored.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.forecasts()[["event", "p_yes", "counted"]].values.tolist()
        [['rain', 0.7, False]]
        """
        from ledger.operations import report

        return self._run(report.forecasts, ReportOptions(**options))

    @documents_options(ReportOptions)
    def calibration(self, *, by: Names = None, **options: Any) -> "Calibration":
        """Test whether the chances mean what they say.

        Parameters
        ----------
        by : str or list of str, optional
            Keys, as in `report`. Each group is tested too.

        Returns
        -------
        Calibration

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.resolve("rain", "yes")
        >>> ledger.calibration().tests["verdict"].tolist()
        ['too few to tell']
        """
        from ledger.operations import report

        result = self._run(report.calibration, report.GroupedRequest(by=by, **options))
        from ledger.results import Calibration

        return Calibration(**vars(result))

    @documents_options(ReportOptions)
    def accuracy(
        self, *, threshold: float | str = 0.5, positive: str | None = None, by: Names = None, **options: Any
    ) -> "Accuracy":
        """Take the forecasts as calls, and give accuracy, precision, recall, F1, ROC AUC and average precision.

        Parameters
        ----------
        threshold : float or str
            Call yes, true or 1 at this chance or more. Other events call their likeliest outcome.
        positive : str, optional
            The outcome to detect, in place of yes. Of three or more, it is ranked against the rest.
        by : str or list of str, optional
            Keys, as in `report`. Each group gets the same figures.

        Returns
        -------
        Accuracy

        Examples
        --------
        >>> _ = ledger.add("churn", 0.4), ledger.resolve("churn", "yes")
        >>> ledger.accuracy(threshold=0.3).summary["accuracy"].tolist()
        [1.0]
        """
        from ledger.operations import report

        request = report.AccuracyRequest(threshold=threshold, positive=positive, by=by, **options)
        result = self._run(report.accuracy, request)
        from ledger.results import Accuracy

        return Accuracy(**vars(result))

    # Proof and upkeep

    def checkpoint(self, output: FilePath | None = None) -> Checkpoint:
        """Return the three lines that pin the record so far, to post in public before the events.

        Parameters
        ----------
        output : path, optional
            A file to write them to as well.

        Returns
        -------
        Checkpoint
            The ledger's `id`, its `size` in entries and their Merkle `root`. `str()` gives the three lines.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.checkpoint("posted.txt").size
        3
        """
        return self._run(prove.checkpoint, prove.CheckpointRequest(output))

    def stamp(self, *, authority: str | None = None, trust: FilePath | None = None, timeout: float = 20) -> Stamped:
        """Have an RFC 3161 authority timestamp the record so far. Only a hash leaves this machine.

        Parameters
        ----------
        authority : str, optional
            The authority's URL. By default, the last one used.
        trust : path, optional
            A PEM file of the roots under which the token must be signed. By default, the ledger's `trust`.
        timeout : float, default 20
            How many seconds to wait for the answer.

        Returns
        -------
        Stamped
            The `checkpoint`, the `time` by which it existed, the `authority`, and whether the token is `new`.

        Raises
        ------
        LedgerError
            If the authority cannot be reached, or its token fails a check. Nothing is saved then.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.stamp(authority="https://tsa.example.org/tsr").new  # doctest: +SKIP
        True
        """
        return self._run(prove.stamp, prove.StampRequest(authority, trust, timeout))

    def verify(
        self, bundle: FilePath | None = None, *, checkpoint: Posted = None, trust: FilePath | None = None
    ) -> "Verification":
        """Check every hash, rule and token of this ledger, or of a bundle.

        Parameters
        ----------
        bundle : path, optional
            A bundle's folder or ZIP, to check instead of this ledger.
        checkpoint : Checkpoint, path or a list of them, optional
            Checkpoints that were kept elsewhere. Without one, a history that was rewritten whole also passes.
        trust : path, optional
            A PEM file of the roots under which tokens must be signed. By default, the ledger's `trust`.

        Returns
        -------
        Verification
            Whether it is `ok`, and otherwise the `findings`. Damage is a finding, not an error.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> posted = ledger.checkpoint()
        >>> _ = ledger.resolve("rain", "yes")
        >>> result = ledger.verify(checkpoint=posted)
        >>> result.ok, result.entries, result.checkpoints
        (True, 4, 1)
        """
        return self._run(prove.verify, prove.VerifyRequest(bundle, checkpoint, trust))

    def bundle(
        self, output: FilePath, *, event: str | None = None, notes: bool = False, checkpoint: Posted = None
    ) -> "Bundle":
        """Write the record, or one event's part of it, as files that a stranger can verify.

        Parameters
        ----------
        output : path
            A new folder, or a name that ends in `.zip`.
        event : str, optional
            Prove this event alone, and reveal nothing of the others.
        notes : bool, default False
            Include private notes.
        checkpoint : Checkpoint, path or a list of them, optional
            With `event`, posted checkpoints to prove it against as well.

        Returns
        -------
        Bundle
            Its `path` and `checkpoint`, and how many `entries`, `tokens` and `notes` it holds.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7, note="a hunch")
        >>> written = ledger.bundle("season.zip")
        >>> written.entries, written.notes, ledger.verify("season.zip").ok
        (3, 0, True)
        """
        return self._run(prove.bundle, prove.BundleRequest(output, event, notes, checkpoint))

    @converted
    def serve(
        self,
        *,
        port: int = DEFAULT_PORT,
        host: str = "127.0.0.1",
        url: str | None = None,
        public: bool = False,
        plain_http: bool = False,
        stamp_every: str | timedelta | None = None,
        no_browser: bool = False,
    ) -> None:
        """Serve the ledger to browsers and programs until interrupted. It needs the server extra.

        Reports are made in further processes, so a script must call this under `if __name__ == "__main__":`.

        Parameters
        ----------
        port : int
            0 means any that is free.
        host : str
            The interface to listen on. Any but this machine's own needs `plain_http`.
        url : str, optional
            The address at which members reach it, behind a TLS proxy.
        public : bool
            Let anyone read the standings and the closed events.
        plain_http : bool
            Allow HTTP beyond this machine, where others can read members' secrets.
        stamp_every : str or timedelta, optional
            How often to timestamp the record, at the last authority used.
        no_browser : bool
            Print the link, but do not open it.

        Examples
        --------
        >>> ledger.serve(port=8000, no_browser=True)  # doctest: +SKIP
        """
        if isinstance(self._location, Address):
            hint = f"On the host's machine, give {option('db')} a file or a database."
            raise InvalidInput(f"{self._location} is served already.", hint)
        server.require_extra()
        from ledger.server.run import run
        from ledger.server.settings import Settings

        settings = Settings(host, port, url, public, plain_http, cast(str | None, stamp_every))
        run(self._location, self._actor, settings, open_browser=not no_browser)

    def invite(self, name: str, *, role: str | None = None, url: str | None = None) -> Invited:
        """Make the secret with which someone signs in to the served ledger. It replaces any that they had.

        Parameters
        ----------
        name : str
            The name under which they forecast.
        role : {"member", "organiser"}, optional
            By default the one that they have, else member.
        url : str, optional
            The server's address, for the link. By default that of the last invitation, else this machine's.

        Returns
        -------
        Invited
            The `link` and the `token`. Only a hash is kept, so they cannot be shown again.

        Examples
        --------
        >>> ledger.invite("ann", url="https://league.example.org").link
        'https://league.example.org/join/...'
        """
        return self._run(members.invite, members.InviteRequest(name, role, url))

    def revoke(self, name: str) -> Revoked:
        """End someone's secret and their sessions at once. Their forecasts stay.

        Parameters
        ----------
        name : str

        Returns
        -------
        Revoked

        Examples
        --------
        >>> _ = ledger.invite("ann")
        >>> ledger.revoke("ann")
        Revoked(name='ann', new=True)
        """
        return self._run(members.revoke, members.RevokeRequest(name))

    def members(self) -> tuple[Member, ...]:
        """List those who can sign in to the served ledger.

        Returns
        -------
        tuple of Member
            Each has a `name` and a `role`, and says when and by whom they were invited.

        Examples
        --------
        >>> _ = ledger.invite("ann", role="organiser")
        >>> [(member.name, member.role) for member in ledger.members()]
        [('ann', 'organiser')]
        """
        return self._run(members.members)

    def copy(self, target: FilePath) -> Copied:
        """Copy the ledger exactly, even while others write to it.

        Parameters
        ----------
        target : path or str
            A new file, or the URL of an empty PostgreSQL database.

        Returns
        -------
        Copied
            The copy's `location` and `checkpoint`.

        Raises
        ------
        InvalidInput
            If there is a ledger at the target already.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.copy("backup.db").checkpoint == Ledger("backup.db").checkpoint()
        True
        """
        return self._run(prove.copy, prove.CopyRequest(target))

    def export(self, output: FilePath | IO[str] | None = None, *, format: str | None = None) -> str | None:
        """Write the record, with its private notes, as CSV that imports again, or whole as JSON.

        Parameters
        ----------
        output : path or open text file, optional
            Where to write it.
        format : {"csv", "json"}, optional
            By default JSON if the path ends in `.json`, and otherwise CSV.

        Returns
        -------
        str or None
            The text, if there is no `output`.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.export("forecasts.csv")
        >>> pd.read_csv("forecasts.csv")[["event", "forecaster", "probability"]].values.tolist()
        [['rain', 'me', 0.7]]
        """
        return self._run(prove.export, prove.ExportRequest(output, format))

    # Looking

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

        return self._run(inspect.show, inspect.ShowRequest(event))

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

        return self._run(inspect.logged_writes, inspect.LogRequest(limit)).table()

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

        return self._run(inspect.status)

    @converted
    def calendar(self, output: FilePath | None = None) -> str:
        """Give the closes and due dates of unresolved events as an iCalendar (.ics) file.

        Parameters
        ----------
        output : path, optional
            A file to write it to as well.

        Returns
        -------
        str
            The file's text. Importing a later one updates its entries.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7, due="+2d")
        >>> ledger.calendar("forecasts.ics").splitlines()[0]
        'BEGIN:VCALENDAR'
        """
        from ledger.operations import remind

        text = self._run(remind.calendar)
        if output is not None:
            with outputs.text_file(output, self.location) as file:
                file.write(text)
        return text

    def digest(self, since: When = "7d") -> "Digest":
        """Sum up what is due, what closes soon, and what was resolved lately and how it scored.

        Parameters
        ----------
        since : str, timedelta, date or datetime, default "7d"
            How far back to look for resolutions.

        Returns
        -------
        Digest

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.resolve("rain", "yes")
        >>> len(ledger.digest().resolved)
        1
        """
        from ledger.operations import remind

        return self._run(remind.digest, remind.DigestRequest(since=since))

    def similar(self, event: str) -> tuple[SimilarEvent, ...]:
        """Give the open events that a new name may be a slip for, without writing anything.

        Parameters
        ----------
        event : str
            The name that `add` or `ask` would be given.

        Returns
        -------
        tuple of SimilarEvent
            Up to three, each with its `name` and `handle`. It is empty if the name means an event already.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.similar("rian")
        (SimilarEvent(name='rain', handle='@1'),)
        """
        return self._run(similar.similar, similar.SimilarRequest(event))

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

        return self._run(inspect.complete, inspect.CompleteRequest(what, start, event))

    def list(
        self,
        *,
        open: bool = False,
        due: bool = False,
        resolved: bool = False,
        search: str | None = None,
        where: Pairs = None,
        limit: int | None = None,
    ) -> "pd.DataFrame":
        """List events: the unresolved by their close, then the rest, latest first.

        Parameters
        ----------
        open, due, resolved : bool
            Only those with no outcome; only those of them that are past their due date or, with none, shut; or only
            those resolved or void.
        search : str, optional
            Only those whose name or title holds this text, in any case.
        where : mapping or list of "KEY=VALUE", optional
            Only those with these tags, series or clusters.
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

        request = inspect.ListRequest(open=open, due=due, resolved=resolved, limit=limit, search=search, where=where)
        return self._run(inspect.listed_events, request).table()
