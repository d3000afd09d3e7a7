"""What is said of numeric forecasts with no reference: WIS with its parts, and coverage."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ledger.analysis.numbers import NumberTable
from ledger.analysis.table import ScoredTable
from ledger.reports import frames
from ledger.scoring import calibration, quantiles
from ledger.scoring.arrays import Bools, Clusters, Ints, Runs, ratio

_MEANS = ("wis", *quantiles.Parts._fields, "bias", "ae_median")
_COVERAGE = ("range", "n", "covered", "low", "high", "advice")


def score_table(table: ScoredTable) -> pd.DataFrame:
    """Each entrant's mean WIS and its parts, in the events' own units, with its bias and the median's error.

    The parts are blank unless every forecast has them, so that they add up. The last two are means where defined.
    """
    if not isinstance(table, NumberTable) or not len(table):
        return frames.entrant_frame(table.entrants, [], ("n", *_MEANS))
    return frames.entrant_frame(table.entrants, table.map_batches(lambda batch: _means(table[batch])), ("n", *_MEANS))


def _means(table: NumberTable) -> frames.Part:
    values, runs = np.empty((len(_MEANS), len(table))), table.by_entrant
    for block in table.quantile_blocks():
        scored = block.levels, block.own, block.observed
        values[:, block.at] = (
            quantiles.wis(*scored),
            *quantiles.parts(*scored),
            quantiles.bias(*scored),
            quantiles.median_error(*scored),
        )
    by_row = dict(zip(_MEANS, values, strict=True))
    means = {name: runs.mean(column) for name, column in by_row.items()}
    for name in ("bias", "ae_median"):
        is_defined = ~np.isnan(by_row[name])
        means[name] = ratio(runs.sum_where(is_defined, by_row[name]), runs.sum(is_defined))
    return {"entrant": runs.keys, "n": runs.sizes, **means}


def coverage_table(table: ScoredTable, leading: Sequence[str] = ()) -> pd.DataFrame:
    """How often each entrant's central ranges held the outcome, narrowest first. `leading` may name `entrant`.

    The advice counts clusters, not events, since ranges in one cluster tend to miss together.
    """
    by_range: defaultdict[float, list[tuple[Ints, Bools]]] = defaultdict(list)
    for block in table.quantile_blocks() if isinstance(table, NumberTable) else ():
        for central in quantiles.central_ranges(block.levels):
            holds = (block.own[:, central.lower] <= block.observed) & (block.observed <= block.own[:, central.upper])
            by_range[central.coverage].append((block.at, holds))
    parts, cluster = [], table.cluster_code if by_range else table.event
    for nominal, blocks in sorted(by_range.items()):
        at, holds = map(np.concatenate, zip(*blocks, strict=True))
        order = np.argsort(at, kind="stable")
        runs = Runs(table.entrant[at[order]])
        hits, units = runs.sum(holds[order]), Clusters(runs, cluster[at[order]]).runs.sizes
        low, high = calibration.wilson(hits / runs.sizes, runs.sizes)
        counts = zip((hits * units / runs.sizes).tolist(), units.tolist(), strict=True)
        parts.append(
            {
                "entrant": runs.keys,
                "range": nominal,
                "n": runs.sizes,
                "covered": hits / runs.sizes,
                "low": low,
                "high": high,
                "advice": [quantiles.width_advice(covered, n, nominal) for covered, n in counts],
            }
        )
    return frames.entrant_frame(table.entrants, parts, (*leading, *_COVERAGE))
