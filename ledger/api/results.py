"""Reports of several tables. Each prints itself, shows itself in a notebook, and renders in any format."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ledger import outputs
from ledger.parsing.arguments import converted
from ledger.render.formats.document import Document
from ledger.render.views import analysis, audit, skill
from ledger.reports.about import About
from ledger.reports.report import Findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ledger.api.base import FilePath
    from ledger.render.views.page import Page


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    about: About

    @property
    def settings(self) -> dict[str, Any]:
        """The options and conventions behind the figures."""
        return self.about.settings

    @property
    def counts(self) -> dict[str, int]:
        """What was scored, left out and flagged."""
        return self.about.counts

    @property
    def notes(self) -> list[str]:
        """What a reader should know."""
        return self.about.notes

    @abstractmethod
    def document(self) -> Document:
        """This result, ready for any format."""

    @converted
    def render(self, format: str = "table", *, table: str | None = None) -> str:
        """The text that the command prints, as `table`, `json`, `csv`, `markdown` or `html`."""
        return self.document().render(format, table=table)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from ledger.render.formats import html

        return html.render("", [html.Section("result", "", self.document().blocks())], whole_page=False)


@dataclass(frozen=True, repr=False, eq=False)
class Report(Findings, Result):
    """From `report` and `compare`: `scores`, `groups`, `spread`, `forecasters`, `sides` and `differences`."""

    def document(self) -> Document:
        return skill.report(self)

    @cached_property
    def _page(self) -> "Page":
        from ledger.render.views.page import Page

        return Page(self)

    def render(self, format: str = "table", *, table: str | None = None) -> str:
        """The text that the command prints, as `table`, `json`, `csv`, `markdown` or `html`."""
        return self.html() if format == "html" else super().render(format, table=table)

    @converted
    def html(
        self, output: "FilePath | None" = None, *, title: str | None = None, notes: bool = False, open: bool = False
    ) -> str:
        """One self-contained page, also written to `output` if that is given.

        Private notes are on it only with `notes`, and unresolved questions only with `open`.
        """
        text = self._page.html(title=title, notes=notes, open=open, whole_page=True)
        if output is not None:
            with outputs.text_file(output, public=not notes, page=True) as file:
                file.write(text)
        return text

    @converted
    def figure(self, name: str, forecaster: str | None = None, basis: str | None = None) -> "Figure":
        """The `season`, `groups` or `reliability` chart as a matplotlib figure."""
        return self._page.figure(name, forecaster, basis)

    def _repr_html_(self) -> str:
        return self._page.html(title=None, notes=False, open=False, whole_page=False)


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """From `calibration`."""

    bins: pd.DataFrame
    decomposition: pd.DataFrame
    tests: pd.DataFrame

    def document(self) -> Document:
        return analysis.calibration(self.about, self.bins, self.decomposition, self.tests)


@dataclass(frozen=True, repr=False, eq=False)
class Accuracy(Result):
    """From `accuracy`."""

    summary: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame

    def document(self) -> Document:
        return analysis.accuracy(self.about, self.summary, self.classes, self.confusion)


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """From `audit`: a row in `audit` for each event and kind, and in `scores` the rows behind the `headline`."""

    headline: str
    audit: pd.DataFrame
    scores: pd.DataFrame

    def document(self) -> Document:
        return audit.document(self.about, self.headline, self.audit, self.scores)

    def page(self, *, open: bool = False) -> Document:
        """The same for publishing: without the unresolved events, unless `open`."""
        shown = self.audit if open else self.audit[self.audit["resolved"]]
        return audit.document(self.about, self.headline, shown, self.scores, len(self.audit) - len(shown))

    def render(self, format: str = "table", *, table: str | None = None) -> str:
        """The text that the command prints, as `table`, `json`, `csv`, `markdown` or `html`."""
        return self.page().render(format) if format == "html" else super().render(format, table=table)
