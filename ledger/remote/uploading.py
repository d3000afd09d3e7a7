"""Send an import's files, streams and DataFrames to a served ledger."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

from ledger.errors import InvalidInput
from ledger.importing import layout, sources
from ledger.importing.layout import ImportOptions
from ledger.importing.readers.content import BLOCK_BYTES, Content
from ledger.remote import wire

_ESCAPES = str.maketrans({'"': '\\"', "\\": "\\\\", "\r": " ", "\n": " "})


class _Part(NamedTuple):
    head: bytes
    content: Content


class Upload:
    """A multipart body. It is streamed, and can be sent again even if it came from standard input."""

    def __init__(self, request: ImportOptions) -> None:
        if not request.sources:
            raise InvalidInput("There is nothing to import.", "Give a path, a file or a DataFrame.")
        self._boundary = secrets.token_hex(16)
        self._parts: list[_Part] = []
        options = _options(request)
        if request.layout is not None:
            if (name := str(request.layout).lower()) in layout.BUILT_IN:
                options["layout"] = name
            else:
                file = layout.read_file(request.layout)
                self._add("layout_file", _holding(file.data), file)
        self._add("options", _holding(json.dumps(options).encode()))
        for source in request.sources:
            if sources.is_frame(source):
                from ledger.importing.readers import frames

                self._add("file", frames.as_parquet(source), sources.FRAME_NAME, wire.DATAFRAME_TYPE)
            else:
                name, content = sources.named_content(source)
                self._add("file", content, name)
        # The server checks the right to import history before it reads the body.
        self.target = "/api/import?history=true" if request.history else "/api/import"
        self.headers = {"Content-Type": f"multipart/form-data; boundary={self._boundary}"}

    def __iter__(self) -> Iterator[bytes]:
        for part in self._parts:
            yield part.head
            yield from iter(partial(part.content.open().read, BLOCK_BYTES), b"")
            yield b"\r\n"
        yield f"--{self._boundary}--\r\n".encode()

    def _add(self, field: str, content: Content, name: str = "", media_type: str = "application/octet-stream") -> None:
        of_file = f'; filename="{name.translate(_ESCAPES)}"\r\nContent-Type: {media_type}' if name else ""
        head = f'--{self._boundary}\r\nContent-Disposition: form-data; name="{field}"{of_file}\r\n\r\n'
        self._parts.append(_Part(head.encode(errors="replace"), content))


def _holding(data: bytes) -> Content:
    content = Content()
    content.append(data)
    return content


def _options(request: ImportOptions) -> dict[str, Any]:
    """Return the options that were given, as JSON. Pairs become mappings, since a key may hold an equals sign."""
    options: dict[str, Any] = {}
    for field in fields(request):
        value = getattr(request, field.name)
        if field.name in ("sources", "layout") or value == field.default:
            continue
        if field.name in layout.PAIRED:
            values: dict[str, dict[str, None]] = {}
            for key, item in value:
                values.setdefault(key, {})[item] = None
            value = {key: list(items) if len(items) > 1 else next(iter(items)) for key, items in values.items()}
        options[field.name.rstrip("_")] = wire.to_json(value)
    return options
