"""The season report as one page, for a reader who is no statistician."""

from ledger.core import times
from ledger.proof.checkpoint import Checkpoint
from ledger.render import charts
from ledger.render.formats import html, numbers
from ledger.render.formats.blocks import (
    Block,
    Table,
    Text,
    left,
    truncation_note,
    wrapping,
)
from ledger.render.formats.html import ChartPanel, Section
from ledger.render.views import audit, calibration, common, losses, ranking, skill
from ledger.reports.frames import rows_by_entrant
from ledger.reports.page import Featured, SeasonPage
from ledger.reports.skill import SkillReport
from ledger.wording import counted

_TABLE_ROWS = 200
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
    "When chances can be taken at face value, the points lie near the dashed line. The bars are 95% intervals."
)
_BASES = {
    "live": "Live forecasts were recorded in this ledger before their cut-off.",
    "history": "History was imported after the fact.",
    "merged": "Live forecasts and imported history are merged here.",
}


def render(page: SeasonPage, *, title: str | None, notes: bool, open: bool, whole_page: bool) -> str:
    """The page's HTML. Private notes are on it only with `notes`, and unresolved events only with `open`."""
    report = page.report
    sections = [Section("verdict", "", common.nothing_scored(report.meta)[:1])]
    if report.entrants:
        seasons = [_season(featured) for featured in page.featured]
        groups = [_groups(report, featured) for featured in page.featured]
        reliabilities = [_reliability(featured) for featured in page.featured]
        sections = [
            _verdict(page),
            Section("season", "Skill through the season", [Text(_SEASON)], seasons),
            Section("groups", "Skill by group", [Text(_GROUPS)], groups),
            Section("reliability", "Do the chances mean what they say?", [Text(_RELIABILITY)], reliabilities),
        ]
        if report.meta.counts["forecasters"] > 1:
            leaderboard = ranking.leaderboard(page.leaderboard, report.meta.metric, _TABLE_ROWS)
            sections.append(Section("leaderboard", "Leaderboard", leaderboard))
        sections.append(Section("misses", "Worst misses", _misses(page, notes)))
    if open and page.open_forecasts:
        sections.append(Section("open", "Open forecasts", _open_forecasts(page)))
    sections.append(Section("audit", "After the fact", audit.summary(page.audit, name_unresolved=open)))
    return html.render(title or "Forecast report", [*sections, _what_was_counted(report)], whole_page=whole_page)


def chart(name: str, report: SkillReport, featured: Featured) -> charts.Chart:
    """An entrant's `season`, `groups` or `reliability` chart."""
    if name == "groups":
        return charts.groups(skill.group_rows(report, featured.scores), featured.scores.main["skill"])
    return charts.season(featured.season) if name == "season" else charts.reliability(featured.bins)


def _verdict(page: SeasonPage) -> Section:
    report, entrants = page.report, [featured.scores for featured in page.featured]
    details = [block for entrant in entrants for block in skill.entrant_details(report, entrant)]
    is_alone = len(report.entrants) == 1
    blocks: list[Block] = [Text(report.headline, "lead"), *(details if is_alone else [skill.deciding_scores(entrants)])]
    if len(entrants) < len(report.entrants):
        blocks.append(Text(f"These are the first {len(entrants)} on the leaderboard, which is further down.", "note"))
    blocks += [Text(_SKILL, "note"), *common.notes(report.meta)]
    return Section("verdict", "", blocks, folded=() if is_alone else details)


def _captioned(drawing: charts.Chart, title: str, caption: str, *tables: Block) -> ChartPanel:
    return ChartPanel(title, f"{title}. {caption}", drawing.svg(), [Text(caption)], tables)


def _season(featured: Featured) -> ChartPanel:
    entrant = featured.scores
    caption = f"{numbers.percent(entrant.main['skill'])} after {counted(entrant.main['n'], 'event')}."
    return _captioned(charts.season(featured.season), f"{entrant.label}: {skill.measure_title(entrant)}", caption)


def _groups(report: SkillReport, featured: Featured) -> ChartPanel:
    entrant = featured.scores
    groups = skill.group_rows(report, entrant)
    title = f"{entrant.label}: {skill.measure_title(entrant)}, {skill.grouping_title(report)}"
    tables = skill.group_table(groups.head(_TABLE_ROWS)), *truncation_note(_TABLE_ROWS, len(groups))
    return _captioned(chart("groups", report, featured), title, skill.spread_sentence(report, entrant), *tables)


def _reliability(featured: Featured) -> ChartPanel:
    label, (bins,) = featured.scores.label, rows_by_entrant(featured.bins).values()
    caption = calibration.verdict_text(label, featured.test)
    return _captioned(charts.reliability(featured.bins), f"{label}: reliability", caption, calibration.bin_table(bins))


def _misses(page: SeasonPage, notes: bool) -> list[Block]:
    if page.misses.empty:
        return [Text("No forecast did worse than equal chances would have.")]
    lead = f"The forecasts that cost most by {page.report.meta.metric.title}, with the chance given to what happened."
    return [Text(lead), losses.loss_table(page.misses, page.report.meta, notes=notes)]


def _open_forecasts(page: SeasonPage) -> list[Block]:
    lines = [
        (line.event, times.show(line.closes), line.forecaster or "", numbers.chances(line.forecast or {}))
        for line in page.open_forecasts
    ]
    columns = wrapping("event") + left("closes") + wrapping("forecaster", "forecast")
    return [Table(columns, lines), *truncation_note(len(lines), page.open_count)]


def _what_was_counted(report: SkillReport) -> Section:
    dataset, bases = report.selection.dataset, {entrant.basis for entrant in report.entrants}
    paragraphs = [
        *(note.text for note in common.counts_note(report.meta)),
        *(meaning for basis, meaning in _BASES.items() if basis in bases),
        common.conventions(report.meta),
        f"Made {dataset.calendar.show(dataset.now)} from this checkpoint of the record:",
    ]
    checkpoint = Text(str(Checkpoint.of(dataset.header, dataset.head)).strip(), "command")
    return Section("account", "What was counted, and how", [*map(Text, paragraphs), checkpoint])
