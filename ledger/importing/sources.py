"""From a path, a stream or a DataFrame to a table."""

import codecs
import gzip
import io
import math
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias
from zipfile import BadZipFile, ZipFile

from charset_normalizer import from_bytes

from ledger.core import limits
from ledger.errors import InvalidInput, file_errors, option
from ledger.importing import adapters, delimited, records
from ledger.importing.layout import Layout
from ledger.importing.table import Recognise, Table
from ledger.wording import listed, quoted

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | IO[bytes] | IO[str] | pd.DataFrame"

_MOST_CHAOS = {"utf_8": math.inf, "utf_16": math.inf, "cp1252": 0.2}
"""The encodings that need no option, in order. Almost any bytes are cp1252, so that must also look like text."""
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read(source: Source, layout: Layout, recognise: Recognise) -> Table:
    """The table in a source, after the layout's adapter if it has one."""
    if isinstance(source, str | os.PathLike | io.IOBase):
        table = _Reader(layout, recognise).table(*_contents(source))
    else:
        from ledger.importing import frames

        table = frames.read("the DataFrame", source)  # type: ignore[arg-type]
    return adapters.fatebook(table) if layout.adapter == "fatebook" else table


def _contents(source: Any) -> tuple[str, bytes]:
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InvalidInput("Nothing is piped to standard input.", "Name a file, or pipe one in.")
        return "standard input", _limited("standard input", sys.stdin.buffer)
    if isinstance(source, io.IOBase):
        return "the stream", _limited("the stream", source)
    path, name = Path(source).expanduser(), os.fspath(source).encode(errors="replace").decode()
    with file_errors("read", source, InvalidInput), path.open("rb") as file:
        _check_size(name, path.stat().st_size)
        return name, _limited(name, file)


def _limited(name: str, stream: Any) -> bytes:
    data = io.BytesIO()
    while part := stream.read(1 << 24):
        data.write(part.encode() if isinstance(part, str) else part)
        _check_size(name, data.tell())
    return data.getvalue()


def _check_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        message = f"{name} holds more than the limit of {limits.FILE_BYTES / 1024**3:g} GiB, unpacked."
        raise InvalidInput(message, "Split it, and import the parts one by one.")


def _encoding(data: bytes) -> str | None:
    """The library's own ranking prefers tidy-looking text, and would read a short UTF-8 file with a € as cp1252."""
    matches = from_bytes(data, cp_isolation=list(_MOST_CHAOS), threshold=math.inf, preemptive_behaviour=False)
    chaos = {match.encoding: match.chaos for match in matches}
    return next((name for name, most in _MOST_CHAOS.items() if chaos.get(name, math.inf) < most), None)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInput(f"{name} cannot be unpacked: {error}.", "Download or save it again.") from None


class _Reader:
    """Tells the format from the first bytes, since names and standard input do not."""

    def __init__(self, layout: Layout, recognise: Recognise) -> None:
        self.layout, self.recognise = layout, recognise

    def table(self, name: str, data: bytes) -> Table:
        if data.startswith(b"\x1f\x8b"):
            with _unpacking(name):
                _check_size(name, int.from_bytes(data[-4:], "little"))
                data = _limited(name, gzip.GzipFile(fileobj=io.BytesIO(data)))
        if data.startswith(b"PK\x03\x04"):
            with _unpacking(name), ZipFile(io.BytesIO(data)) as archive:
                return self._archive(name, data, archive)
        if self.layout.adapter == "metaculus":
            raise InvalidInput(f"{name} is not a ZIP file.", "Give the ZIP as Metaculus supplies it.")
        return self._single(name, data)

    def _single(self, name: str, data: bytes) -> Table:
        if data.startswith(_OLD_EXCEL):
            return self._workbook(name, data)
        if data.startswith(b"PAR1"):
            from ledger.importing import frames

            return frames.read_parquet(name, data)
        return self._text(name, data)

    def _archive(self, name: str, data: bytes, archive: ZipFile) -> Table:
        _check_size(name, sum(member.file_size for member in archive.infolist()))
        members = {Path(m).name: m for m in archive.namelist() if not m.endswith("/") and "__MACOSX" not in m}
        if {"workbook.xml", "workbook.bin", "content.xml"} & members.keys():
            from ledger.importing import workbooks

            workbooks.check_extent(name, archive)
            return self._workbook(name, data)
        if members.keys() >= set(adapters.METACULUS_FILES):
            if self.layout.adapter != "metaculus":
                raise InvalidInput(f"{name} looks like a Metaculus export.", adapters.layout_hint(name, "metaculus"))
            return adapters.metaculus(*(self._text(f, archive.read(members[f])) for f in adapters.METACULUS_FILES))
        if len(members) != 1 or self.layout.adapter == "metaculus":
            wanted = " and ".join(adapters.METACULUS_FILES) if self.layout.adapter else "one table"
            raise InvalidInput(f"{name} should hold {wanted}, but holds: {listed(members)}.", "Unpack it first.")
        return self._single(name, archive.read(members.popitem()[1]))

    def _workbook(self, name: str, data: bytes) -> Table:
        from ledger.importing import workbooks

        return workbooks.read(name, data, self.recognise, self.layout.sheet)

    def _text(self, name: str, data: bytes) -> Table:
        encoding = self.layout.encoding or _encoding(data)
        hint = (
            f"If it is text, name its encoding, as in {option('encoding', 'utf-8')} or {option('encoding', 'cp1251')}."
        )
        if encoding is None:
            raise InvalidInput(f"{name} is not text in UTF-8, UTF-16 or Windows-1252.", hint)
        try:
            codec = "utf-8-sig" if "\ufeff".encode(encoding, "ignore") == codecs.BOM_UTF8 else encoding
        except LookupError:
            raise InvalidInput(f"{quoted(encoding)} is not an encoding.", hint) from None

        def text() -> io.TextIOWrapper:
            return io.TextIOWrapper(io.BytesIO(data), codec, newline="")

        try:
            if name.lower().endswith((".json", ".jsonl", ".ndjson")) or records.START.match(text().read(4096)):
                return records.read(name, text().read())
            return delimited.read(name, text, self.recognise)
        except UnicodeError:
            raise InvalidInput(f"{name} is not text in {encoding}.", hint) from None
