"""The closes and due dates of unresolved events, as an iCalendar file (RFC 5545)."""

from datetime import UTC, date, datetime, timedelta

import icalendar
import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.reminders import Reminders
from ledger.core import times
from ledger.core.entries import Change, Resolution
from ledger.core.state import Event
from ledger.core.times import NEVER
from ledger.store.reader import Reader


class _Text(icalendar.vText):
    """Text that reads back as it was written. The library would turn the `\\N` of `C:\\New` into a line break."""

    def to_ical(self) -> bytes:
        return b"\\\\".join(icalendar.vText(part).to_ical() for part in self.split("\\"))


def calendar(reader: Reader, dataset: Dataset) -> str:
    """An entry for each close and each due date. It holds names and titles, and no forecast, note or tag."""
    is_dated = dataset.events.is_unresolved & (Reminders(reader, dataset).asked_at < NEVER)
    numbers = np.flatnonzero(is_dated).tolist()
    events = reader.state(numbers, forecasts=False).events
    file = icalendar.Calendar()
    file.add("prodid", "-//forecast-ledger//ledger//EN")
    file.add("version", "2.0")
    for number in numbers:
        for field in ("closes", "due"):
            if when := dataset.calendar.value(events[number].detail(field)):
                file.add_component(_entry(dataset, events[number], field, when))
    return bytes(file.to_ical()).decode()


def _entry(dataset: Dataset, event: Event, field: str, when: date | datetime) -> icalendar.Event:
    """The UID rests on the ledger's id and the event's number, which no rename or new date changes."""
    revisions = _revision_times(dataset, event)
    entry = icalendar.Event()
    entry.add("uid", f"{dataset.header.id}-{event.number}-{field}")
    entry.add("sequence", len(revisions))
    entry.add("dtstamp", times.utc(max(revisions, default=event.declaration.write.recorded)))
    title = f" ({event.title})" if event.title not in ("", event.name) else ""
    entry.add("summary", _Text(f"{field.capitalize()}: {event.name}{title}"))
    if isinstance(when, datetime):
        entry.add("dtstart", when.astimezone(UTC))
    else:
        entry.add("dtstart", when)
        entry.add("dtend", when + timedelta(days=1))
    # Some calendars read a description as HTML, so it holds none of the user's text.
    if field == "due":
        entry.add("description", f"The outcome of @{event.number} is due.")
    else:
        moment = "this time" if isinstance(when, datetime) else "the start of this day"
        entry.add("description", f"No forecast is taken from {moment}. Its handle is @{event.number}.")
    entry.add("class", "PRIVATE")
    entry.add("transp", "TRANSPARENT")
    return entry


def _revision_times(dataset: Dataset, event: Event) -> list[int]:
    """When an event was changed or resolved, and when any of that was taken back. The list only ever grows."""
    writes = {entry.write for entry in event.entries if isinstance(entry, Change | Resolution)}
    taken_back = [int(dataset.writes.retracted_at[write.number - 1]) for write in writes]
    return [write.recorded for write in writes] + [time for time in taken_back if time < NEVER]
