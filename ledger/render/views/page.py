"""The season report as one page, for a reader who is no statistician."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ledger.core import times
from ledger.proof.checkpoint import Checkpoint
from ledger.render import charts
from ledger.render.charts import dots
from ledger.render.formats import html, numbers
from ledger.render.formats.blocks import Table, Text, left, right, truncation_note, wrapping
from ledger.render.formats.html import Folded, PageBlock, Section, Verbatim
from ledger.render.views import audit, calibration, chances, common, forecast_pages, page_charts, skill
from ledger.reports import headlines
from ledger.reports.calibration import in_words
from ledger.reports.frames import Row, rows_by_entrant
from ledger.reports.page import Featured, SeasonPage, event_titles, measure_of
from ledger.reports.skill import Breakdown, SkillReport
from ledger.scoring.metrics import METRICS
from ledger.scoring.verdicts import MIN_EVENTS
from ledger.wording import listed

_ENTRANTS_WITH_FORECASTS = 50
_SKILL = (
    "Skill is the share of a baseline's error that the forecasts removed: 0% is no better than the baseline, 100% is "
    "perfect, and below 0% is worse."
)
_INTERVAL = "The line through a dot is its 95% interval: how far luck could have moved it."
_VERDICTS = '"Better" and "worse" are more than luck. A verdict with "so far" may yet prove to be luck.'
_CUT_OFF = "An event's cut-off is the last moment at which a forecast of it could count."
_STATISTICS = (
    "Brier, log loss and RPS measure error: lower is better. Gain is the baseline's error less the forecaster's, and "
    "skill is gain as a share of the baseline's. ± and the intervals are 95%."
)
_ACCURACY = "Accuracy is how often the likeliest outcome happened."
_BASES = {
    "live": "Live forecasts were recorded in this ledger before their cut-off.",
    "history": "History was imported after the fact.",
    "merged": "Live forecasts and imported history are merged here.",
}


def render(page: SeasonPage, *, title: str | None, notes: bool, open: bool, whole_page: bool) -> str:
    """The page's HTML. Private notes are on it only with `notes`, and unresolved events only with `open`."""
    parts = sections(page, notes=notes, open=open)
    as_of = page.report.meta.settings["as_of"]
    return html.render(title or "Forecast report", parts, whole_page=whole_page, as_of=as_of)


def sections(page: SeasonPage, *, notes: bool, open: bool) -> list[Section]:
    """The page's sections, in order. Those with nothing to show have no blocks."""
    report = page.report
    scored = [Section("verdict", "", [*common.nothing_scored(report.meta)[:1], *common.notes(report.meta)])]
    if report.entrants:
        scored = _scored_sections(page, notes)
    return [
        *scored,
        Section("open", "Open forecasts", _open_forecasts(page) if open else []),
        Section("audit", "Changes after the fact", audit.summary(page.audit, name_unresolved=open)),
        Section("account", "What was counted", _what_was_counted(report)),
    ]


def chart(name: str, report: SkillReport, featured: Featured) -> charts.Chart:
    """One entrant's `season`, `groups` or `reliability` chart."""
    if name == "season":
        return charts.season({featured.scores.label: featured.season})
    if name == "reliability":
        return charts.reliability({str(key): bins for key, bins in featured.bins.groupby("outcome", sort=False)})
    (groups,) = page_charts.ranked_groups(report.breakdowns[0], [featured.scores])
    shown = page_charts.best_and_worst(groups)
    which = f" in the first and last {len(shown) // 2:,} of {len(groups):,} groups" if len(shown) < len(groups) else ""
    return charts.groups(shown, featured.scores.main["skill"], f"skill{which}")


def _scored_sections(page: SeasonPage, notes: bool) -> list[Section]:
    breakdowns = [
        Section(f"groups-{number}", f"By {page_charts.group_noun(breakdown)}", _groups(page, breakdown))
        for number, breakdown in enumerate(page.report.breakdowns, 1)
        if breakdown.how == "by" or not page.has_few_events
    ]
    verdict, standings = Section("verdict", "", _verdict(page)), Section("standings", "Standings", _standings(page))
    moves = Section("moves", "How forecasts moved", page_charts.movements(page.movements, page.moved_count))
    statistics = Section("statistics", "The statistics", _statistics(page))
    if page.has_few_events:
        events = Section("events", "Every event", _every_event(page, notes))
        return [verdict, standings, events, *breakdowns, moves, statistics]
    return [
        verdict,
        standings,
        Section("head-to-head", "Head to head", _head_to_head(page)),
        Section("season", "Skill over time", page_charts.season(page.featured)),
        *breakdowns,
        Section("reliability", "Does 70% mean 70%?", _reliability(page.featured)),
        Section("misses", "Worst misses", _misses(page, notes)),
        moves,
        statistics,
    ]


