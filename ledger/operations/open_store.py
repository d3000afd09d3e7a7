"""Open a location as a store, whether it is a database or a bundle."""

import os
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.core.access import Actor
from ledger.feedback import Feedback
from ledger.store.location import Location, is_bundle
from ledger.store.reader import Reader
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.proof.tokens import Roots


def open_store(location: Location, feedback: Feedback, trust: str | os.PathLike[str] | None = None) -> Store:
    """Return the store at a location. Nothing is read or created yet."""
    if isinstance(location, Path) and is_bundle(location):
        return _BundleStore(location, feedback, trust)
    return Store(location, feedback, trust)


def trusted_roots(store: Store, trust: str | os.PathLike[str] | None = None) -> "Roots | None":
    """Load the roots in the given file, else in the one that the store was opened with, if there is either."""
    if (path := trust or store.trust) is None:
        return None
    from ledger.proof import tokens

    return tokens.load_roots(path)


class _BundleStore(Store):
    """A whole bundle, which is verified and loaded into memory when it is first read."""

    bundle: Path

    def __init__(self, path: Path, feedback: Feedback, trust: str | os.PathLike[str] | None) -> None:
        super().__init__(None, Feedback(), trust)
        self.location = self.bundle = path
        self.feedback = feedback
        self._loading, self._is_loaded = threading.Lock(), False

    def read(self, actor: Actor) -> AbstractContextManager[Reader]:  # type: ignore[override]
        from ledger.operations.verifying import load_bundle

        with self._loading:
            if not self._is_loaded:
                load_bundle(self.bundle, self, trusted_roots(self))
                self._is_loaded = True
        return super().read(actor)
