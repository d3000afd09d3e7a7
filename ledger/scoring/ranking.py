"""Ranking forecasters who answered different events: loss = a_forecaster + b_event, by least squares."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy

from ledger.scoring.arrays import Floats, Ints, codes_of, row_batches
from ledger.scoring.intervals import t_quantile

if TYPE_CHECKING:
    Sparse = scipy.sparse.csr_array[np.float64]

MIN_SHARED = 20
MAX_SIDE = 5_000
"""The fit holds a square matrix of the forecasters in one connected set, or of their events if those are fewer."""

_BATCH_CELLS = 2_000_000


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
    linked = np.flatnonzero(shared[forecaster] > 0)
    order = linked[np.argsort(component[forecaster[linked]], kind="stable")]
    for rows in np.split(order, np.flatnonzero(np.diff(component[forecaster][order])) + 1):
        members, member = codes_of(forecaster[rows])
        if len(members) > 1:
            adjusted[members], error[members] = _solve(member, codes_of(event[rows])[1], cluster[rows], loss[rows])
    half_width = t_quantile(np.maximum(shared - 1, 0)) * error
    return Fit(shared, component, adjusted, adjusted - half_width, adjusted + half_width)


def fit_filled(forecaster: Ints, event: Ints, cluster: Ints, excess: Floats, filler: float, forecasters: int) -> Fit:
    """The fit where each missed event counts as a filler forecast, without making a row for each.

    `excess` is each loss less the filler's on that event, and `filler` is the filler's mean loss. With every event
    answered, the adjusted score is the mean loss, and its variance is Σ_c (S_c / events)², S being as in `_solve`.
    """
    event = codes_of(event)[1]
    events, unit = int(event.max()) + 1, _units(event, cluster)
    mean_excess = np.bincount(forecaster, excess, forecasters) / events
    a = mean_excess - mean_excess.mean()
    # In a cluster that a forecaster missed altogether, S = −(field + size · a).
    field = np.bincount(unit, excess) / forecasters
    size = np.bincount(unit, 1 / np.bincount(event)[event])
    answers = scipy.sparse.csr_array((excess, (forecaster, unit)), shape=(forecasters, len(size)))
    if_all_missed = field @ field + 2 * a * (field @ size) + a * a * (size @ size)
    squares = if_all_missed + answers.power(2).sum(axis=1) - 2 * (answers @ field + a * (answers @ size))
    shared = np.full(forecasters, events if forecasters > 1 else 0)
    half_width = t_quantile(np.maximum(shared - 1, 0)) * np.sqrt(np.maximum(squares, 0)) / events
    adjusted = filler + mean_excess
    return Fit(shared, np.zeros_like(shared), adjusted, adjusted - half_width, adjusted + half_width)


def _units(event: Ints, cluster: Ints) -> Ints:
    """Number the independent units: the declared clusters, and the events that have none."""
    return codes_of(np.where(cluster > 0, event.max() + cluster, event))[1]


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
    inverse = (
        _ByForecaster(answered, weights) if len(answered) <= len(answerers) else _ByEvent(answered, answerers, weights)
    )

    def less_event_mean(values: Floats) -> Floats:
        centred: Floats = values - (np.bincount(event, values) / answerers)[event]
        return centred

    a = inverse.times(np.bincount(forecaster, less_event_mean(loss)).astype(np.float64))
    unit = _units(event, cluster)
    residual_sums = scipy.sparse.csr_array((less_event_mean(loss - a[forecaster]), (forecaster, unit)))
    return a + loss.mean(), np.sqrt(np.maximum(inverse.sandwich(residual_sums), 0))


class _ByForecaster:
    """(X'X)⁺ as a matrix of the forecasters. X'X = D − WW', where D is diagonal and counts what each answered."""

    def __init__(self, answered: Ints, weights: "Sparse") -> None:
        # X'X of a linked set has only the constant vector in its kernel, so this is its pseudo-inverse.
        matrix = _less_gram(answered, weights)
        matrix += 1 / len(answered)
        self._inverse = _inverted(matrix)
        self._inverse -= 1 / len(answered)

    def times(self, values: Floats) -> Floats:
        """(X'X)⁺ times a vector that sums to 0."""
        return np.asarray(self._inverse @ values)

    def sandwich(self, sums: "Sparse") -> Floats:
        """The diagonal of (X'X)⁺ S S' (X'X)⁺, as the squares of S' (X'X)⁺, some clusters at a time."""
        by_unit, variance = _dense_if_full(sums.T.tocsr()), np.zeros(len(self._inverse))
        for batch in row_batches(sums.shape[1], len(variance), _BATCH_CELLS):
            influence = by_unit[batch] @ self._inverse
            variance += np.einsum("ij,ij->j", influence, influence)
        return variance


class _ByEvent:
    """The same by way of a matrix of the events, so that its cost grows only in step with the forecasters.

    D⁻¹ + D⁻¹W (I − W'D⁻¹W)⁻ W'D⁻¹ is a generalised inverse of X'X (Woodbury 1950). Centring its results gives (X'X)⁺'s.
    """

    def __init__(self, answered: Ints, answerers: Ints, weights: "Sparse") -> None:
        self._per_answer = scipy.sparse.diags_array(1 / answered).tocsr()
        self._spread = self._per_answer @ weights
        kernel = np.sqrt(answerers / answerers.sum())
        matrix = _less_gram(np.ones(len(kernel)), (self._per_answer.sqrt() @ weights).T.tocsr())
        matrix += np.outer(kernel, kernel)
        self._inner = _inverted(matrix)

    def times(self, values: Floats) -> Floats:
        """(X'X)⁺ times a vector that sums to 0."""
        solution = self._per_answer @ values + self._spread @ (self._inner @ (self._spread.T @ values))
        return np.asarray(solution - solution.mean())

    def sandwich(self, sums: "Sparse") -> Floats:
        """The diagonal of (X'X)⁺ S S' (X'X)⁺, as the squares of (X'X)⁺ S, some forecasters at a time."""
        forecasters, units = sums.shape
        direct, spread = self._per_answer @ sums, _dense_if_full(self._spread)
        through_events = self._inner @ _as_array(spread.T @ _dense_if_full(sums))
        mean = (direct.sum(axis=0) + self._spread.sum(axis=0) @ through_events) / forecasters
        variance = np.empty(forecasters)
        for batch in row_batches(forecasters, units, _BATCH_CELLS):
            influence = direct[batch].toarray() + spread[batch] @ through_events - mean
            variance[batch] = np.einsum("ij,ij->i", influence, influence)
        return variance


def _dense_if_full(matrix: "Sparse") -> Any:
    """A matrix in the form that multiplies faster: as an array if over a tenth of it is filled."""
    return matrix.toarray() if matrix.nnz * 10 > matrix.shape[0] * matrix.shape[1] else matrix


def _as_array(matrix: Any) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def _less_gram(diagonal: Ints | Floats, matrix: "Sparse") -> Floats:
    """diag(d) − M M'."""
    rows, result = _dense_if_full(matrix), np.diag(diagonal.astype(np.float64))
    columns = rows.T if isinstance(rows, np.ndarray) else rows.T.tocsr()
    for batch in row_batches(len(result), len(result), _BATCH_CELLS):
        result[batch] -= _as_array(rows[batch] @ columns)
    return result


def _inverted(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix, by Cholesky's method. It takes the matrix's place in memory."""
    factor, _ = scipy.linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    inverse: Floats = scipy.linalg.lapack.dpotri(factor, overwrite_c=True)[0].T
    for row in range(len(inverse)):  # LAPACK fills only one triangle.
        inverse[row, row:] = inverse[row:, row]
    return inverse
