"""Work out the record's pages, as HTML and plain text. This runs in the calculator's process."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.errors import InvalidInput, from_parts, to_parts
from ledger.operations.paging import Paging
from ledger.render.formats import html
from ledger.render.formats.blocks import Text
from ledger.server import settings
from ledger.server.pages.record_filters import EACH_BASIS, Filters
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.operations.browse import Browser
    from ledger.operations.report import SkillRequest
    from ledger.server.pages.rewording import Rewording

LIST_PATH = "/record/forecasts"

_END_OF_VERDICT = re.compile(r"\d events?\)\. ")


class Offers(NamedTuple):
    """What the form offers. `forecasters` is None if there are too many to list, and `metrics` has their titles."""

    forecasters: list[str] | None
    seasons: list[str]
    tags: dict[str, list[str]]
    keys: list[str]
    metrics: dict[str, str]
    has_chances: bool
    has_history: bool


class DrawnSection(NamedTuple):
    """A section of the report. `markup` is trusted: a template has escaped all text in it."""

    id: str
    title: str
    markup: str


class Record(NamedTuple):
    """The report under `filters`, whose defaults are filled in.

    If nothing is scored there are no `sections`, and `why_empty` may say why. `lists` has the address of each chosen
    forecaster's forecasts, by a link's text.
    """

    filters: Filters
    offers: Offers
    sections: Sequence[DrawnSection] = ()
    lists: Sequence[tuple[str, str]] = ()
    why_empty: str = ""
    error: InvalidInput | None = None


class ForecastList(NamedTuple):
    """A page of forecasts, as trusted `markup`, with the metrics' titles."""

    markup: str
    paging: Paging
    metric: str
    against: str


def record(store: Store, actor: Actor, filters: Filters) -> Record:
    """Return the season report, or the fault in its filters."""
    from ledger.operations.browse import Browser
    from ledger.render.views.page import sections
    from ledger.reports.subsets import Subset
    from ledger.server.pages.rewording import Rewording

    browser = Browser(store, actor)
    filters, offers = _with_defaults(filters, browser, actor), _offers(browser)
    rewording, address = Rewording(browser.dataset), _addresses(browser, filters)
    is_own = names.normalize(filters.forecaster or "") == names.normalize(actor.name)
    if is_own and filters.forecaster and not browser.dataset.forecasts.has_forecaster(actor.name):
        return Record(filters, offers, why_empty="You have not made a forecast yet.")
    try:
        season = browser.season(_request(filters))
    except InvalidInput as error:
        return Record(filters, offers, error=_reworded(error, rewording))
    if not season.parts:
        return Record(filters, offers, why_empty=rewording.sentence(season.report.meta.why_empty))
    drawn = [
        DrawnSection(
            section.id,
            rewording.sentence(section.title),
            html.markup(rewording.blocks(_with_short_lead(section.blocks)), address),
        )
        for section in sections(season, notes=True, open=True)
        if section.blocks
    ]
    lists = []
    for part in season.parts if filters.forecaster else ():
        for line in part.report.selection.table.entrants:
            basis = f"{line.basis} " if len(part.report.selection.table.entrants) > 1 else ""
            kind = " of numbers" if part.report.is_numeric else ""
            subset = Subset(line.forecaster, line.basis, "wis" if part.report.is_numeric else None)
            lists.append((f"List every {basis}forecast{kind}", address(subset)))
    return Record(filters, offers, drawn, lists)


