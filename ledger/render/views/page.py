"""The season report as one page, for a reader who is no statistician."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ledger.core import times
from ledger.proof.checkpoint import Checkpoint
from ledger.render import charts
from ledger.render.charts import dots
from ledger.render.formats import html, numbers
from ledger.render.formats.blocks import Linked, Table, Text, left, right, truncation_note, wrapping
from ledger.render.formats.html import Folded, PageBlock, Section, Verbatim
from ledger.render.views import audit, calibration, chances, common, forecast_pages, numbers_report, page_charts, skill
from ledger.reports import headlines
from ledger.reports.calibration import in_words
from ledger.reports.frames import Row, rows_by_entrant, rows_by_label
from ledger.reports.page import FEATURED, Featured, PagePart, SeasonPage, event_titles, measure_of
from ledger.reports.skill import Breakdown, SkillReport
from ledger.reports.subsets import EventNamed, Subset
from ledger.scoring.metrics import ALL_METRICS, Metric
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
_GAIN = (
    "Gain is the baseline's error less the forecaster's, and skill is gain as a share of the baseline's. ± and the "
    "intervals are 95%."
)
_STATISTICS = f"Brier, log loss and RPS measure error: lower is better. {_GAIN}"
_NUMERIC_STATISTICS = f"WIS measures error: lower is better. Scaled WIS is in units of a series' usual error. {_GAIN}"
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
    if page.parts:
        scored = _scored_sections(page.parts[0], notes, common.notes(report.meta))
    for part in page.parts[1:]:
        verdict, *rest = _scored_sections(part, notes, [])
        scored.append(Section("numbers", "Numbers", verdict.blocks))
        scored += [Section(f"numbers-{section.id}", f"{section.title} (numbers)", section.blocks) for section in rest]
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
    if name == "reliability" and report.is_numeric:
        rows = rows_by_entrant(report.coverage).get((featured.scores.forecaster, featured.scores.basis), [])
        return charts.coverage({featured.scores.label: rows})
    if name == "reliability":
        return charts.reliability({str(key): bins for key, bins in featured.bins.groupby("outcome", sort=False)})
    (groups,) = page_charts.ranked_groups(report.breakdowns[0], [featured.scores])
    shown = page_charts.best_and_worst(groups)
    which = f" in the first and last {len(shown) // 2:,} of {len(groups):,} groups" if len(shown) < len(groups) else ""
    return charts.groups(shown, featured.scores.main["skill"], f"skill{which}")


def _scored_sections(part: PagePart, notes: bool, remarks: Sequence[PageBlock]) -> list[Section]:
    breakdowns = [
        Section(f"groups-{number}", f"By {page_charts.group_noun(breakdown)}", _groups(part, breakdown))
        for number, breakdown in enumerate(part.report.breakdowns, 1)
        if part.featured and (breakdown.how == "by" or not part.has_few_events)
    ]
    verdict = Section("verdict", "", [*_verdict(part), *remarks])
    standings = Section("standings", "Standings", _standings(part))
    ranges = Section("ranges", "Ranges, and what happened", _ranges(part))
    moves = Section("moves", "How forecasts moved", page_charts.movements(part.movements, part.moved_count))
    statistics = Section("statistics", "The statistics", _statistics(part))
    if part.has_few_events:
        events = Section("events", "Every event", _every_event(part, notes))
        return [verdict, standings, ranges, events, *breakdowns, moves, statistics]
    if part.report.is_numeric:
        belief = Section("coverage", "Do 80% ranges hold 80% of the time?", _coverage(part))
    else:
        belief = Section("reliability", "Does 70% mean 70%?", _reliability(part.featured))
    return [
        verdict,
        standings,
        Section("head-to-head", "Head to head", _head_to_head(part)),
        ranges,
        Section("season", "Skill over time", page_charts.season(part.featured)),
        *breakdowns,
        belief,
        Section("misses", "Worst misses", _misses(part, notes)),
        moves,
        statistics,
    ]


def _verdict(part: PagePart) -> list[PageBlock]:
    report = part.report
    if not report.entrants:
        return [Text(report.headline, "lead")]
    # A forecaster's name can hold a full stop, so only the sentence known to open the headline is split from it.
    is_alone = len(report.entrants) == 1
    opening = headlines.verdict_sentence(report.entrants[0]) if is_alone else headlines.gap(report.lead)
    if not opening or not report.headline.startswith(opening):
        opening = report.headline
    terms = f"{headlines.definitions([*report.entrants, *part.standings])} {_SKILL} {_error_term(part)}"
    return [
        Text(opening, "lead"),
        Text(report.headline.removeprefix(opening).strip()),
        Text(" ".join(skill.takeaways(report, report.entrants[0]))),
        Text(terms.strip(), "note"),
    ]


def _error_term(part: PagePart) -> str:
    metric = ALL_METRICS[part.standings[0].main["metric"]]
    cause = "a range is wider, or misses by more" if metric.is_numeric else "less chance was given to what happened"
    return f"Error is measured by {metric.title}, a score that grows as {cause}."


def _standings(part: PagePart) -> list[PageBlock]:
    if len(part.standings) < 2:
        return []
    report, best = part.report, part.standings[0]
    colors = {featured.scores.label: color for color, featured in enumerate(part.featured)}
    rows = []
    for place, entrant in enumerate(part.standings, 1):
        row = entrant.main
        if measure_of(row) != measure_of(best.main):
            row = row | dict.fromkeys(("skill", "skill_low", "skill_high"), float("nan")) | {"verdict": None}
        name = Linked(f"{place}. {entrant.label}", Subset.behind(row))
        cells = (name, f"{row['n']:,}", numbers.percent(row["skill"]), _verdict_cell(row))
        estimate = dots.Estimate(
            row["skill"], row["skill_low"], row["skill_high"], colors.get(entrant.label), entrant.label
        )
        rows.append(dots.Row(cells, [estimate]))
    reference = headlines.everyday_name(best.main["against"], best.main["metric"])
    columns = wrapping("forecaster") + right("events", "skill") + wrapping("verdict")
    text = f"Best first, with each one's skill and verdict against {reference}. {_INTERVAL}"
    if any(entrant.main["n"] != report.meta.counts["scored"] for entrant in part.standings):
        text += " The order allows for how hard each forecaster's events were, so it need not follow skill."
    blocks = [Text(text), *dots.dot_plot(columns, rows), *truncation_note(len(rows), len(report.entrants))]
    blocks.append(Text(_VERDICTS, "note"))
    if len(part.featured) < len(report.entrants):
        names = listed(colors)
        blocks.append(Text(f"The charts and statistics below are of {names} only.", "note"))
    return blocks


def _verdict_cell(row: Row) -> str:
    return row["verdict"] if isinstance(row["verdict"], str) else numbers.BLANK


def _head_to_head(part: PagePart) -> list[PageBlock]:
    if not any(match.n for match in part.head_to_heads):
        return []
    best = part.head_to_heads[0].forecaster
    rows = [
        dots.Row(
            (match.against, f"{match.n:,}", numbers.percent(match.skill), _verdict_cell(match._asdict())),
            [dots.Estimate(match.skill, match.skill_low, match.skill_high, name=f"{best} against {match.against}")],
        )
        for match in part.head_to_heads
    ]
    text = (
        f"{best} against the next best, on only the events that both forecast. The lead is how much less error {best} "
        "made. Where a line crosses 0%, luck could explain it."
    )
    columns = wrapping("against") + right("shared events", "lead") + wrapping("verdict")
    return [Text(text), *dots.dot_plot(columns, rows)]


def _groups(part: PagePart, breakdown: Breakdown) -> list[PageBlock]:
    entrants = [featured.scores for featured in part.featured]
    if not (plot := page_charts.groups(breakdown, entrants)):
        return []
    whose = [f"{entrant.label}: " for entrant in entrants]
    extremes = [skill.groups_in_words(part.report, entrant, breakdown) for entrant in entrants]
    spreads = [skill.spread_sentence(part.report, entrant, breakdown) for entrant in entrants]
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


def _labels(part: PagePart) -> dict[tuple[str, str], str]:
    """Each entrant's label by forecaster and basis: those in the standings in order, then any with no reference."""
    labels = {(entrant.forecaster, entrant.basis): entrant.label for entrant in part.standings}
    if part.report.is_numeric:
        for label, (row, *_) in rows_by_label(part.report.numbers).items():
            labels.setdefault((row["forecaster"], row["basis"]), label)
    return labels


