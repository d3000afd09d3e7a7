"""The methods that score. All take the same options, and go through the same selection."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import TYPE_CHECKING, Unpack

from ledger.api.base import Base
from ledger.api.looking import checked_limit
from ledger.core import names
from ledger.errors import InvalidInput
from ledger.operations.lookup import reading
from ledger.parsing import probabilities
from ledger.parsing.times import TimeReader
from ledger.parsing.values import as_text, one_of
from ledger.reports.choice import Choice, Names, Options, several
from ledger.scoring.metrics import METRICS
from ledger.wording import quoted

if TYPE_CHECKING:
    import pandas as pd

    from ledger.api.results import Accuracy, Audit, Calibration, Report
    from ledger.reports.about import About
    from ledger.reports.check import Check
    from ledger.reports.selection import Selection

_LARGE = 100_000


class Reporting(Base):
    def _select(self, options: Options, against: Sequence[str] = ()) -> "Selection":
        from ledger.reports.selection import Selection
        from ledger.reports.snapshot import Snapshot

        with reading(self._store, self._actor) as reader, ThreadPoolExecutor(1) as meanwhile:
            if reader.head.size > _LARGE:
                # pandas and scipy load while the database is at work.
                meanwhile.submit(import_module, "ledger.api.results")
            choice = Choice.of(options, TimeReader(reader.calendar.zone, reader.calendar.zone), reader.now)
            if choice.as_of and reader.calendar.earliest(choice.as_of) > reader.now:
                raise InvalidInput(
                    f"--as-of {reader.calendar.show(choice.as_of)} is in the future.", "Give a time that has passed."
                )
            snapshot = Snapshot(
                reader.at(min(reader.calendar.latest(choice.as_of), reader.now)) if choice.as_of else reader
            )
        return Selection(snapshot, choice, self._store, against)

    def report(
        self, *, by: Names = None, against: Names = None, metric: str | None = None, **options: Unpack[Options]
    ) -> "Report":
        """Scores, gain and skill against baselines or forecasters, with intervals, verdicts, groups and spread."""
        references = several(against) or names.BASELINES[:2]
        selection = self._select(options, references)

        from ledger.api.results import Report
        from ledger.reports import report

        return Report(**vars(report.build(selection, several(by), references, _metric(metric))))

    def compare(
        self, a: str, b: str, *, by: Names = None, metric: str | None = None, **options: Unpack[Options]
    ) -> "Report":
        """`a` against `b`, on the events that they share."""
        if names.normalize(a) == names.normalize(b) or options.get("as_"):
            raise InvalidInput(
                "A comparison is of two different forecasters.", "For more, use report --as A --as B --against C."
            )
        options["as_"] = a
        return self.report(by=by, against=b, metric=metric, **options)

    def check(
        self,
        *,
        min_skill: float | str = 0,
        min_events: int | None = None,
        min_coverage: float | str = 0,
        require: str | None = None,
        against: Names = None,
        metric: str | None = None,
        **options: Unpack[Options],
    ) -> "Check":
        """Whether skill reaches a minimum, such as 0.05 or "5%". It fails if nothing was scored.

        `min_events` is 20 by default against a forecaster. `min_coverage` is the least share of the reference's events
        that must be scored. `require` is "ahead" or "better", the least verdict that passes.
        """
        from ledger.reports import check

        minimum, _ = probabilities.number(as_text(min_skill)) or (math.nan, "")
        if not minimum <= 1:
            raise InvalidInput(f"{quoted(min_skill)} is not a skill, which is at most 1.", "Write it like 0.05 or 5%.")
        if min_events is not None and min_events < 0:
            raise InvalidInput(f"--min-events is {min_events}.", "Give a number of events, or 0 for no minimum.")
        coverage = float(probabilities.probability(as_text(min_coverage)))
        gate = check.Gate(minimum, min_events, coverage, one_of("--require", require, (None, *check.REQUIREMENTS)))
        return check.check(self.report(against=against, metric=metric, **options), gate)

    def audit(self, *, against: Names = None, metric: str | None = None, **options: Unpack[Options]) -> "Audit":
        """What was set aside, entered or changed after the fact, with the reasons and the effect on skill."""
        from ledger.api.results import Audit
        from ledger.reports import audit_table, headlines

        report = self.report(against=against, metric=metric, **options)
        settings = report.settings
        rows = headlines.by_entrant(report.scores.reset_index()).values()
        deciding = [
            row["index"] for own in rows for row in headlines.deciding(own, settings["metric"], settings["against"])
        ]
        table = audit_table.table(report.references.selection, settings["metric"])
        return Audit(report.about, report.headline, table, report.scores.loc[deciding].reset_index(drop=True))

    def rank(self, *, metric: str | None = None, **options: Unpack[Options]) -> "pd.DataFrame":
        """A leaderboard that is fair when forecasters answered different events."""
        from ledger.reports import losses, ranking

        selection = self._select(options)
        metric = losses.usable_metric(selection, _metric(metric))
        return _accounted(ranking.leaderboard(selection, metric), selection, metric)

    def misses(
        self, *, metric: str | None = None, limit: int | None = 10, **options: Unpack[Options]
    ) -> "pd.DataFrame":
        """The forecasts that cost most, with their notes."""
        from ledger.reports import losses
        from ledger.reports.references import References

        selection = self._select(options)
        metric = losses.usable_metric(selection, _metric(metric))
        return _accounted(losses.misses(References(selection), metric, checked_limit(limit)), selection, metric)

    def losses(self, **options: Unpack[Options]) -> "pd.DataFrame":
        """Every scored forecast, with its losses and the baselines'."""
        from ledger.reports import losses
        from ledger.reports.references import References

        selection = self._select(options)
        return _accounted(
            losses.table(References(selection), selection.rows), selection, losses.usable_metric(selection, None)
        )

    def calibration(self, **options: Unpack[Options]) -> "Calibration":
        """Whether the chances mean what they say."""
        selection = self._select(options)

        from ledger.api.results import Calibration
        from ledger.reports import calibration

        return Calibration(_about(selection), *calibration.tables(selection, selection.rows))

    def accuracy(self, *, threshold: float | str = 0.5, **options: Unpack[Options]) -> "Accuracy":
        """Forecasts as calls: yes at `threshold` or more, and otherwise the likeliest outcome."""
        from ledger.api.results import Accuracy
        from ledger.reports import accuracy

        cut = float(probabilities.probability(as_text(threshold)))
        selection = self._select(options)
        return Accuracy(_about(selection, threshold=cut), *accuracy.tables(selection, cut))


def _metric(metric: str | None) -> str | None:
    return str(one_of("--metric", metric, list(METRICS))) if metric else None


def _accounted(table: "pd.DataFrame", selection: "Selection", metric: str) -> "pd.DataFrame":
    """A report of one table carries its settings, counts and notes in `attrs`, as plain data that Parquet can hold."""
    from ledger.reports import losses

    about = _about(selection, metric=metric)
    about.notes.extend(losses.metric_notes(selection, metric))
    table.attrs.update(vars(about), total=table.attrs.get("total", len(table)))
    return table


def _about(selection: "Selection", **settings: object) -> "About":
    """The account of a report that gives no skill, with what the forecasts set aside could hide."""
    from ledger.reports import about, losses, worst_case

    account = about.about(selection, **settings)
    account.notes.extend(worst_case.notes(selection, losses.usable_metric(selection, None)))
    return account
