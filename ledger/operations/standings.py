"""A league's standings: `rank`, for each kind of event, on one basis."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ledger.analysis.dataset import Dataset
from ledger.core.access import Actor
from ledger.operations.report import RankRequest, load_dataset, ranking_of, select_from
from ledger.reports.choices import EventChoices, event_choices
from ledger.store.store import Store


class Standings(NamedTuple):
    """A table of `rank` for each kind of event that has something scored, chances first.

    `choices` are among the scored events, so they tell nothing of an open one. `has_history` is of the whole ledger.
    """

    tables: list[pd.DataFrame]
    choices: EventChoices
    has_history: bool
    dataset: Dataset


def standings(store: Store, actor: Actor, basis: Literal["live", "history"], where: dict[str, str]) -> Standings:
    """Rank the forecasts of one basis on the events that have some keys' values. Anyone may.

    The bases are never ranked together, since history can be imported in anyone's name once the outcomes are known.
    """
    dataset = load_dataset(store, actor)
    events, forecasts = dataset.events, dataset.forecasts
    request = RankRequest(basis=basis, where=where)
    selections = select_from(dataset, request)
    is_scored = np.any([selection.is_scored for selection in selections], axis=0)
    return Standings(
        [ranking_of(selection, request) for selection in selections if len(selection.table)],
        event_choices(dataset, is_scored),
        bool((forecasts.stands & ~forecasts.is_live & events.has_outcome[forecasts.event]).any()),
        dataset,
    )
