"""What all of a Ledger's methods share: where it is, who is forecasting, and the way in."""

import getpass
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from ledger.core.access import Actor
from ledger.core.pending import PendingWrite
from ledger.errors import DamagedLedger, InvalidInput
from ledger.feedback import Feedback
from ledger.parsing.values import as_text
from ledger.store import location
from ledger.store.store import Plan, Store

if TYPE_CHECKING:
    from ledger.proof.tokens import Roots

FilePath = str | os.PathLike[str]
T = TypeVar("T")


class Base:
    def __init__(
        self,
        db: FilePath | None = None,
        *,
        forecaster: str | None = None,
        trust: FilePath | None = None,
        feedback: Feedback | None = None,
    ) -> None:
        self._named = location.named(db)
        self._location = self._named or location.nearest()
        self._forecaster = forecaster
        self._trust = trust
        self._feedback = feedback or Feedback()

    def __repr__(self) -> str:
        return f"Ledger({str(self._location)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of any connection to a server. The ledger can still be used afterwards."""
        if store := self.__dict__.pop("_store", None):
            store.close()

    @property
    def location(self) -> Path | str:
        """The ledger's path, or its URL without the password."""
        return self._location if isinstance(self._location, Path) else str(self._location)

    @property
    def _bundle(self) -> Path | None:
        place = self._location
        return place if isinstance(place, Path) and location.is_bundle(place) else None

    @cached_property
    def _store(self) -> Store:
        if self._bundle is None:
            return Store(self._location, self._feedback)
        from ledger.proof import unbundle

        opened = unbundle.read(self._bundle, (), self._roots(None))
        if not opened.verification.ok:
            message = f"{self._bundle} does not verify as a bundle: {opened.verification.findings[0]}"
            raise DamagedLedger(message, "`ledger verify` lists every finding.")
        if opened.verification.excerpt:
            raise InvalidInput(f"{self._bundle} holds one event, not a whole record.", "It can only be verified.")
        return Store.holding(opened.writes, opened.stamps)

    def _roots(self, trust: FilePath | None) -> "Roots | None":
        if (path := trust or self._trust) is None:
            return None
        from ledger.proof import tokens

        return tokens.load_roots(path)

    def _database(self) -> Store:
        """The store, for work that a bundle cannot serve."""
        if self._bundle:
            raise InvalidInput(
                f"{self._bundle} is a folder or a bundle, not a database.", "Give --db a ledger's file or URL."
            )
        return self._store

    def _write(self, plan: Plan[T], source: str = "", *, dry_run: bool = False) -> tuple[PendingWrite, T]:
        return self._database().write(self._actor, plan, source, dry_run=dry_run)

    @property
    def _actor(self) -> Actor:
        return Actor(self._who(None))

    def _who(self, as_: str | None) -> str:
        if isinstance(as_, tuple):
            raise InvalidInput("A forecast has one forecaster.", "Give one name.")
        given = self._forecaster or os.environ.get("LEDGER_FORECASTER") if as_ is None else as_
        if given or as_ is not None:
            return as_text(given)
        try:
            return getpass.getuser()
        except (KeyError, OSError):
            return ""
