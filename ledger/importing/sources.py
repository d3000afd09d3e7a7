"""From a path, a stream or a DataFrame to a table."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TextIO, TypeAlias
from zipfile import BadZipFile, ZipFile

from ledger.errors import InvalidInput, file_errors, option
from ledger.importing import adapters
from ledger.importing.adapters import metaculus, survey
from ledger.importing.layout import Layout
from ledger.importing.readers import delimited, json_rows
from ledger.importing.readers.content import BLOCK_BYTES, Content, check_size
from ledger.importing.table import Recognise, Table
from ledger.wording import listed, quoted

if TYPE_CHECKING:
    import pandas as pd


class Upload(NamedTuple):
    """A source that came from another machine. Its name is only text. A DataFrame comes as Parquet."""

    name: str
    content: Content
    was_frame: bool = False


Source: TypeAlias = "str | os.PathLike[str] | IO[bytes] | IO[str] | pd.DataFrame | Upload"

FRAME_NAME = "the DataFrame"
_MOST_CHAOS = 0.2
"""Almost any bytes are Windows-1252, so they must also look like text."""
GZIP, ZIP, PARQUET, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_ENCODING_HINT = (
    f"If it is text, name its encoding, as in {option('encoding', 'utf-8')} or {option('encoding', 'cp1251')}."
)


def read(source: Source, layout: Layout, recognise: Recognise) -> Table:
    """Return the table in a source, reshaped as the layout asks."""
    adapt = adapters.named(layout.adapter)
    if layout.wide_questions:
        recognise = survey.recogniser(recognise)
    if is_frame(source) and layout.adapter == "metaculus":
        raise metaculus.not_an_export("The DataFrame")
    if isinstance(source, Upload) or not is_frame(source):
        table = _Reader(layout, recognise).table(*named_content(source))
    else:
        from ledger.importing.readers import frames

        table = frames.read(FRAME_NAME, source)  # type: ignore[arg-type]
    table = adapt(table, layout)
    return survey.adapt(table, layout) if layout.wide_questions else table


def is_frame(source: Source) -> bool:
    """Return whether a source is to be taken for a DataFrame: it is neither a path nor a stream."""
    if isinstance(source, Upload):
        return source.was_frame
    return not isinstance(source, str | os.PathLike) and not callable(getattr(source, "read", None))


def named_content(source: Any) -> tuple[str, Content]:
    """Return what messages call a path, a stream or an upload, and its bytes."""
    if isinstance(source, Upload):
        return source.name, source.content
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InvalidInput("Nothing is piped to standard input.", "Name a file, or pipe one in.")
        return "standard input", Content.of_stream("standard input", sys.stdin.buffer)
    if not isinstance(source, str | os.PathLike):
        return "the stream", Content.of_stream("the stream", source)
    name = os.fspath(source).encode(errors="replace").decode()
    with file_errors("read", source, InvalidInput):
        return name, Content.of_path(name, Path(source).expanduser())


def _starts_with(content: Content, signature: bytes) -> bool:
    return content.open().read(len(signature)) == signature


def _encoding(content: Content) -> str | None:
    """Return UTF-8, UTF-16 or Windows-1252, judging by the first block that is not ASCII; or None for another."""
    blocks = iter(partial(content.open().read, BLOCK_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii()), b"")
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    with suppress(UnicodeError):
        codecs.getincrementaldecoder("utf-8")().decode(sample + next(blocks, b""), final=not next(blocks, b""))
        return "utf-8"
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=["cp1252"], threshold=_MOST_CHAOS, preemptive_behaviour=False)
    return "cp1252" if any(match.encoding == "cp1252" for match in matches) else None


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

    def table(self, name: str, content: Content) -> Table:
        if _starts_with(content, GZIP):
            with _unpacking(name):
                content = Content.of_stream(name, gzip.GzipFile(fileobj=content.open()))
        if _starts_with(content, ZIP):
            with _unpacking(name), ZipFile(content.open()) as archive:
                return self._archive(name, content, archive)
        if self.layout.adapter == "metaculus":
            raise metaculus.not_an_export(name)
        return self._single(name, content)

    def _single(self, name: str, content: Content) -> Table:
        if _starts_with(content, OLD_EXCEL):
            return self._workbook(name, content)
        if _starts_with(content, PARQUET):
            from ledger.importing.readers import parquet

            return parquet.read(name, content)
        return self._text(name, content)

    def _archive(self, name: str, content: Content, archive: ZipFile, *, is_nested: bool = False) -> Table:
        check_size(name, sum(member.file_size for member in archive.infolist()))
        paths = [path for path in archive.namelist() if not path.endswith("/") and "__MACOSX" not in path]
        members = {Path(path).name: path for path in paths}

        def unpacked(member: str) -> Content:
            with archive.open(members[member]) as file:
                return Content.of_stream(name, file)

        if members.keys() >= set(metaculus.FILES):
            if self.layout.adapter != "metaculus":
                raise InvalidInput(f"{name} looks like a Metaculus export.", adapters.layout_hint(name, "metaculus"))
            return metaculus.join(*(self._text(member, unpacked(member)) for member in metaculus.FILES))
        if self.layout.adapter == "metaculus":
            raise metaculus.not_an_export(name)
        if {"workbook.xml", "workbook.bin", "content.xml"} & members.keys():
            return self._workbook(name, content)
        if len(paths) != 1 or is_nested:
            raise InvalidInput(f"{name} should hold one table, but holds: {listed(paths)}.", "Unpack it first.")
        inner = unpacked(*members)
        if _starts_with(inner, ZIP):
            with ZipFile(inner.open()) as workbook:
                return self._archive(name, inner, workbook, is_nested=True)
        return self._single(name, inner)

    def _workbook(self, name: str, content: Content) -> Table:
        from ledger.importing.readers import workbooks

        return workbooks.read(name, content, self.recognise, self.layout.sheet)

    def _text(self, name: str, content: Content) -> Table:
        encoding = self.layout.encoding or _encoding(content)
        if encoding is None:
            raise InvalidInput(f"{name} is not text in UTF-8, UTF-16 or Windows-1252.", _ENCODING_HINT)
        try:
            codec = "utf-8-sig" if "\ufeff".encode(encoding, "ignore") == codecs.BOM_UTF8 else encoding
        except (LookupError, ValueError):
            raise InvalidInput(f"{quoted(encoding)} is not an encoding.", _ENCODING_HINT) from None

        @contextmanager
        def open_text() -> Iterator[TextIO]:
            try:
                yield io.TextIOWrapper(content.open(), codec, newline="")
            except UnicodeError:
                raise InvalidInput(f"{name} is not text in {encoding}.", _ENCODING_HINT) from None

        with open_text() as text:
            is_json = name.lower().endswith((".json", ".jsonl", ".ndjson")) or json_rows.START.match(text.read(4096))
        if not is_json:
            return delimited.read(name, open_text, self.recognise)
        with open_text() as text:
            return json_rows.read(name, text)
