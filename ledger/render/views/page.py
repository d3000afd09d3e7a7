"""The season report as one page, for a reader who is no statistician."""

from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ledger.core import names, times
from ledger.errors import InvalidInput
from ledger.parsing.values import one_of
from ledger.proof.checkpoint import Checkpoint
from ledger.render import charts
from ledger.render.formats import html, numbers
from ledger.render.formats.blocks import Block, Table, Text, left, truncation_note, wrapping
from ledger.render.formats.html import Chart, Section
from ledger.render.views import account, analysis, audit
from ledger.render.views.entrant import Entrant, entrants, headline_scores
from ledger.reports import calibration, listing, losses, ranking, season
from ledger.reports.audit import summary
from ledger.reports.headlines import by_entrant
from ledger.reports.report import Findings
from ledger.scoring.metrics import METRICS
from ledger.wording import counted

CHARTS = ("season", "groups", "reliability")
FEATURED = 4
_TABLE_ROWS, _MISSES, _OPEN = 200, 10, 20

_SKILL = (
    "Skill is the share of a baseline's error that the forecasts removed: 0% is no better than the baseline, and 100% "
    "is perfect. Equal chances treats every outcome alike. Past frequency knows only how often each had happened "
    "before. Gain is the same difference in the score's own units. "
    "Intervals and ± show how far luck could move each (95%)."
)
_SEASON = (
    "The line is skill on all events so far. The band is the range that luck leaves open, wide enough to be checked "
    "every week. Once it is clear of zero, the difference is more than luck."
)
_GROUPS = (
    "Each dot is a group's skill, with its 95% interval if it has enough events. The dashed line is overall skill."
)
_RELIABILITY = (
    "When chances can be taken at face value, the points lie near the dotted line. The bars are 95% intervals."
)
_BASES = {
    "live": "Live forecasts were recorded in this ledger before their cut-off.",
    "history": "History was imported after the fact.",
    "merged": "Live forecasts and imported history are merged here.",
}


