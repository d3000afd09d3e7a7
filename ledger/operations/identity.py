"""Tell someone who the ledger takes them for."""

from dataclasses import dataclass

from ledger.core.access import Actor
from ledger.store.store import Store


@dataclass(frozen=True)
class Identity:
    """Who is asking, and the number of the ledger's last write. A visitor has no `name`."""

    name: str
    role: str
    last_write: int


def identity(store: Store, actor: Actor) -> Identity:
    """Say who you are, and which write is the ledger's last."""
    with store.read(actor) as reader:
        return Identity(actor.name, actor.role, reader.head.write.number)