def forecast_list(
    store: Store, actor: Actor, filters: Filters, subset_fields: dict[str, Any], order: str, page: int
) -> ForecastList:
    """Return a page of the forecasts behind a figure of the report. `subset_fields` are those of a `Subset`."""
    from ledger.operations.browse import Browser
    from ledger.render.views.page import linked_forecasts
    from ledger.reports.frames import rows_of
    from ledger.reports.headlines import everyday_name
    from ledger.reports.subsets import Subset
    from ledger.server.pages.rewording import Rewording

    browser, subset = Browser(store, actor), Subset(**subset_fields)
    filters, rewording = _with_defaults(filters, browser, actor), Rewording(browser.dataset)
    try:
        listing = browser.listing(_request(filters), subset, order, page, settings.LISTED_FORECASTS)
    except InvalidInput as error:
        raise _reworded(error, rewording) from None
    table = linked_forecasts(rows_of(listing.forecasts), listing.metric, notes=True)
    markup = html.markup(rewording.blocks([table]), _addresses(browser, filters))
    against = everyday_name(subset.against, listing.metric.name) if subset.against else ""
    return ForecastList(markup, listing.paging, listing.metric.title, against)


def _with_short_lead(blocks: Sequence[html.PageBlock]) -> Sequence[html.PageBlock]:
    """End a headline at its verdict, since the provisos after it would fill a phone's screen with bold type."""
    first, *others = blocks
    if not (isinstance(first, Text) and first.style == "lead" and (end := _END_OF_VERDICT.search(first.text))):
        return blocks
    return [Text(first.text[: end.end()].strip(), "lead"), Text(first.text[end.end() :]), *others]


def _with_defaults(filters: Filters, browser: "Browser", actor: Actor) -> Filters:
    """Choose the viewer's own live forecasts.

    Someone alone with their ledger gets history too, and everyone's forecasts if none bears their name.
    """
    forecasts, is_alone = browser.dataset.forecasts, actor.may(Right.READ_EVERYTHING)
    forecaster = filters.forecaster
    if forecaster is None:
        forecaster = "" if is_alone and not forecasts.has_forecaster(actor.name) else actor.name
    basis = filters.basis
    if not basis:
        is_mixed = not forecasts.is_live.all() and browser.has_live_forecasts(forecaster or None)
        basis = "live" if is_mixed and not is_alone else EACH_BASIS
    return filters._replace(forecaster=forecaster, basis=basis)


def _request(filters: Filters) -> "SkillRequest":
    from ledger.operations.report import SkillRequest

    options: dict[str, Any] = {
        "as_": filters.forecaster,
        "against": filters.against,
        "where": [pair for pair in (filters.season and f"season={filters.season}", filters.tag) if pair],
        "since": filters.since,
        "until": filters.until,
        "basis": "" if filters.basis == EACH_BASIS else filters.basis,
        "by": filters.by,
        "metric": filters.metric,
    }
    return SkillRequest(**{name: value for name, value in options.items() if value})


def _offers(browser: "Browser") -> Offers:
    choices = browser.choices()
    return Offers(
        forecasters=choices.forecasters if len(choices.forecasters) <= settings.FORECASTERS_OFFERED else None,
        seasons=choices.events.seasons,
        # The field is read up to its first equals sign.
        tags={key: values for key, values in choices.events.values.items() if "=" not in key},
        keys=choices.events.keys,
        metrics={metric.name: metric.title for metric in choices.metrics},
        has_chances=choices.has_chances,
        has_history=choices.has_history,
    )


def _addresses(browser: "Browser", filters: Filters) -> Callable[[object], str]:
    """Return what gives the address of a cell's target: a question, or a list under the same filters."""
    from ledger.reports.subsets import EventNamed, Subset

    event_numbers = cache(browser.event_numbers)

    def address(target: object) -> str:
        if isinstance(target, EventNamed):
            return f"/questions/{event_numbers()[target.name]}"
        assert isinstance(target, Subset)
        return filters.address(LIST_PATH, **subset_query(target._asdict()))

    return address


def subset_query(subset_fields: dict[str, Any]) -> dict[str, Any]:
    """Name a subset's fields as an address does, apart from the filters of the same names."""
    return {f"of_{name}": value for name, value in subset_fields.items() if name != "repeat" or value}


def _reworded(error: InvalidInput, rewording: "Rewording") -> InvalidInput:
    message, hint = (
        from_parts([rewording.sentence(part) if isinstance(part, str) else part for part in to_parts(template)])
        for template in (error.message_template, error.hint_template)
    )
    return InvalidInput(message, hint, code=error.code)
