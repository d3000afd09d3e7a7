"""The proper scores. A new one is a function and a record in METRICS.

Each function takes `[n, K]` probabilities, and gives the loss of each of the n forecasts under each of the K outcomes.
The command line lists these at start-up, so a function that needs numpy imports it itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger.scoring.arrays import Floats


@dataclass(frozen=True)
class Metric:
    """A score. Lower is better."""

    name: str
    """In options, columns and JSON."""
    title: str
    """In a sentence."""
    formula: "Callable[[Floats], Floats] | None" = None
    """For chances. The scores of numbers are all `quantiles.wis`, in different units."""
    needs_order: bool = False
    """Whether it applies only to events whose outcomes are ordered."""
    unbounded: bool = False
    """Whether a chance of 0 makes it infinite. Otherwise a score of chances runs from 0 to 1."""

    @property
    def is_numeric(self) -> bool:
        """Whether it scores quantiles, not chances."""
        return self.formula is None

    def losses(self, p: "Floats", clip: float = 0.0) -> "Floats":
        """The `[n, K]` table of losses. `clip` floors the probabilities, for an unbounded score alone."""
        assert self.formula is not None
        return self.formula(p.clip(min=clip) if clip and self.unbounded else p)


def brier(p: "Floats") -> "Floats":
    """½ Σ_j (p_j − [j = k])², from 0 to 1 for every K (Brier 1950)."""
    squares = p * p
    losses: Floats = squares.sum(axis=1, keepdims=True) - squares  # The terms with j ≠ k.
    losses += (1 - p) ** 2
    losses *= 0.5
    return losses


def log_loss(p: "Floats") -> "Floats":
    """−ln p_k, infinite where p_k is 0 (Good 1952)."""
    import numpy as np

    with np.errstate(divide="ignore"):
        return 0.0 - np.log(p)


def rps(p: "Floats") -> "Floats":
    """Σ_{j<K} (p_1 + … + p_j − [k ≤ j])² / (K − 1), the ranked probability score (Epstein 1969)."""
    cumulative = p[:, :-1].cumsum(axis=1)
    losses = p * 0
    losses[:, 1:] = (cumulative**2).cumsum(axis=1)  # The terms with j < k.
    losses[:, :-1] += ((1 - cumulative) ** 2)[:, ::-1].cumsum(axis=1)[:, ::-1]
    losses /= p.shape[1] - 1
    return losses


BRIER = Metric("brier", "Brier", brier)
LOG_LOSS = Metric("log_loss", "log loss", log_loss, unbounded=True)
RPS = Metric("rps", "RPS", rps, needs_order=True)

METRICS = {metric.name: metric for metric in (BRIER, LOG_LOSS, RPS)}
"""The scores of chances."""

WIS = Metric("wis", "WIS")
SCALED_WIS = Metric("scaled_wis", "scaled WIS")
LOG_WIS = Metric("log_wis", "log WIS")

NUMERIC_METRICS = {metric.name: metric for metric in (WIS, SCALED_WIS, LOG_WIS)}
ALL_METRICS = METRICS | NUMERIC_METRICS


def applicable_metrics(*, ordered: bool) -> list[Metric]:
    """The metrics that can score an event whose outcomes are, or are not, ordered."""
    return [metric for metric in METRICS.values() if ordered or not metric.needs_order]