class Page:
    """The charts and tables of one report."""

    def __init__(self, found: Findings) -> None:
        self.found, self.references = found, found.references
        self.selection = found.references.selection
        self.everyone = entrants(found)
        self.metric = found.about.settings["metric"]
        self._numbers = {(each.forecaster, each.basis): number for number, each in enumerate(self.selection.entrants)}

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return ranking.leaderboard(self.selection, self.metric)

    @cached_property
    def featured(self) -> list[Entrant]:
        """Those who get charts: everyone, or the top of the leaderboard."""
        if len(self.everyone) <= FEATURED:
            return self.everyone
        places = {key: place for place, key in enumerate(by_entrant(self.leaderboard))}
        return sorted(self.everyone, key=lambda each: places.get((each.forecaster, each.basis), len(places)))[:FEATURED]

    def figure(self, name: str, forecaster: str | None = None, basis: str | None = None) -> Figure:
        """One of CHARTS, for a forecaster or else the first that is featured."""
        one_of("the chart", name, CHARTS)
        among = (
            [each for each in self.everyone if names.normalize(each.forecaster) == names.normalize(forecaster)]
            if forecaster
            else self.featured
        )
        entrant = next((each for each in among if basis in (None, each.basis)), None)
        if entrant is None:
            raise InvalidInput(
                "The report scored nothing that this chart could show.", "Check the forecaster and basis."
            )
        if name == "reliability":
            return charts.reliability(self._calibration(entrant)[0])
        return self._season(entrant) if name == "season" else charts.groups(entrant.groups(), entrant.main["skill"])

    def html(self, *, title: str | None, notes: bool, open: bool, whole_page: bool) -> str:
        """The page. Private notes and open questions stay off it unless asked for."""
        if self.everyone:
            scored = [
                self._verdict(),
                self._seasons(),
                self._groups(),
                self._reliability(),
                *self._ranking(),
                self._misses(notes),
            ]
        else:
            scored = [Section("verdict", "", account.nothing_scored(self.found.about)[:1])]
        edits = Section("audit", "After the fact", audit.summary(summary(self.selection), name_unresolved=open))
        sections = [*scored, *(self._open() if open else ()), edits, self._account()]
        return html.render(title or "Forecast report", sections, whole_page=whole_page)

    def _verdict(self) -> Section:
        blocks: list[Block] = [Text(self.found.headline, "lead")]
        in_full = [
            block for each in self.featured for block in (Text(each.title(), "heading"), each.scores(), *each.remarks())
        ]
        if len(self.everyone) == 1:
            blocks += in_full
        else:
            blocks.append(headline_scores(self.featured))
        if len(self.everyone) > FEATURED:
            blocks.append(Text(f"These are the first {FEATURED} on the leaderboard, which is further down.", "note"))
        blocks += [Text(_SKILL, "note"), *account.notes(self.found.about)]
        return Section("verdict", "", blocks, folded=in_full if len(self.everyone) > 1 else ())

    def _chart(self, name: str, entrant: Entrant, figure: Figure, title: str, said: str, *tables: Block) -> Chart:
        number = self._numbers[entrant.forecaster, entrant.basis]
        return Chart(title, f"{title}. {said}", charts.svg(figure, f"{name}{number}"), [Text(said)], tables)

    def _season(self, entrant: Entrant) -> Figure:
        number = self._numbers[entrant.forecaster, entrant.basis]
        return charts.season(
            season.cumulative(self.references, number, entrant.main["metric"], entrant.main["against"])
        )

    def _seasons(self) -> Section:
        drawn = []
        for each in self.featured:
            said = f"{numbers.percent(each.main['skill'])} after {counted(each.main['n'], 'event')}."
            drawn.append(self._chart("season", each, self._season(each), f"{each.label}: {each.measure}", said))
        return Section("season", "Skill through the season", [Text(_SEASON)], drawn)

    def _groups(self) -> Section:
        drawn = []
        for each in self.featured:
            groups, title = each.groups(), f"{each.label}: {each.measure}, {each.grouped_by()}"
            tables = each.group_grid(_TABLE_ROWS), *truncation_note(min(len(groups), _TABLE_ROWS), len(groups), "")
            drawn.append(
                self._chart("groups", each, charts.groups(groups, each.main["skill"]), title, each.spread(), *tables)
            )
        return Section("groups", "Skill by group", [Text(_GROUPS)], drawn)

    def _calibration(self, entrant: Entrant) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows = self.selection.rows
        mine = rows[rows.entrant == self._numbers[entrant.forecaster, entrant.basis]]
        bins, _, tests = calibration.tables(self.selection, mine, decompose=False)
        return bins, tests

    def _reliability(self) -> Section:
        drawn = []
        for each in self.featured:
            bins, tests = self._calibration(each)
            key = each.forecaster, each.basis
            said, table = (
                analysis.confidence(each.label, by_entrant(tests)[key][0]),
                analysis.bin_grid(by_entrant(bins)[key]),
            )
            drawn.append(
                self._chart("reliability", each, charts.reliability(bins), f"{each.label}: reliability", said, table)
            )
        return Section("reliability", "Do the chances mean what they say?", [Text(_RELIABILITY)], drawn)

    def _ranking(self) -> list[Section]:
        if len({each.forecaster for each in self.everyone}) < 2:
            return []
        return [Section("leaderboard", "Leaderboard", analysis.leaderboard(self.leaderboard, self.metric, _TABLE_ROWS))]

    def _misses(self, notes: bool) -> Section:
        worst = losses.misses(self.references, self.metric, _MISSES)
        worst = worst[worst[self.metric] > worst[f"uniform_{self.metric}"]]
        if worst.empty:
            return Section("misses", "Worst misses", [Text("No forecast did worse than equal chances would have.")])
        grid = analysis.loss_grid(worst, self.found.about, self.metric, notes=notes)
        said = f"The forecasts that cost most by {METRICS[self.metric].title}, with the chance given to what happened."
        return Section("misses", "Worst misses", [Text(said), grid])

    def _open(self) -> list[Section]:
        lines, total = listing.open_forecasts(self.selection, _OPEN)
        rows = [
            (line.event, times.show(line.closes), line.forecaster or "", numbers.chances(line.forecast or {}))
            for line in lines
        ]
        grid = Table(wrapping("event") + left("closes") + wrapping("forecaster", "forecast"), rows)
        return [Section("open", "Open forecasts", [grid, *truncation_note(len(rows), total, "")])] if rows else []

    def _account(self) -> Section:
        snapshot, about = self.selection.snapshot, self.found.about
        bases = [said for basis, said in _BASES.items() if np.any(self.found.scores["basis"] == basis)]
        made = f"Made {snapshot.calendar.show(snapshot.now)} from this checkpoint of the record:"
        said = [
            *(block.text for block in account.tallies(about) if isinstance(block, Text)),
            *bases,
            account.conventions(about),
            made,
        ]
        checkpoint = Text(str(Checkpoint.of(snapshot.header, snapshot.head)).strip(), "command")
        return Section("account", "What was counted, and how", [*map(Text, said), checkpoint])
