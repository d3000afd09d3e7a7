"""Open a ledger for reading, and find its events by name."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.core import names
from ledger.core.access import Actor
from ledger.core.state import Event, LedgerState
from ledger.errors import InvalidInput, LedgerError, command, option
from ledger.store import lookups
from ledger.store.reader import Reader
from ledger.store.store import Store
from ledger.wording import quoted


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


def find_event(reader: Reader, name: str, *others: str) -> tuple[LedgerState, Event]:
    """The event with a name, an alias or a handle, in a state that also holds any `others`. All must exist."""
    event_names = [names.required(given, "event name") for given in (name, *others)]
    state = reader.state(reader.numbers(event_names))
    events = []
    for event_name in event_names:
        if (event := state.find(event_name)) is None:
            raise _unknown_event(reader, event_name)
        events.append(event)
    return state, events[0]


def _unknown_event(reader: Reader, name: str) -> InvalidInput:
    from ledger.parsing import suggestions

    otherwise = f"{command('list')} shows the events." if reader.exists else "Nothing has been recorded there yet."
    hint = suggestions.did_you_mean(name, lookups.all_event_names(reader), otherwise)
    return InvalidInput(f"The ledger has no event {quoted(name)}.", hint, code="unknown_event")


def row_limit(limit: int | None) -> int | None:
    """A number of rows to return, or None for all, which 0 also means."""
    if limit is not None and limit < 0:
        raise InvalidInput(f"{option('limit')} is {limit}.", "Give a number of rows, or 0 for all.")
    return limit or None
