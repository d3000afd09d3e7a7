"""Download a bundle from a served ledger."""

import io
import json
import zlib
from datetime import UTC
from pathlib import Path
from urllib.parse import urlencode
from zipfile import BadZipFile, ZipFile

from ledger import outputs
from ledger.errors import InvalidInput, file_errors
from ledger.operations.prove import BundleRequest
from ledger.proof.bundle import Bundle
from ledger.proof.checkpoint import Checkpoint, load_checkpoints
from ledger.remote import wire
from ledger.remote.connection import Connection


def bundle(connection: Connection, request: BundleRequest) -> Bundle:
    """Save the server's bundle as a ZIP or a folder, whole or not at all. With notes, it is private."""
    path, public = Path(request.output).expanduser(), not request.notes
    with file_errors("write", path):
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InvalidInput(f"{path} exists already.", "Choose a new name for the bundle.")
    query = [("checkpoint", posted.line) for posted in dict.fromkeys(load_checkpoints(request.checkpoint))]
    query += [("event", request.event)] if request.event is not None else []
    query += [("notes", "true")] if request.notes else []
    answer = connection.send("GET", f"/api/bundle?{urlencode(query, errors='replace')}")
    try:
        summary = json.loads(answer.headers[wire.BUNDLE_HEADER])
        counts = (int(summary[name]) for name in ("entries", "tokens", "notes"))
        written = Bundle(path, wire.from_json(Checkpoint, summary["checkpoint"], UTC), *counts)
        with file_errors("write", path):
            _save(answer.body, path, public=public)
    except (*wire.MISFITS, BadZipFile, zlib.error):
        raise connection.other_version() from None
    return written


def _save(zipped: bytes, path: Path, *, public: bool) -> None:
    outputs.create_folder(path.absolute().parent, public=public)
    with outputs.partial_path(path) as partial, ZipFile(io.BytesIO(zipped)) as archive:
        if path.suffix.lower() == ".zip":
            outputs.create_file(partial, public=public)
            partial.write_bytes(zipped)
            outputs.move_to_new_name(partial, path)
            return
        outputs.create_folder(partial, public=public)
        archive.extractall(partial)  # It keeps every name inside the folder.
        for unpacked in () if public else partial.rglob("*"):
            outputs.make_private(unpacked)
        outputs.replace(partial, path, public=public)
