"""DataFrames and Parquet files."""

import io
from datetime import date, time

import numpy as np
import pandas as pd

from ledger.core import limits
from ledger.errors import InvalidInput
from ledger.importing.table import Table
from ledger.parsing.values import as_text, join_list


def read(name: str, frame: pd.DataFrame) -> Table:
    """A frame's columns, and its index if that has a name. Rows are counted from 1."""
    if not isinstance(frame, pd.DataFrame):
        raise InvalidInput(f"A {type(frame).__name__} cannot be imported.", "Give a path, a file or a DataFrame.")
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    header = [str(column) for column in frame.columns]
    return Table(name, "row", header, lambda place: _texts(frame.iloc[:, place]), range(1, len(frame) + 1))


def read_parquet(name: str, data: bytes) -> Table:
    """A Parquet file, which needs pyarrow."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        hint = 'In the project\'s folder, run: pip install ".[parquet]"'
        raise InvalidInput("Reading Parquet needs the pyarrow package.", hint) from None
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        if (cells := file.metadata.num_rows * file.metadata.num_columns) > limits.SHEET_CELLS:
            raise InvalidInput(f"{name} has {cells:,} cells; the limit is {limits.SHEET_CELLS:,}.", "Split it.")
        return read(name, file.read().to_pandas(integer_object_nulls=True))
    except (pyarrow.ArrowException, OSError) as error:
        raise InvalidInput(f"{name} cannot be read as Parquet: {error}", "Save it again.") from None


def _texts(column: "pd.Series[float]") -> list[str]:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        codes, distinct = pd.factorize(column.map(_hashable))
    if isinstance(distinct, pd.DatetimeIndex) and distinct.tz is None and (distinct == distinct.normalize()).all():
        texts = list(distinct.strftime("%Y-%m-%d"))
    elif str(column.dtype).lower() == "float32":
        texts = [as_text(float(str(value))) for value in distinct.to_numpy(dtype=np.float32)]
    else:
        texts = [value.isoformat() if isinstance(value, date | time) else as_text(value) for value in distinct.tolist()]
    return list(np.array([*texts, ""], dtype=object)[codes])


def _hashable(value: object) -> object:
    if isinstance(value, list | np.ndarray):
        return join_list([as_text(item) for item in value])
    return str(value) if isinstance(value, dict | set) else value
