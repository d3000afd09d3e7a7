"""The people of a served ledger: invite, revoke, list them, and recognise their secrets."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from ledger.core import names
from ledger.core.access import INVITED_ROLES, Actor, Right, Role
from ledger.errors import InvalidInput, command, option
from ledger.operations.lookup import reading
from ledger.parsing.addresses import DEFAULT_ADDRESS, read_address
from ledger.parsing.arguments import Request
from ledger.parsing.values import one_of
from ledger.store import invitations
from ledger.store.invitations import Invitation
from ledger.store.reader import Reader
from ledger.store.store import Store
from ledger.wording import quoted


@dataclass(frozen=True)
class InviteRequest(Request):
    """The arguments of `Ledger.invite`."""

    name: str
    role: str | None = None
    url: str | None = None


@dataclass(frozen=True)
class RevokeRequest(Request):
    """The arguments of `Ledger.revoke`."""

    name: str


@dataclass(frozen=True)
class Invited:
    """From `invite`. `link` holds the `token`, and neither can be shown again. `replaces` is true if they had one."""

    name: str
    role: str
    link: str = field(repr=False)
    token: str = field(repr=False)
    replaces: bool


@dataclass(frozen=True)
class Revoked:
    """From `revoke`. `new` is false if they had been revoked already."""

    name: str
    new: bool


@dataclass(frozen=True)
class Member:
    """Someone who can sign in, with when and by whom their present secret was made."""

    name: str
    role: str
    invited: datetime
    invited_by: str


def invite(store: Store, actor: Actor, request: InviteRequest, *, replacing: int | None = None) -> Invited:
    """Make a secret for a name, and end any that it had. A ledger that does not exist is created.

    With `replacing`, that must be the number of the name's present invitation, or 0 if it has none in force.
    """
    actor.require(Right.INVITE)
    name = names.forecaster(request.name)
    role = one_of(option("role"), request.role, (None, *INVITED_ROLES))
    address = request.url and str(read_address(request.url))
    token = new_secret()
    store.init(actor, None, None)
    with store.read(actor) as reader, reader.session.locked():
        session, key = reader.session, names.normalize(name)
        previous, newest = invitations.last(session, key), invitations.last(session)
        in_force = previous if previous and previous.role else None
        if replacing not in (None, in_force.id if in_force else 0):
            raise InvalidInput(f"The link of {quoted(name)} was changed meanwhile.", code="other_link")
        # A forecast may have been written while this waited for the lock.
        last_write = Reader(session, reader.now, actor).head.write.number
        invitation = Invitation(
            id=0,
            name=previous.name if previous else name,
            key=key,
            role=role or (in_force.role if in_force else "member"),
            digest=_digest(token),
            address=address or (newest.address if newest else str(DEFAULT_ADDRESS)),
            author=actor.name,
            recorded=reader.now,
            after_write=_private_until(actor, key, last_write),
        )
        invitations.append(session, invitation)
    link = join_link(invitation.address, token)
    return Invited(invitation.name, invitation.role, link, token, replaces=in_force is not None)


def _private_until(inviter: Actor, key: str, last_write: int) -> int:
    """Return the last write whose private parts a new secret must not open: the inviter, too, gets to see it."""
    if inviter.may(Right.READ_EVERYTHING):
        return 0
    return inviter.after_write if names.normalize(inviter.name) == key else last_write


def revoke(store: Store, actor: Actor, request: RevokeRequest) -> Revoked:
    """End a name's secret, and so its sessions. Its forecasts stay."""
    actor.require(Right.INVITE)
    name = names.required(request.name, "member's name")
    store.require_database()
    with reading(store, actor, must_exist=True) as reader, reader.session.locked():
        previous = invitations.last(reader.session, names.normalize(name))
        if previous is None:
            hint = f"{command('members')} lists the members."
            raise InvalidInput(f"{quoted(name)} was never invited.", hint, code="unknown_member")
        if previous.role:
            address = (invitations.last(reader.session) or previous).address
            ended = previous._replace(role="", digest="", address=address, author=actor.name, recorded=reader.now)
            invitations.append(reader.session, ended)
    return Revoked(previous.name, new=bool(previous.role))


def members(store: Store, actor: Actor) -> tuple[Member, ...]:
    """Return everyone who can sign in, by name."""
    actor.require(Right.INVITE)
    with reading(store, actor) as reader:
        return tuple(
            Member(invitation.name, invitation.role, reader.calendar.local(invitation.recorded), invitation.author)
            for invitation in invitations.in_force(reader.session)
        )


def holder_of(store: Store, secret: str) -> Actor | None:
    """Return the person whose secret this is, unless it was replaced or revoked."""
    with store.backend.session() as session:
        invitation = invitations.with_digest(session, _digest(secret))
    return invitation and Actor(invitation.name, cast(Role, invitation.role), invitation.after_write)


class Holders:
    """Recognises any number of secrets that it has met with one query. A revocation by any process counts at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._newest: Invitation | None = None
        self._known: dict[str, Actor] = {}

    def of(self, given: Sequence[str]) -> list[Actor | None]:
        """Return the holder of each secret, as `holder_of` does. One thread at a time may call this."""
        with self._store.backend.session() as session:
            if (newest := invitations.last(session)) != self._newest:
                self._newest, self._known = newest, {}
        for secret in set(given) - self._known.keys():
            if holder := holder_of(self._store, secret):
                self._known[secret] = holder
        return [self._known.get(secret) for secret in given]


def host(store: Store, name: str) -> Actor:
    """Return whoever runs the server. Once anyone has been invited, they see no more than another organiser."""
    with store.backend.session() as session:
        return Actor(name, "organiser" if invitations.last(session) else "owner")


def new_secret() -> str:
    """Return 192 random bits, as text that a double click selects whole."""
    return secrets.token_hex(24)


def join_link(address: str, secret: str) -> str:
    """Return the link that signs the holder of a secret in."""
    return f"{address}/join/{secret}"


def _digest(secret: str) -> str:
    """Return the hash that is stored for a secret. It is too long to guess, so one round of SHA-256 is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