def _verdict(page: SeasonPage) -> list[PageBlock]:
    report = page.report
    # A forecaster's name can hold a full stop, so only the sentence known to open the headline is split from it.
    opening = headlines.gap(report.lead)
    if not opening or not report.headline.startswith(opening):
        opening = report.headline
    terms = f"{headlines.definitions([*report.entrants, *page.standings])} {_SKILL} {_error_term(page)}"
    return [
        Text(opening, "lead"),
        Text(report.headline.removeprefix(opening).strip()),
        Text(" ".join(skill.takeaways(report, report.entrants[0]))),
        Text(terms.strip(), "note"),
        *common.notes(report.meta),
    ]


def _error_term(page: SeasonPage) -> str:
    metric = METRICS[page.standings[0].main["metric"]]
    return f"Error is measured by {metric.title}, a score that grows as less chance was given to what happened."


def _standings(page: SeasonPage) -> list[PageBlock]:
    report, best = page.report, page.standings[0]
    if len(report.entrants) == 1:
        return []
    colors = {featured.scores.label: color for color, featured in enumerate(page.featured)}
    rows = []
    for place, entrant in enumerate(page.standings, 1):
        row = entrant.main
        if measure_of(row) != measure_of(best.main):
            row = row | dict.fromkeys(("skill", "skill_low", "skill_high"), float("nan")) | {"verdict": None}
        cells = (f"{place}. {entrant.label}", f"{row['n']:,}", numbers.percent(row["skill"]), _verdict_cell(row))
        estimate = dots.Estimate(
            row["skill"], row["skill_low"], row["skill_high"], colors.get(entrant.label), entrant.label
        )
        rows.append(dots.Row(cells, [estimate]))
    reference = headlines.everyday_name(best.main["against"])
    columns = wrapping("forecaster") + right("events", "skill") + wrapping("verdict")
    text = f"Best first, with each one's skill and verdict against {reference}. {_INTERVAL}"
    if any(entrant.main["n"] != report.meta.counts["scored"] for entrant in page.standings):
        text += " The order allows for how hard each forecaster's events were, so it need not follow skill."
    blocks = [Text(text), *dots.dot_plot(columns, rows), *truncation_note(len(rows), len(report.entrants))]
    blocks.append(Text(_VERDICTS, "note"))
    if len(page.featured) < len(report.entrants):
        names = listed(colors)
        blocks.append(Text(f"The charts and statistics below are of {names} only.", "note"))
    return blocks


def _verdict_cell(row: Row) -> str:
    return row["verdict"] if isinstance(row["verdict"], str) else numbers.BLANK


def _head_to_head(page: SeasonPage) -> list[PageBlock]:
    if not any(match.n for match in page.head_to_heads):
        return []
    best = page.head_to_heads[0].forecaster
    rows = [
        dots.Row(
            (match.against, f"{match.n:,}", numbers.percent(match.skill), _verdict_cell(match._asdict())),
            [dots.Estimate(match.skill, match.skill_low, match.skill_high, name=f"{best} against {match.against}")],
        )
        for match in page.head_to_heads
    ]
    text = (
        f"{best} against the next best, on only the events that both forecast. The lead is how much less error {best} "
        "made. Where a line crosses 0%, luck could explain it."
    )
    columns = wrapping("against") + right("shared events", "lead") + wrapping("verdict")
    return [Text(text), *dots.dot_plot(columns, rows)]


def _groups(page: SeasonPage, breakdown: Breakdown) -> list[PageBlock]:
    entrants = [featured.scores for featured in page.featured]
    if not (plot := page_charts.groups(breakdown, entrants)):
        return []
    whose = [f"{entrant.label}: " for entrant in entrants]
    extremes = [skill.groups_in_words(page.report, entrant, breakdown) for entrant in entrants]
    spreads = [skill.spread_sentence(page.report, entrant, breakdown) for entrant in entrants]
    if len(entrants) == 1:
        return [Text(extremes[0]), *plot, Text(spreads[0], "note")]
    each = [Text(name + f"{ends} {rest}".strip()) for name, ends, rest in zip(whose, extremes, spreads, strict=True)]
    return [Text(extremes[0] and whose[0] + extremes[0]), *plot, Folded("How much each forecaster varies", each)]


