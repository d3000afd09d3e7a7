"""The methods that score."""

from typing import TYPE_CHECKING, Any

from ledger.analysis.options import Names, ReportOptions
from ledger.api.base import Base
from ledger.parsing.arguments import converted, documents_options

if TYPE_CHECKING:
    import pandas as pd

    from ledger.reports.check import Check
    from ledger.results import Accuracy, Audit, Calibration, Report


class Reporting(Base):
    @documents_options(ReportOptions)
    def report(self, *, by: Names = None, against: Names = None, metric: str | None = None, **options: Any) -> "Report":
        """Measure skill against baselines or forecasters, with intervals, verdicts, groups and their spread.

        Parameters
        ----------
        by : str or list of str, optional
            Group by these tags, or by `series`, `cluster`, `year`, `month` or `week`.
        against : str or list of str, optional
            `uniform`, `frequency`, `hindsight` or forecasters. By default the first two.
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

        result = report.report(
            self._store, self._actor, report.SkillRequest(by=by, against=against, metric=metric, **options)
        )
        from ledger.results import Report

        return Report(**vars(result))

    @converted
    @documents_options(ReportOptions)
    def compare(self, a: str, b: str, *, by: Names = None, metric: str | None = None, **options: Any) -> "Report":
        """Measure one forecaster against another, on the events that they share.

        Parameters
        ----------
        a, b : str
            The forecaster, and the reference.
        by, metric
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

        result = report.compare(self._store, self._actor, report.SkillRequest(by=by, metric=metric, **options), a, b)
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
        against, metric
            As in `report`.

        Returns
        -------
        Check
            With `ok`, the `failures` in words, and the `scores` that were judged.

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
        return report.check(
            self._store, self._actor, report.CheckRequest(against=against, metric=metric, **gate, **options)
        )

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

        return Audit(
            **vars(
                report.audit(self._store, self._actor, report.AuditRequest(against=against, metric=metric, **options))
            )
        )

    @documents_options(ReportOptions)
    def rank(self, *, metric: str | None = None, **options: Any) -> "pd.DataFrame":
        """Rank forecasters fairly, even where they answered different events.

        Parameters
        ----------
        metric : str, optional
            The score to rank by. By default the ledger's.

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

        return report.rank(self._store, self._actor, report.RankRequest(metric=metric, **options))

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

        return report.misses(self._store, self._actor, report.MissesRequest(metric=metric, limit=limit, **options))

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

        return report.losses(self._store, self._actor, ReportOptions(**options))

    @documents_options(ReportOptions)
    def calibration(self, **options: Any) -> "Calibration":
        """Test whether the chances mean what they say.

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

        result = report.calibration(self._store, self._actor, ReportOptions(**options))
        from ledger.results import Calibration

        return Calibration(**vars(result))

    @documents_options(ReportOptions)
    def accuracy(self, *, threshold: float | str = 0.5, **options: Any) -> "Accuracy":
        """Take the forecasts as calls, and give accuracy, precision, recall and F1.

        Parameters
        ----------
        threshold : float or str
            Call yes, true or 1 at this chance or more. Other events call their likeliest outcome.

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

        result = report.accuracy(self._store, self._actor, report.AccuracyRequest(threshold=threshold, **options))
        from ledger.results import Accuracy

        return Accuracy(**vars(result))
