"""The largest inputs accepted."""

FILE_BYTES = 2 * 1024**3
COLUMNS = 5_000
SHEET_CELLS = 200_000_000
"""An xlsx sheet's rows times its columns, without those that the workbook does not use."""
OUTCOMES = 1_000
LEVELS = 1_000
"""The quantiles in one numeric forecast."""
MAGNITUDE = 1e50
"""A quantile or a measured outcome, of either sign. The intervals take fourth powers, which must not overflow."""
TAGS = 200
NAME_LENGTH = 1_000
TEXT_LENGTH = 100_000
SMALL_FILE_BYTES = 4 * 1024**2
"""Layouts, checkpoints, tokens and trusted roots."""
