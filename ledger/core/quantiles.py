"""The test of a numeric forecast that uses operators alone, so that it serves one forecast and a column of them."""

from ledger.core.cutoff import Value


def do_not_cross(quantile: Value, next_quantile: Value) -> Value:
    """Whether the quantiles at two neighbouring levels are in order. They may tie."""
    return quantile <= next_quantile
