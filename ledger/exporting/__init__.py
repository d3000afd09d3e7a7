"""Write the record as files that other tools, and an import, can read."""

import base64
import json
from itertools import islice
from typing import IO

from ledger.core import encoding, times
from ledger.core.encoding import Leaves
from ledger.core.entries import Header, Retraction, WriteRecord
from ledger.core.state import LedgerState
from ledger.exporting.csv_layout import CsvLayout, standing_events
from ledger.store import rows, whole_record
from ledger.store.reader import Reader

_WRITES_AT_ONCE = 10_000
_NO_EVENT = (Header, Retraction)


def write_json(file: IO[str], reader: Reader) -> None:
    """Write every entry in its canonical form, with the text of its note, then the writes and the timestamps."""
    header = reader.header
    about = {"format": reader.head.write.format, "id": header.id, "zone": header.zone, "metric": header.metric}
    file.write(f'{{"ledger":{json.dumps(about)},\n"entries":[')
    separator = "\n"
    with rows.decoding(reader.name):
        for run in whole_record.leaves(reader):
            if run.lines:
                file.write(separator)
                file.write(_with_note_texts(run)[:-1].replace(b"\n", b",\n").decode())
                separator = ",\n"
        file.write('\n],\n"writes":[')
        log, separator = map(_log_item, reader.write_records()), ""
        while items := list(islice(log, _WRITES_AT_ONCE)):
            file.write(separator + json.dumps(items)[1:-1])
            separator = ", "
    stamps = [
        {
            "size": stamp.size,
            "root": stamp.root.hex(),
            "time": times.format_instant(stamp.time),
            "token": base64.b64encode(stamp.token).decode(),
        }
        for stamp in reader.stamps()
    ]
    file.write(f'],\n"stamps":{json.dumps(stamps)}}}\n')


def _with_note_texts(run: Leaves) -> bytes:
    """Return leaves with the key `note_text` added to those that have a note."""
    if not run.notes:
        return run.lines
    lines = encoding.split_lines(run.lines)
    notes = {b'"seq":%d' % note.seq: note.note for note in run.notes}
    for place, leaf in enumerate(lines):
        _, numbered, _ = leaf.split(b",", 2)
        if note := notes.get(numbered):
            lines[place] = b'%b,"note_text":%b}' % (leaf.removesuffix(b"}"), json.dumps(note).encode())
    return b"\n".join([*lines, b""])


def _log_item(record: WriteRecord) -> dict[str, object]:
    write = record.write
    return {
        "write": write.number,
        "recorded": times.format_instant(write.recorded),
        "command": write.command,
        "source": record.source,
        "author": write.author,
    }


def write_csv(file: IO[str], reader: Reader) -> None:
    """Write one row per forecast that can be scored, or per event that has none."""
    if whole_record.is_large(reader):
        from ledger.exporting import csv_columns

        with rows.decoding(reader.name):
            csv_columns.write(file, reader)
        return
    about_events = (
        entry for _, entries in whole_record.writes(reader) for entry in entries if not isinstance(entry, _NO_EVENT)
    )
    state = LedgerState(reader.calendar, reader.retracted, about_events)
    events = standing_events(state)
    layout = CsvLayout(events)
    file.write(layout.header_line())
    for event in events:
        layout.write_event(file, state, event)
