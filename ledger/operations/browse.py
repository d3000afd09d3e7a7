"""The season report as a member browses it, and the forecasts behind any of its figures."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ledger.analysis.dataset import Dataset
from ledger.analysis.options import distinct_names
from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.errors import InvalidInput, option
from ledger.operations.paging import Paging
from ledger.operations.report import SkillRequest, load_dataset, references, report_of, select_from
from ledger.parsing.values import one_of
from ledger.reports import subsets
from ledger.reports.choices import EventChoices, event_choices
from ledger.reports.meta import report_metric
from ledger.reports.page import SeasonPage, season_page
from ledger.scoring.metrics import ALL_METRICS, BRIER, LOG_LOSS, METRICS, SCALED_WIS, WIS, Metric
from ledger.store.store import Store


class Choices(NamedTuple):
    """What a report of this ledger can be asked for."""

    forecasters: list[str]
    events: EventChoices
    metrics: list[Metric]
    has_chances: bool
    has_history: bool


class Listing(NamedTuple):
    """A page of forecasts, as rows of `losses`, with the metric by which they show their error."""

    forecasts: pd.DataFrame
    metric: Metric
    paging: Paging


class Browser:
    """Reads the ledger once, as an actor sees it. The report names open events, so the actor must have that right."""

    def __init__(self, store: Store, actor: Actor) -> None:
        actor.require(Right.READ_OPEN)
        self.dataset: Dataset = load_dataset(store, actor)

    def choices(self) -> Choices:
        """The forecasters, filters and metrics that the ledger has."""
        events, forecasts = self.dataset.events, self.dataset.forecasts
        resolved = events.is_active & events.has_outcome
        metrics: list[Metric] = []
        if has_chances := bool((resolved & ~events.is_numeric).any()):
            metrics += METRICS.values() if (resolved & events.is_ordered).any() else (BRIER, LOG_LOSS)
        if (resolved & events.is_numeric).any():
            metrics += (WIS, SCALED_WIS)
        return Choices(
            sorted(filter(None, forecasts.names), key=names.normalize),
            event_choices(self.dataset, resolved),
            metrics,
            has_chances,
            not forecasts.is_live.all(),
        )

    def has_live_forecasts(self, forecaster: str | None) -> bool:
        """Whether a forecaster, or with None anyone, has made one."""
        forecasts = self.dataset.forecasts
        if forecaster is None:
            return bool(forecasts.is_live.any())
        if not forecasts.has_forecaster(forecaster):
            return False
        return bool(forecasts.is_live[forecasts.forecaster == forecasts.forecaster_code(forecaster)].any())

    def season(self, request: SkillRequest) -> SeasonPage:
        """The contents of the season page."""
        chosen, against = ({*map(names.normalize, distinct_names(given))} for given in (request.as_, request.against))
        if chosen & against:
            raise InvalidInput(f"{option('against')} names the forecaster.", "Choose someone else to compare with.")
        return season_page(report_of(self.dataset, request))

    def listing(self, request: SkillRequest, subset: subsets.Subset, order: str, page: int, page_size: int) -> Listing:
        """One page of the forecasts behind a figure of a request's report. A page past the end means the last."""
        asked = ALL_METRICS[one_of(option("metric"), subset.metric, list(ALL_METRICS))] if subset.metric else None
        selections = select_from(self.dataset, request, references(request))
        of_kind = [one for one in selections if one.is_numeric == bool(asked and asked.is_numeric)]
        if not of_kind or (asked and asked not in of_kind[0].metrics) or (subset.outcome and of_kind[0].is_numeric):
            raise InvalidInput("The report has no such figure.", "Go back to it, and choose one.")
        (selection,) = of_kind
        table = subsets.rows_in(subset, selection, asked, distinct_names(request.by))
        metric = asked or report_metric(selection, request.metric)
        metric = metric if table.fits(metric).all() else BRIER
        paging = Paging.nearest(page, page_size, len(table))
        if not len(table):
            return Listing(pd.DataFrame(), metric, paging)
        shown = subsets.in_order(table, metric, order)[paging.items]
        return Listing(subsets.in_full(selection, shown), metric, paging)

    def event_numbers(self) -> dict[str, int]:
        """Each event's number, by its name."""
        numbers = np.flatnonzero(self.dataset.events.is_active)
        return dict(zip(self.dataset.event_texts(numbers), numbers.tolist(), strict=True))
