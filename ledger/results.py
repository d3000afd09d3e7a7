"""Reports of several tables as Python callers get them: plain data that also prints and renders itself."""

import os
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ledger import outputs
from ledger.core import names
from ledger.errors import InvalidInput
from ledger.parsing.arguments import converted
from ledger.parsing.values import one_of
from ledger.render.formats import terminal
from ledger.render.formats.blocks import Text
from ledger.render.formats.document import Document
from ledger.render.views import accuracy, audit, calibration, skill
from ledger.reports.accuracy import AccuracyReport
from ledger.reports.audit_table import AuditReport
from ledger.reports.calibration import CalibrationReport
from ledger.reports.meta import ReportMeta
from ledger.reports.skill import SkillReport
from ledger.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ledger.render.formats.html import PageBlock


class Printable(ABC):
    """A report that `print` shows as its command does, and that shows itself in a notebook. It can be pickled.

    Its `repr` is brief: the headline, if it has one, and its tables.
    """

    meta: ReportMeta

    @property
    def settings(self) -> dict[str, Any]:
        """The options and conventions behind the figures."""
        return self.meta.settings

    @property
    def counts(self) -> dict[str, int]:
        """How much was scored, left out and flagged."""
        return self.meta.counts

    @property
    def notes(self) -> list[str]:
        """What a reader should know."""
        return self.meta.notes

    @abstractmethod
    def document(self) -> Document:
        """This result, ready for any format."""

    @converted
    def render(self, format: str = "table", *, table: str | None = None) -> str:
        """Give the text that the command prints.

        Parameters
        ----------
        format : {"table", "json", "csv", "markdown", "html"}
        table : str, optional
            For CSV, which of the report's tables.

        Returns
        -------
        str

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.resolve("rain", "yes")
        >>> print(ledger.accuracy().render("csv"), end="")
        forecaster,basis,n,accuracy,...
        me,live,1,1.0,...
        """
        return self.html() if format == "html" else self.document().render(format, table=table)

    def html(self) -> str:
        """Give the report as one self-contained page, without private notes or unresolved events."""
        return self.document().render("html")

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        summary = getattr(self, "headline", f"{counted(self.counts['scored'], 'event')} scored.")
        tables = [
            f"{name} ({counted(len(table), 'row')})" for name, table in self.document().tables.items() if len(table)
        ]
        contents = f"Tables: {', '.join(tables)}. " if tables else ""
        lines = [Text(f"{type(self).__name__}: {summary}"), Text(f"{contents}print() shows it in full.")]
        return terminal.render(lines).rstrip()

    def _repr_html_(self) -> str:
        return self.document().page(whole_page=False)


class Report(SkillReport, Printable):
    """The result of `report` and `compare`.

    It has a `headline`, and the DataFrames `scores`, `groups`, `spread`, `forecasters`, `sides` and `differences`.
    Numeric forecasts also have `numbers` and `coverage`.
    """

    def document(self) -> Document:
        return skill.document(self)

    @converted
    def html(
        self,
        output: str | os.PathLike[str] | None = None,
        *,
        title: str | None = None,
        notes: bool = False,
        open: bool = False,
    ) -> str:
        """Give the report as one self-contained page.

        Parameters
        ----------
        output : path, optional
            A file to write it to as well.
        title : str, optional
        notes : bool
            Put private notes on it.
        open : bool
            List open forecasts, and name unresolved events.

        Returns
        -------
        str

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.resolve("rain", "yes")
        >>> ledger.report().html("season.html", title="My year")
        '<!doctype html>...'
        """
        text = self._page(title=title, notes=notes, open=open, whole_page=True)
        if output is not None:
            with outputs.text_file(output, public=not notes, page=True) as file:
                file.write(text)
        return text

    @converted
    def figure(self, name: str, forecaster: str | None = None, basis: str | None = None) -> "Figure":
        """Draw one forecaster's chart with matplotlib.

        Parameters
        ----------
        name : {"season", "groups", "reliability"}
        forecaster, basis : str, optional
            Whose chart. By default the best.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7), ledger.resolve("rain", "yes")
        >>> ledger.report().figure("reliability").savefig("reliability.png")
        """
        from ledger.render.views.page import chart
        from ledger.reports import page

        one_of("the chart", name, ("season", "groups", "reliability"))
        for entrant in self.entrants:
            is_named = not forecaster or names.normalize(forecaster) == names.normalize(entrant.forecaster)
            if is_named and basis in (None, entrant.basis):
                return chart(name, self, page.featured(self.selection, entrant)).figure()
        raise InvalidInput("The report scored nothing that this chart could show.", "Check the forecaster and basis.")

    def _page(self, **options: Any) -> str:
        from ledger.render.views import page
        from ledger.reports.page import season_page

        return page.render(season_page(self), **options)

    def _repr_html_(self) -> str:
        return self._page(title=None, notes=False, open=False, whole_page=False)


class Calibration(CalibrationReport, Printable):
    """The result of `calibration`, with the DataFrames `bins`, `decomposition`, `tests` and `coverage`."""

    def document(self) -> Document:
        return replace(calibration.document(self), title="Calibration: does 70% mean 70%?", charts=self._charts)

    def _charts(self) -> "list[PageBlock]":
        from ledger.render.views.page_charts import calibration_charts

        return calibration_charts(self.bins)


class Accuracy(AccuracyReport, Printable):
    """The result of `accuracy`, with the DataFrames `summary`, `classes` and `confusion`."""

    def document(self) -> Document:
        return replace(accuracy.document(self), title="Accuracy")


class Audit(AuditReport, Printable):
    """The result of `audit`, with a `headline` and the DataFrames `audit` and `scores`."""

    def document(self) -> Document:
        return replace(audit.document(self), title="Audit")

    def html(self, *, open: bool = False) -> str:
        """Give the audit as one self-contained page, which names unresolved events only if `open`."""
        return replace(audit.document(self, name_unresolved=open), title="Audit").page()