def _reliability(featured: Sequence[Featured]) -> list[PageBlock]:
    if all(entrant.test["n"] < MIN_EVENTS for entrant in featured):
        return []
    sentences: list[PageBlock] = []
    figures: list[PageBlock] = []
    for entrant in featured:
        label, (bins,) = entrant.scores.label, rows_by_entrant(entrant.bins).values()
        words = in_words(bins, entrant.test)
        sentences.append(Text(f"{label}: {words[0].lower()}{words[1:]}" if len(featured) > 1 else words))
        figures += [Text(label, "heading"), *_bin_tables(bins)]
    drawn = page_charts.reliability({entrant.scores.label: entrant.bins for entrant in featured})
    return [*sentences, *drawn, Folded("The figures", figures)]


def _bin_tables(bins: Sequence[Row]) -> list[PageBlock]:
    """A table for each outcome, so that none is left out."""
    by_outcome: dict[str, list[Row]] = {}
    for row in bins:
        by_outcome.setdefault(row["outcome"], []).append(row)
    return [calibration.bin_table(rows) for rows in by_outcome.values()]


def _misses(page: SeasonPage, notes: bool) -> list[PageBlock]:
    metric, forecasts = page.report.meta.metric, page.forecasts
    worse_than_guessing = forecasts[forecasts[metric.name] > forecasts[f"uniform_{metric.name}"]]
    text = f"The forecasts that cost most, by {metric.title}. Only those that did worse than guessing are misses."
    return [Text(text), *_by_forecaster(page, worse_than_guessing, notes)]


def _every_event(page: SeasonPage, notes: bool) -> list[PageBlock]:
    text = "There are too few events yet for charts of skill to mean much, so here is each one."
    return [Text(text), *_by_forecaster(page, page.forecasts.sort_values("cutoff", kind="stable"), notes)]


def _by_forecaster(page: SeasonPage, forecasts: pd.DataFrame, notes: bool) -> list[PageBlock]:
    """A table of each entrant's forecasts. Those of entrants who are not featured are folded away."""
    entrants = page.standings[:_ENTRANTS_WITH_FORECASTS]
    rows = rows_by_entrant(forecasts[forecasts["forecaster"].isin([entrant.forecaster for entrant in entrants])])
    metric = page.report.meta.metric
    featured, total = {entrant.scores.label for entrant in page.featured}, len(page.report.entrants)
    shown: list[PageBlock] = []
    folded: list[PageBlock] = []
    for entrant in entrants:
        own = rows.get((entrant.forecaster, entrant.basis))
        blocks = shown if entrant.label in featured else folded
        blocks += [Text(entrant.label, "heading")] if total > 1 else []
        blocks.append(forecast_pages.forecast_table(own, metric, notes=notes) if own else Text("None."))
    if folded:
        shown.append(Folded("The other forecasters", folded))
    if len(entrants) < total:
        shown.append(Text(f"These are the first {len(entrants)} of {total:,} forecasters.", "note"))
    return shown


def _statistics(page: SeasonPage) -> list[PageBlock]:
    report = page.report
    titles = event_titles(report.selection.dataset, set(report.differences["event"]))
    titled = replace(report, differences=report.differences.assign(event=report.differences["event"].map(titles)))
    featured = {entrant.scores.label for entrant in page.featured}
    blocks: list[PageBlock] = [Text(_STATISTICS if page.has_few_events else f"{_STATISTICS} {_ACCURACY}", "note")]
    best, *others = (skill.entrant_details(titled, entrant) for entrant in report.entrants if entrant.label in featured)
    folded = [Folded("The other forecasters", [block for details in others for block in details])] if others else []
    return [*blocks, *best, *folded]


def _open_forecasts(page: SeasonPage) -> list[PageBlock]:
    lines = [
        (
            line.title or line.event,
            times.show(line.closes),
            line.forecaster or "",
            chances.in_words(line.forecast or {}),
        )
        for line in page.open_forecasts
    ]
    columns = wrapping("event") + left("closes") + wrapping("forecaster", "forecast")
    return [Table(columns, lines), *truncation_note(len(lines), page.open_count)] if lines else []


def _what_was_counted(report: SkillReport) -> list[PageBlock]:
    dataset, bases = report.selection.dataset, {entrant.basis for entrant in report.entrants}
    when = "As of" if report.meta.settings["as_of"] else "Made"
    paragraphs = [
        " ".join([_CUT_OFF, *(meaning for basis, meaning in _BASES.items() if basis in bases)]),
        *(note.text for note in common.counts_note(report.meta)),
        common.conventions(report.meta),
        f"{when} {dataset.calendar.show(dataset.now - dataset.now % times.SECOND)}, from this checkpoint. It is a "
        "fingerprint of the record, against which any later change to it would show.",
    ]
    return [*map(Text, paragraphs), Verbatim(str(Checkpoint.of(dataset.header, dataset.head)).strip())]