def _featured_labels(part: PagePart) -> list[str]:
    return [entrant.scores.label for entrant in part.featured] or list(_labels(part).values())[:FEATURED]


def _ranges(part: PagePart) -> list[PageBlock]:
    return page_charts.ranges(part.series, part.series_count, _featured_labels(part)[0])


def _coverage(part: PagePart) -> list[PageBlock]:
    coverage, entrant_of = part.report.coverage, {label: entrant for entrant, label in _labels(part).items()}
    rows = rows_by_entrant(coverage)
    curves = {label: rows.get(entrant_of[label], []) for label in _featured_labels(part)}
    if not any(curves.values()):
        return []
    sentences = [Text(headlines.coverage_sentence(curve, label)) for label, curve in curves.items()]
    _, *figures = numbers_report.coverage_blocks(coverage)
    return [*sentences, *page_charts.coverage(curves), Folded("The figures", figures)]


def _bin_tables(bins: Sequence[Row]) -> list[PageBlock]:
    """A table for each outcome, so that none is left out."""
    by_outcome: dict[str, list[Row]] = {}
    for row in bins:
        by_outcome.setdefault(row["outcome"], []).append(row)
    return [calibration.bin_table(rows).linked(Subset.of_bins(rows)) for rows in by_outcome.values()]


