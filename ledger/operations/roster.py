"""Invite people from a page. A form can be sent twice, so a link is replaced only by someone who names that link."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.errors import InvalidInput
from ledger.operations import members
from ledger.operations.members import Invited, InviteRequest
from ledger.reports import questions
from ledger.store import invitations
from ledger.store.store import Store
from ledger.store.turnout import answer_counts
from ledger.wording import quoted

MOST_NAMES = 200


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
    actor.require(Right.INVITE)
    with store.read(actor) as reader:
        last = invitations.last(reader.session, names.normalize(names.required(name, "member's name")))
    if last and last.role:
        return Link(last.name, last.role, last.id)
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
    for key, count in Counter(map(names.normalize, checked)).items():
        if count > 1:
            name = next(name for name in checked if names.normalize(name) == key)
            raise InvalidInput(f"{quoted(name)} is here more than once.", "Give each person a name of their own.")
    return [_invite(store, actor, InviteRequest(name, role, url), replacing=0) for name in checked]


def replace_link(store: Store, actor: Actor, request: InviteRequest, number: int) -> Invited | Link:
    """Replace someone's link if it is still the one with that number. Otherwise return the one that they hold."""
    link = link_of(store, actor, request.name)
    return _invite(store, actor, request, replacing=number) if link.number == number else link


def turnout(store: Store, actor: Actor) -> Turnout:
    """Count the answers to the open questions."""
    actor.require(Right.READ_OPEN)
    with store.read(actor) as reader:
        numbers = questions.unresolved(reader).open
        return Turnout(len(numbers), dict(answer_counts(reader, reader.state(numbers, forecasts=False), numbers)))


def _invite(store: Store, actor: Actor, request: InviteRequest, *, replacing: int) -> Invited | Link:
    try:
        return members.invite(store, actor, request, replacing=replacing)
    except InvalidInput as error:
        if error.code != "other_link":
            raise
    return link_of(store, actor, request.name)
