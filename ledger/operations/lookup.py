"""Open a ledger for reading, and find its events by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ledger.core import names
from ledger.core.access import Actor
from ledger.core.state import Event, LedgerState
from ledger.errors import InvalidInput, LedgerError, command, option
from ledger.store import lookups
from ledger.store.reader import Reader
from ledger.store.store import Store
from ledger.wording import listed, quoted


@contextmanager
def reading(store: Store, actor: Actor, *, must_exist: bool = False) -> Iterator[Reader]:
    """Read the ledger as it is now. One that does not exist reads as empty and says so, unless it `must_exist`."""
    with store.read(actor) as reader:
        if not reader.exists:
            if must_exist:
                hint = f"Check {option('db')}, or record a forecast first."
                raise LedgerError(f"There is no ledger at {store.backend.name}.", hint)
            store.feedback.say(f"There is no ledger at {store.backend.name} yet.")
        yield reader


def find_event(reader: Reader, name: str) -> tuple[LedgerState, Event]:
    """The event with a name, an alias, a handle or a unique title. It must exist."""
    state, (event,) = find_named(reader, [name])
    return state, state.owner(event)


def find_named(reader: Reader, given: Sequence[str], also: Sequence[str] = ()) -> tuple[LedgerState, list[Event]]:
    """The events that some names mean, even if they were joined to others. All must exist.

    The state `also` holds any events that have or had some other names.
    """
    event_names = [names.required(name, "event name") for name in given]
    state = reader.state(reader.numbers([*event_names, *also]))
    if not all(map(state.named, event_names)):
        event_names = [name if state.named(name) else _handle_by_title(reader, name) for name in event_names]
        state = reader.state(reader.numbers([*event_names, *also]))
    return state, list(filter(None, map(state.named, event_names)))


def find_outline(reader: Reader, name: str) -> tuple[LedgerState, Event]:
    """Like `find_event`, for a command that needs none of the event's forecasts and notes."""
    name = names.required(name, "event name")
    state, event = _outline_named(reader, name)
    if event is None:
        state, event = _outline_named(reader, _handle_by_title(reader, name))
    assert event
    return state, event


def find_if_present(reader: Reader, name: str) -> tuple[LedgerState, Event | None]:
    """Like `find_outline`, for a command that otherwise creates the event. A title must be a recent event's."""
    state, event = _outline_named(reader, name)
    if not event and lookups.ever_titled(reader, name, recent=True) and len(titled := _titled(reader, name)) == 1:
        return _outline_named(reader, f"@{titled[0].number}")
    return state, event


def _outline_named(reader: Reader, name: str) -> tuple[LedgerState, Event | None]:
    state = reader.outline(reader.remember(("numbers", name), lambda: reader.numbers([name])))
    return state, state.find(name)


def _titled(reader: Reader, title: str) -> list[Event]:
    """The events that have a title now, or that took over one that had it. Their forecasts are not read."""
    state = reader.state(lookups.ever_titled(reader, title), forecasts=False)
    titled = (event for event in state.events.values() if names.normalize(event.title) == names.normalize(title))
    return list(dict.fromkeys(state.owner(event) for event in titled if state.exists(event)))


def _handle_by_title(reader: Reader, title: str) -> str:
    titled = _titled(reader, title)
    if not titled:
        raise _unknown_event(reader, title)
    if len(titled) > 1:
        choices = listed([f"@{event.number} {quoted(event.name)}" for event in titled], 5)
        message = f"{len(titled):,} events have the title {quoted(title)}."
        raise InvalidInput(message, f"Give a name or a handle: {choices}.", code="ambiguous_title")
    return f"@{titled[0].number}"


def _unknown_event(reader: Reader, name: str) -> InvalidInput:
    from ledger.parsing import suggestions

    otherwise = f"{command('list')} shows the events." if reader.exists else "Nothing has been recorded there yet."
    hint = suggestions.did_you_mean(name, lookups.all_event_names(reader), otherwise)
    if names.handle(f"@{name}") and reader.numbers([f"@{name}"]):
        hint = f"Did you mean the handle @{name}?"
    return no_such_event(name, hint)


def no_such_event(name: str, hint: str) -> InvalidInput:
    """Return the error for a name that no event has."""
    return InvalidInput(f"The ledger has no event {quoted(name)}.", hint, code="unknown_event")


def row_limit(limit: int | None) -> int | None:
    """A number of rows to return, or None for all, which 0 also means."""
    if limit is not None and limit < 0:
        raise InvalidInput(f"{option('limit')} is {limit}.", "Give a number of rows, or 0 for all.")
    return limit or None
