"""Invite people from a page. A form can be sent twice, so a link is replaced only by someone who names that link."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.errors import InvalidInput
from ledger.operations import desk, members
from ledger.operations.members import Invited, InviteRequest
from ledger.store import desk_lookups, invitations
from ledger.store.store import Store
from ledger.wording import quoted

MOST_NAMES = 200

_INVITING = threading.Lock()
"""Held from the look at a name's link until its new one is made, since a double tap sends two requests at once."""


@dataclass(frozen=True)
class Link:
    """The link that someone holds. `number` tells it from their earlier and later ones, and is no secret."""

    name: str
    role: str
    number: int


@dataclass(frozen=True)
class Turnout:
    """How many questions are open, and how many of them each forecaster has answered, by normalized name."""

    open_questions: int
    answers: dict[str, int]

    def of(self, name: str) -> int:
        """Return how many of the open questions someone has answered."""
        return self.answers.get(names.normalize(name), 0)


def link_of(store: Store, actor: Actor, name: str) -> Link:
    """Return the link that someone holds now."""
    if link := _link(store, actor, name):
        return link
    raise InvalidInput(f"{quoted(name)} has no link.", "It may have been revoked.", code="unknown_member")


def invite_new(store: Store, actor: Actor, people: Sequence[str], role: str, url: str) -> list[Invited | Link]:
    """Invite those who have no link, and return the link of each of the others. One bad name refuses them all."""
    actor.require(Right.INVITE)
    if not people:
        raise InvalidInput("There are no names here.", "Put one on each line.")
    if len(people) > MOST_NAMES:
        raise InvalidInput(
            f"There are {len(people):,} names; the limit is {MOST_NAMES} at a time.", "Paste them in parts."
        )
    checked = [names.forecaster(name) for name in people]
    with _INVITING:
        return [
            _link(store, actor, name) or members.invite(store, actor, InviteRequest(name, role, url))
            for name in checked
        ]


def replace_link(store: Store, actor: Actor, request: InviteRequest, number: int) -> Invited | Link:
    """Replace someone's link if it is still the one with that number. Otherwise return the one that they hold."""
    with _INVITING:
        link = link_of(store, actor, request.name)
        return members.invite(store, actor, request) if link.number == number else link


def turnout(store: Store, actor: Actor) -> Turnout:
    """Count the answers to the open questions. This looks at every event."""
    actor.require(Right.READ_OPEN)
    with store.read(actor) as reader:
        last = reader.last_event()
        numbers = desk_lookups.possibly_unresolved(reader, 1, last, last, due=False)
        state = reader.state(numbers, forecasts=False)
        still_open = [
            event.number
            for event in state.events.values()
            if event.is_open(reader.now) and not event.same_as and desk.exists(reader, state, event.number)
        ]
        return Turnout(len(still_open), dict(desk_lookups.answer_counts(reader, state, still_open)))


def _link(store: Store, actor: Actor, name: str) -> Link | None:
    actor.require(Right.INVITE)
    with store.read(actor) as reader:
        last = invitations.last(reader.session, names.normalize(names.required(name, "member's name")))
    return Link(last.name, last.role, last.id) if last and last.role else None
