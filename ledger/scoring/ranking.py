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
    """Each forecaster's mean loss on events of average difficulty, within each connected set."""
    event = codes_of(event)[1]
    shared = np.bincount(forecaster, np.bincount(event)[event] > 1, minlength=forecasters).astype(np.int64)
    nodes = forecasters + int(event.max(initial=0)) + 1
    graph = scipy.sparse.coo_array(
        (np.ones(len(event), dtype=bool), (forecaster, forecasters + event)), shape=(nodes, nodes)
    )
    component = scipy.sparse.csgraph.connected_components(graph, directed=False)[1][:forecasters].astype(np.int64)
    adjusted, error = np.full((2, forecasters), np.nan)
    order = np.argsort(component[forecaster], kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(component[forecaster][order])) + 1):
        members, local = codes_of(forecaster[rows])
        if len(members) > 1:
            adjusted[members], error[members] = _solve(local, codes_of(event[rows])[1], cluster[rows], loss[rows])
    half = t_quantile(np.maximum(shared - 1, 0)) * error
    return Fit(shared, component, adjusted, adjusted - half, adjusted + half)


def _solve(forecaster: Ints, event: Ints, cluster: Ints, loss: Floats) -> tuple[Floats, Floats]:
    answers, crowd = np.bincount(forecaster), np.bincount(event)
    weights = scipy.sparse.csr_array((1 / np.sqrt(crowd[event]), (forecaster, event)))
    laplacian = np.diag(answers) - _gram(weights)
    # The Laplacian of a connected set has only the constant vector in its kernel, so this is its pseudo-inverse.
    inverse = np.linalg.inv(laplacian + 1 / len(answers)) - 1 / len(answers)

    def within_event(values: Floats) -> Floats:
        centred: Floats = values - (np.bincount(event, values) / crowd)[event]
        return centred

    effect = inverse @ np.bincount(forecaster, within_event(loss))
    unit = np.where(cluster > 0, len(crowd) + cluster, event)
    residuals = scipy.sparse.csr_array((within_event(loss - effect[forecaster]), (forecaster, unit)))
    variance = np.einsum("ij,ij->i", inverse @ _gram(residuals), inverse)
    return effect + loss.mean(), np.sqrt(np.maximum(variance, 0))


def _gram(matrix: "scipy.sparse.csr_array[np.float64]") -> Floats:
    if matrix.nnz * 10 > matrix.shape[0] * matrix.shape[1]:
        dense = matrix.toarray()
        return dense @ dense.T
    return np.asarray((matrix @ matrix.T).toarray())
