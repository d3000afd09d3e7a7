"""Ranking forecasters who answered different events: loss = a_forecaster + b_event, by least squares."""

from typing import NamedTuple

import numpy as np
import scipy

from ledger.scoring.arrays import Floats, Ints, codes_of
from ledger.scoring.intervals import t_quantile

MIN_SHARED = 20
MAX_FORECASTERS = 5_000
"""The fit holds a square matrix of the forecasters in one connected set."""


class Fit(NamedTuple):
    """One value per forecaster. `adjusted` and its interval are NaN for one who shares no event."""

    shared: Ints
    component: Ints
    adjusted: Floats
    low: Floats
    high: Floats


def fit(forecaster: Ints, event: Ints, cluster: Ints, loss: Floats, forecasters: int) -> Fit:
    """Each forecaster's mean loss on events of average difficulty, within each set linked by shared events."""
    event = codes_of(event)[1]
    shared = np.bincount(forecaster, np.bincount(event)[event] > 1, minlength=forecasters).astype(np.int64)
    component = _linked_sets(forecaster, event, forecasters)
    adjusted, error = np.full((2, forecasters), np.nan)
    order = np.argsort(component[forecaster], kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(component[forecaster][order])) + 1):
        members, member = codes_of(forecaster[rows])
        if len(members) > 1:
            adjusted[members], error[members] = _solve(member, codes_of(event[rows])[1], cluster[rows], loss[rows])
    half_width = t_quantile(np.maximum(shared - 1, 0)) * error
    return Fit(shared, component, adjusted, adjusted - half_width, adjusted + half_width)


def _linked_sets(forecaster: Ints, event: Ints, forecasters: int) -> Ints:
    """Each forecaster's connected component, in the graph that joins forecasters to the events they answered."""
    nodes = forecasters + int(event.max(initial=0)) + 1
    edges = np.ones(len(event), dtype=bool), (forecaster, forecasters + event)
    graph = scipy.sparse.coo_array(edges, shape=(nodes, nodes))
    _, component = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return component[:forecasters].astype(np.int64)


def _solve(forecaster: Ints, event: Ints, cluster: Ints, loss: Floats) -> tuple[Floats, Floats]:
    """The adjusted scores, a + the mean loss, and their standard errors, for one linked set.

    Taking each event's mean out of X, the forecasters' indicators, and out of the losses removes b (Frisch and Waugh
    1933). Then a = (X'X)⁺ X' loss, with the sandwich variance (X'X)⁺ S S' (X'X)⁺ (Liang and Zeger 1986), where S
    sums the residuals by forecaster and cluster.
    """
    answered, answerers = np.bincount(forecaster), np.bincount(event)
    weights = scipy.sparse.csr_array((1 / np.sqrt(answerers[event]), (forecaster, event)))
    normal_matrix = np.diag(answered) - _gram(weights)
    # X'X of a linked set has only the constant vector in its kernel, so this is its pseudo-inverse.
    inverse = np.linalg.inv(normal_matrix + 1 / len(answered)) - 1 / len(answered)

    def less_event_mean(values: Floats) -> Floats:
        centred: Floats = values - (np.bincount(event, values) / answerers)[event]
        return centred

    a = inverse @ np.bincount(forecaster, less_event_mean(loss))
    unit = np.where(cluster > 0, len(answerers) + cluster, event)
    residual_sums = scipy.sparse.csr_array((less_event_mean(loss - a[forecaster]), (forecaster, unit)))
    variance = np.einsum("ij,ij->i", inverse @ _gram(residual_sums), inverse)
    return a + loss.mean(), np.sqrt(np.maximum(variance, 0))


def _gram(matrix: "scipy.sparse.csr_array[np.float64]") -> Floats:
    """M M', by dense arithmetic if over a tenth of M is filled."""
    if matrix.nnz * 10 > matrix.shape[0] * matrix.shape[1]:
        dense = matrix.toarray()
        return dense @ dense.T
    return np.asarray((matrix @ matrix.T).toarray())
