"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from ledger.arrow import integers
from ledger.errors import InvalidInput
from ledger.importing.readers.content import BLOCK_BYTES, Content
from ledger.importing.readers.typed import standardized
from ledger.importing.table import Table, TableBatch, batch_rows


def read(name: str, content: Content) -> Table:
    """Return the file's columns, with the index that pandas saved if that has a name. Rows are counted from 1."""

    def open_file() -> pyarrow.parquet.ParquetFile:
        return pyarrow.parquet.ParquetFile(content.open(), buffer_size=BLOCK_BYTES, pre_buffer=False)

    with _reading(name):
        schema = open_file().schema_arrow
        if any(map(_is_pandas_type, schema)):
            from ledger.importing.readers import frames

            return frames.read(name, open_file().read(use_threads=False).to_pandas(integer_object_nulls=True))
        # pandas saves an index that counts in steps as a description, and not as a column.
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        ranges = [index for index in indexes if isinstance(index, dict) and index["name"] not in (None, *schema.names)]
    stored = schema.names

    def column(batch: pa.RecordBatch, rows: np.ndarray, place: int) -> pa.Array:
        if place >= len(stored):
            index = ranges[place - len(stored)]
            return integers(index["start"] + index["step"] * (rows - 1))
        namesakes = batch.schema.get_all_field_indices(stored[place])
        return standardized(batch.column(namesakes[stored[:place].count(stored[place])]))

    def batches(places: Sequence[int]) -> Iterator[TableBatch]:
        wanted, done = list(dict.fromkeys(stored[place] for place in places if place < len(stored))), 0
        with _reading(name):
            for batch in open_file().iter_batches(batch_rows(len(places)), columns=wanted, use_threads=False):
                rows = np.arange(batch.num_rows, dtype=np.int64) + done + 1
                done += len(rows)
                if len(rows):
                    yield TableBatch(rows, {place: column(batch, rows, place) for place in places})

    header = ["" if title.startswith("__index_level_") else title for title in stored]
    return Table(name, "row", header + [str(index["name"]) for index in ranges], batches)


def _is_pandas_type(field: pa.Field) -> bool:
    """Whether only pandas knows what a column means: a period, for one, is stored as a bare count."""
    extension = getattr(field.type, "extension_name", "").encode() or (field.metadata or {}).get(
        b"ARROW:extension:name"
    )
    return bool(extension and extension.startswith(b"pandas."))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InvalidInput(f"{name} cannot be read as Parquet: {error}", "Save it again.") from None
