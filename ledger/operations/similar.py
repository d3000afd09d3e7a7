"""Find the open events that a new name may be a slip for, with work that does not grow with the ledger."""

from dataclasses import dataclass

from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.operations import lookup
from ledger.operations.receipts import SimilarEvent
from ledger.parsing import suggestions
from ledger.parsing.arguments import Request
from ledger.store import lookups
from ledger.store.reader import Reader
from ledger.store.store import Store

_MOST_CHECKED = 20
_MOST_SHOWN = 3


@dataclass(frozen=True)
class SimilarRequest(Request):
    """The arguments of `Ledger.similar`."""

    event: str


def similar(store: Store, actor: Actor, request: SimilarRequest) -> tuple[SimilarEvent, ...]:
    """Return the open events that a name may be a slip for. There are none if it means an event already."""
    actor.require(Right.READ_OPEN)
    name = names.required(request.event, "event name")
    with store.read(actor) as reader:
        _, event = lookup.find_if_present(reader, name)
        return () if event else similar_events(reader, name)


def similar_events(reader: Reader, name: str) -> tuple[SimilarEvent, ...]:
    """Return the open events whose name is nearly this new one, or whose handle is this without its `@`."""
    handle = names.handle(f"@{name}")
    if handle:
        numbers = [handle]
    else:
        numbers = suggestions.slips(name, lookups.recent_names_like(reader, name, suggestions.identifiers(name)))
    if not (numbers := numbers[:_MOST_CHECKED]):
        return ()
    state = reader.state(reader.numbers([f"@{number}" for number in numbers]), forecasts=False)
    events = dict.fromkeys(filter(None, (state.find(f"@{number}") for number in numbers)))
    return tuple(
        SimilarEvent(event.name, f"@{event.number}")
        for event in events
        # Where events are named by numbers, another number is another name.
        if event.is_open(reader.now) and not (handle and event.name.isdigit())
    )[:_MOST_SHOWN]
