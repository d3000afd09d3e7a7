"""What a series' own past says of its next number, and which numeric events share their luck."""

from collections.abc import Iterator

import numpy as np

from ledger.core.times import HOUR, NEVER
from ledger.scoring.arrays import Bools, Floats, Ints, Runs, codes_of, pair_key, row_batches

WINDOW = 100
"""How many of the latest outcomes are used, besides any that became known together with the oldest of them."""
MIN_CHANGES = 10
SHORTEST_BLOCK = 24 * HOUR
_TIE = 1e-9
"""Two errors that differ by less than this share are equal but for rounding."""
_LEAST_SCALE = 1e-20
"""Dividing the largest loss by less could overflow in the intervals, which take fourth powers."""
_CELLS_AT_ONCE = 2**18


class SeriesBaseline:
    """The `frequency` baseline for numbers: past outcomes, or the last value plus past changes, whichever erred less.

    Parameters
    ----------
    series : each event's series code; 0 for none.
    outcome : what happened; NaN for nothing yet.
    known : when the outcome joins later baselines; NEVER if it does not.
    cutoff : an event's baseline counts the outcomes known strictly before this.

    Attributes
    ----------
    has_baseline : whether enough of each event's series was known by its cut-off.
    scale : the smaller of the two errors; NaN where there is no baseline, or that error is next to 0.
    """

    def __init__(self, series: Ints, outcome: Floats, known: Ints, cutoff: Ints) -> None:
        # The history holds the outcomes by series, in the order in which they became known. An event sees a window
        # of it. A window is named by where it stops, and is worked out once for all the events that see it.
        history = np.flatnonzero((series > 0) & ~np.isnan(outcome) & (known < NEVER))
        history = history[np.lexsort((cutoff[history], known[history], series[history]))]
        times, ranks = np.unique(np.concatenate((known[history], cutoff)), return_inverse=True)
        history_keys = pair_key(series[history].astype(np.int64), ranks[: len(history)], len(times))
        cutoff_keys = pair_key(series.astype(np.int64), ranks[len(history) :], len(times))
        series_start, stop = np.searchsorted(series[history], series), np.searchsorted(history_keys, cutoff_keys)
        has_past = stop > series_start

        self._outcomes = outcome[history]
        self._changes = np.where(has_past[history], self._outcomes - self._outcomes[stop[history] - 1], np.nan)
        self._stop = np.where(has_past, stop, 0)
        self._start_by_stop = np.zeros(len(history) + 1, dtype=np.int64)
        oldest = np.maximum(stop - WINDOW, series_start)[has_past]
        self._start_by_stop[stop[has_past]] = np.searchsorted(history_keys, history_keys[oldest])

        changes_before = np.concatenate(([0], np.cumsum(~np.isnan(self._changes))))
        self._change_count = changes_before - changes_before[self._start_by_stop]
        self.has_baseline: Bools = self._change_count[self._stop] >= MIN_CHANGES

        outcome_error, change_error = np.full((2, len(history) + 1), np.nan)
        stops = np.unique(self._stop[self.has_baseline])
        for batch, positions in self._windows(stops):
            past = np.sort(self._outcomes[positions], axis=1)
            median = past[:, past.shape[1] // 2, None]  # Any point between the middle two has the same mean error.
            outcome_error[stops[batch]] = np.abs(past - median).mean(axis=1)
            total_change = np.nansum(np.abs(self._changes[positions]), axis=1)
            change_error[stops[batch]] = total_change / self._change_count[stops[batch]]
        self._follows_last_value = change_error < outcome_error * (1 - _TIE)
        error = np.minimum(outcome_error, change_error)[self._stop]
        self.scale: Floats = np.where(error > _LEAST_SCALE, error, np.nan)

    def quantiles(self, events: Ints, levels: Floats) -> Floats:
        """These events' baselines, `[n, J]`; NaN where there is none."""
        stops, window_of_event = codes_of(np.where(self.has_baseline[events], self._stop[events], 0))
        table = np.full((len(stops), len(levels)), np.nan)
        for batch, positions in self._windows(stops):
            past, follows = self._outcomes[positions], self._follows_last_value[stops[batch]]
            values = np.empty((len(batch), len(levels)))
            values[~follows] = _weibull_quantiles(past[~follows], levels)
            changes = self._changes[positions[follows]]
            values[follows] = past[follows, -1:] + _weibull_quantiles(np.hstack((changes, -changes)), levels)
            table[batch] = np.maximum(values, np.where(past.min(axis=1, keepdims=True) < 0, -np.inf, 0))
        return table[window_of_event]

    def _windows(self, stops: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Batches of windows of one length: their places in `stops`, and their positions in the history, a row each."""
        lengths = stops - self._start_by_stop[stops]
        by_length = np.argsort(lengths, kind="stable")
        for length, rows in Runs(lengths[by_length]).slices():
            if length == 0:
                continue
            places = by_length[rows]
            for batch in row_batches(len(places), length, _CELLS_AT_ONCE):
                yield places[batch], stops[places[batch], None] + np.arange(-length, 0)


def _weibull_quantiles(samples: Floats, levels: Floats) -> Floats:
    """Each row's quantiles, leaving out NaN, as `np.nanquantile(method="weibull")` gives them one row at a time."""
    ordered, counts = np.sort(samples, axis=1), (~np.isnan(samples)).sum(axis=1, keepdims=True)
    position = np.clip(levels * (counts + 1) - 1, 0, counts - 1)
    below = np.take_along_axis(ordered, np.floor(position).astype(np.int64), axis=1)
    above = np.take_along_axis(ordered, np.ceil(position).astype(np.int64), axis=1)
    return np.asarray(below + (above - below) * (position % 1))


def time_clusters(series: Ints, declared_cluster: Ints, closes: Ints, known: Ints) -> Ints:
    """A cluster code for each numeric event; 0 for one that stands alone. Give other events the series 0.

    A declared cluster keeps its code. The other events that have a series are put in blocks by close, across series,
    each as long as the longest wait from close to known, and at least a day. With no close, `known` stands in for it.
    """
    moment = np.where(closes < NEVER, closes, known)
    in_block = (series > 0) & (declared_cluster == 0) & (moment < NEVER)
    block_length = (known - moment)[in_block & (known < NEVER)].max(initial=SHORTEST_BLOCK)
    codes = declared_cluster.astype(np.int64)
    codes[in_block] = codes.max(initial=0) + 1 + codes_of(moment[in_block] // block_length)[1]
    return codes
