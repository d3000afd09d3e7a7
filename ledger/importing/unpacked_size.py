"""Refuse uploads that are small to send but huge to read, before anything is built from them.

The readers' own limits suit someone's own files on their own machine: 2 GiB unpacked, and no limit for Parquet.
"""

import gzip
import io
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from ledger.core import limits
from ledger.errors import InvalidInput
from ledger.importing import sources
from ledger.importing.readers.content import BLOCK_BYTES, Content

LEAST_BYTES = 32 * 1024**2
"""Any upload may unpack to this much."""
MOST_GROWTH = 100
"""A larger one may unpack to this many times its size. Real tables grow 5 to 30 times."""

_PARQUET_CELL_BYTES = 4
_SHEET_CELL_BYTES = 32
_DEEPEST_PACKING = 3
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_TEXT_CELL = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v[^<>]*>\s*(\d{1,9})""")


def check(uploads: Sequence[sources.Upload]) -> None:
    """Raise InvalidInput if the uploads of one import unpack to too much, or to an amount that cannot be told."""
    sent = sum(upload.content.open().seek(0, io.SEEK_END) for upload in uploads)
    allowance = _Allowance(min(max(LEAST_BYTES, MOST_GROWTH * sent), limits.FILE_BYTES))
    for upload in uploads:
        allowance.name = upload.name
        try:
            allowance.measure(upload.content, _DEEPEST_PACKING)
        except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InvalidInput(f"{upload.name} cannot be unpacked: {error}.", "Download or save it again.") from None


class _Allowance:
    """Counts bytes as they are unpacked, and stops as soon as there are too many."""

    def __init__(self, most: int) -> None:
        self.name, self._most, self._spent = "", most, 0

    def measure(self, content: Content, depth: int) -> None:
        start = content.open().read(4)
        if start.startswith(sources.GZIP) and depth:
            self.measure(self._unpack(gzip.GzipFile(fileobj=content.open())), depth - 1)
        elif start == sources.ZIP and depth:
            with ZipFile(content.open()) as archive:
                self._measure_archive(archive, depth)
        elif start == sources.PARQUET:
            self._measure_parquet(content)
        elif start == sources.OLD_EXCEL:
            raise self._unmeasurable()

    def _spend(self, size: int) -> None:
        self._spent += size
        if self._spent > self._most:
            message = f"{self.name} unpacks to over {self._most >> 20:,} MiB, which is the limit for its size."
            raise InvalidInput(message, "Send it as plain CSV, or in parts.", code="unpacks_too_large")

    def _unmeasurable(self) -> InvalidInput:
        return InvalidInput(f"A server reads no workbooks but xlsx, and {self.name} is not one.", "Save it as xlsx.")

    def _unpack(self, stream: IO[bytes] | gzip.GzipFile) -> Content:
        content = Content()
        with stream:
            while block := stream.read(BLOCK_BYTES):
                self._spend(len(block))
                content.append(block)
        return content

    def _measure_archive(self, archive: ZipFile, depth: int) -> None:
        file_names = {path.rpartition("/")[2].lower() for path in archive.namelist()}
        if file_names & {"workbook.bin", "content.xml"}:
            raise self._unmeasurable()
        for member in archive.infolist():
            self.measure(self._unpack(archive.open(member)), depth - 1)
        if "workbook.xml" in file_names:
            self._measure_workbook(archive)

    def _measure_workbook(self, archive: ZipFile) -> None:
        """Count the cells that will be allocated, empty ones too, and each shared text as often as it is used."""
        from ledger.importing.readers import workbooks

        self._spend(_SHEET_CELL_BYTES * workbooks.allocated_cells(archive))
        tables = [path for path in archive.namelist() if path.lower().endswith("sharedstrings.xml")]
        lengths = [len(text) for path in tables for text in _SHARED_TEXT.split(archive.read(path))[1:]]
        for path in archive.namelist():
            places = (int(cell[1]) for cell in _SHARED_TEXT_CELL.finditer(archive.read(path)))
            self._spend(sum(lengths[place] for place in places if place < len(lengths)))

    def _measure_parquet(self, content: Content) -> None:
        """Count the cells, and each text of a dictionary as often as it is used."""
        import pyarrow as pa
        import pyarrow.parquet

        # The reader says what is wrong with a damaged file.
        with suppress(pa.ArrowException, OSError, ValueError):
            metadata = pyarrow.parquet.read_metadata(content.open())
            columns = [metadata.schema.column(place) for place in range(metadata.num_columns)]
            for group in map(metadata.row_group, range(metadata.num_row_groups)):
                for place, column in enumerate(columns):
                    chunk, cell_bytes = group.column(place), max(column.length, _PARQUET_CELL_BYTES)
                    self._spend(max(chunk.total_uncompressed_size, cell_bytes * max(chunk.num_values, group.num_rows)))
            texts = [column.path for column in columns if column.physical_type == "BYTE_ARRAY"]
            file = pyarrow.parquet.ParquetFile(content.open(), read_dictionary=texts)
            for batch in file.iter_batches(columns=texts, use_threads=False) if texts else ():
                self._spend(sum(map(_text_bytes, batch.columns)))


def _text_bytes(column: Any) -> int:
    """Return the size of an Arrow column once its dictionaries are spelled out."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type):
        return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0)
    if pa.types.is_struct(column.type):
        return sum(map(_text_bytes, column.flatten()))
    return _text_bytes(column.values) if hasattr(column, "values") else int(column.nbytes)
