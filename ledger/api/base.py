"""What all of a Ledger's methods share: where it is, who is forecasting, and the way in."""

import getpass
import os
from functools import cached_property
from pathlib import Path
from typing import Self

from ledger.core.access import Actor
from ledger.errors import InvalidInput
from ledger.feedback import Feedback
from ledger.operations.open_store import open_store
from ledger.parsing.values import as_text
from ledger.store import location
from ledger.store.store import Store

FilePath = str | os.PathLike[str]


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

    @cached_property
    def _store(self) -> Store:
        return open_store(self._location, self._feedback, self._trust)

    @property
    def _actor(self) -> Actor:
        return Actor(self._who(None))

    def _who(self, as_: str | None) -> str:
        """Return the name given, else the ledger's forecaster, else LEDGER_FORECASTER, else the login name."""
        if isinstance(as_, tuple):
            raise InvalidInput("A forecast has one forecaster.", "Give one name.")
        given = self._forecaster or os.environ.get("LEDGER_FORECASTER") if as_ is None else as_
        if given or as_ is not None:
            return as_text(given)
        try:
            return getpass.getuser()
        except (KeyError, OSError):
            return ""