def _misses(part: PagePart, notes: bool) -> list[PageBlock]:
    metric, forecasts = part.cost, part.forecasts
    if metric.is_numeric:
        return [Text(f"The forecasts that cost most, by {metric.title}."), *_by_forecaster(part, forecasts, notes)]
    worse_than_guessing = forecasts[forecasts[metric.name] > forecasts[f"uniform_{metric.name}"]]
    text = f"The forecasts that cost most, by {metric.title}. Only those that did worse than guessing are misses."
    return [Text(text), *_by_forecaster(part, worse_than_guessing, notes)]


def _every_event(part: PagePart, notes: bool) -> list[PageBlock]:
    text = "There are too few events yet for charts of skill to mean much, so here is each one."
    return [Text(text), *_by_forecaster(part, part.forecasts.sort_values("cutoff", kind="stable"), notes)]


def _by_forecaster(part: PagePart, forecasts: pd.DataFrame, notes: bool) -> list[PageBlock]:
    """A table of each entrant's forecasts. Those of entrants who are not featured are folded away."""
    entrants = dict(list(_labels(part).items())[:_ENTRANTS_WITH_FORECASTS])
    rows = rows_by_entrant(forecasts[forecasts["forecaster"].isin([forecaster for forecaster, _ in entrants])])
    featured, total = _featured_labels(part), len(part.report.numbers if part.cost.is_numeric else part.report.entrants)
    shown: list[PageBlock] = []
    folded: list[PageBlock] = []
    for entrant, label in entrants.items():
        own = rows.get(entrant)
        blocks = shown if label in featured else folded
        blocks += [Text(label, "heading")] if total > 1 else []
        blocks.append(linked_forecasts(own, part.cost, notes=notes) if own else Text("None."))
    if folded:
        shown.append(Folded("The other forecasters", folded))
    if len(entrants) < total:
        shown.append(Text(f"These are the first {len(entrants)} of {total:,} forecasters.", "note"))
    return shown


def linked_forecasts(forecasts: Sequence[Row], metric: Metric, *, notes: bool) -> Table:
    """Return a table of rows of `losses`, each of which leads to its event."""
    table = forecast_pages.forecast_table(forecasts, metric, notes=notes)
    return table.linked(EventNamed(row["event"]) for row in forecasts)


def _statistics(part: PagePart) -> list[PageBlock]:
    report = part.report
    of_numbers: list[PageBlock] = []
    if report.is_numeric:
        of_numbers += numbers_report.coverage_blocks(report.coverage) if part.has_few_events else []
        of_numbers += numbers_report.score_blocks(report.numbers)
    if not report.entrants:
        return of_numbers
    titles = event_titles(report.selection.dataset, set(report.differences["event"]))
    titled = replace(report, differences=report.differences.assign(event=report.differences["event"].map(titles)))
    featured = {entrant.scores.label for entrant in part.featured}
    terms = _STATISTICS if part.has_few_events else f"{_STATISTICS} {_ACCURACY}"
    best, *others = (skill.entrant_details(titled, entrant) for entrant in report.entrants if entrant.label in featured)
    folded = [Folded("The other forecasters", [block for details in others for block in details])] if others else []
    return [Text(_NUMERIC_STATISTICS if report.is_numeric else terms, "note"), *best, *folded, *of_numbers]


def _open_forecasts(page: SeasonPage) -> list[PageBlock]:
    lines = [
        (
            line.title or line.event,
            times.show(line.closes),
            line.forecaster or "",
            chances.quantiles_in_words(line.quantiles, line.quantiles.values(), line.unit)
            if line.quantiles
            else chances.in_words(line.forecast or {}),
        )
        for line in page.open_forecasts
    ]
    columns = wrapping("event") + left("closes") + wrapping("forecaster", "forecast")
    table = Table(columns, lines).linked(EventNamed(line.event) for line in page.open_forecasts)
    return [table, *truncation_note(len(lines), page.open_count)] if lines else []


def _what_was_counted(report: SkillReport) -> list[PageBlock]:
    dataset = report.selection.dataset
    bases = {basis for part in report.parts for basis in part.forecasters["basis"]}
    when = "As of" if report.meta.settings["as_of"] else "Made"
    paragraphs = [
        " ".join([_CUT_OFF, *(meaning for basis, meaning in _BASES.items() if basis in bases)]),
        *(note.text for note in common.counts_note(report.meta)),
        common.conventions(report.meta),
        f"{when} {dataset.calendar.show(dataset.now - dataset.now % times.SECOND)}, from this checkpoint. It is a "
        "fingerprint of the record, against which any later change to it would show.",
    ]
    return [*map(Text, paragraphs), Verbatim(str(Checkpoint.of(dataset.header, dataset.head)).strip())]
