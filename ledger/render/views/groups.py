"""What the views of calibration, accuracy and a check share when they are by group."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ledger.render.formats.blocks import Column, wrapping
from ledger.render.formats.document import Document
from ledger.reports.frames import Row


def group_tables(report: Any, names: Sequence[str]) -> dict[str, pd.DataFrame]:
    """A report's tables by group, if it has keys."""
    return {name: getattr(report, name) for name in names} if report.group_keys else {}


def with_groups(document: Document, keys: dict[str, str], whole: pd.DataFrame, groups: pd.DataFrame) -> Document:
    """Make the default CSV a table's overall rows, followed by its rows by group if there are keys."""

    def both() -> pd.DataFrame:
        return pd.concat([whole, groups], ignore_index=True)[
            list(dict.fromkeys(["forecaster", "basis", *keys, *whole, *groups]))
        ]

    return replace(document, json_group_keys=keys, default_csv=both if keys else lambda: whole)


def group_columns(keys: dict[str, str]) -> list[Column]:
    """A column for each key."""
    return wrapping(*keys.values())


def group_values(row: Row, keys: dict[str, str]) -> list[str]:
    """A row's cells under `group_columns`."""
    return [row[column] for column in keys]
