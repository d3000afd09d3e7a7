"""Send a `StoredRecord` between processes without pickle.

The bytes are an npz archive. It holds the record's arrays, and one JSON document for all else. In that document, a
value that JSON lacks is an object with one key, which names its type. Only the types listed here are ever built.
"""

import base64
import io
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from ledger.analysis.record import StoredEvents, StoredRecord
from ledger.core import entries
from ledger.errors import StorageError
from ledger.scoring.arrays import constant, is_constant
from ledger.store.columns import Coded, Ragged, Stated

FORMAT = 1
"""Raise this whenever a record's fields or columns change."""

_ENTRIES = (entries.Header, entries.Declaration, entries.Resolution, entries.Change, entries.Note, entries.Retraction)
_OTHERS = (StoredRecord, StoredEvents, Coded, Ragged, Stated, entries.Write, entries.WriteRecord, entries.Stamp)
_NAMED_TUPLES: dict[str, Any] = {kind.__name__: kind for kind in (*_ENTRIES, *_OTHERS)}


def to_bytes(record: StoredRecord) -> bytes:
    """Serialize a record. The bytes are not compressed."""
    arrays: dict[str, Any] = {}
    document = orjson.dumps({"format": FORMAT, "record": _encode(record, arrays)})
    archive = io.BytesIO()
    np.savez(archive, document=np.frombuffer(document, dtype=np.uint8), **arrays)
    return archive.getvalue()


def from_bytes(data: bytes) -> StoredRecord:
    """Rebuild a record. Raise StorageError if the bytes are not those of a record in this format."""
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            document = orjson.loads(arrays["document"].tobytes())
            if document["format"] != FORMAT:
                raise StorageError(
                    "The ledger's data was sent by another version of this program.", "Use one version at both ends."
                )
            record = _decode(document["record"], arrays)
        if not isinstance(record, StoredRecord):
            raise TypeError("not a record")
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise StorageError("The ledger's data did not arrive whole.", "Try again.") from error
    return record


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """Return a value as JSON can hold it, and move its arrays to `arrays`."""
    match value:
        case np.ndarray() if is_constant(value):
            return {"constant": [int(value[0]), len(value)]}
        case np.ndarray():
            name = f"array{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        case bytes():
            return {"bytes": base64.b64encode(value).decode()}
        case dict():
            return {"dict": [[key, _encode(item, arrays)] for key, item in value.items()]}
        case tuple():
            return {type(value).__name__: [_encode(item, arrays) for item in value]}
        case list():
            return [_encode(item, arrays) for item in value]
    return value


def _decode(value: Any, arrays: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    match kind:
        case "array":
            return arrays[content]
        case "constant":
            return constant(*content)
        case "bytes":
            return base64.b64decode(content)
        case "dict":
            return dict(_decode(content, arrays))
        case "tuple":
            return tuple(_decode(content, arrays))
    return _NAMED_TUPLES[kind](*_decode(content, arrays))
