"""The methods that prove the record, copy it and export it."""

from typing import IO, TYPE_CHECKING

from ledger.api.base import Base, FilePath
from ledger.operations import prove
from ledger.operations.prove import Posted
from ledger.operations.receipts import Copied, Stamped
from ledger.proof.checkpoint import Checkpoint

if TYPE_CHECKING:
    from ledger.proof.bundle import Bundle
    from ledger.proof.verify import Verification


class Proving(Base):
    def checkpoint(self, output: FilePath | None = None) -> Checkpoint:
        """Return the three lines that pin the record so far, to post in public before the events.

        Parameters
        ----------
        output : path, optional
            A file to write them to as well.

        Returns
        -------
        Checkpoint
            The ledger's `id`, its `size` in entries and their Merkle `root`. `str()` gives the three lines.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.checkpoint("posted.txt").size
        3
        """
        return prove.checkpoint(self._store, self._actor, prove.CheckpointRequest(output))

    def stamp(self, *, authority: str | None = None, trust: FilePath | None = None, timeout: float = 20) -> Stamped:
        """Have an RFC 3161 authority timestamp the record so far. Only a hash leaves this machine.

        Parameters
        ----------
        authority : str, optional
            The authority's URL. By default, the last one used.
        trust : path, optional
            A PEM file of the roots under which the token must be signed. By default, the ledger's `trust`.
        timeout : float, default 20
            How many seconds to wait for the answer.

        Returns
        -------
        Stamped
            The `checkpoint`, the `time` by which it existed, the `authority`, and whether the token is `new`.

        Raises
        ------
        LedgerError
            If the authority cannot be reached, or its token fails a check. Nothing is saved then.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.stamp(authority="https://tsa.example.org/tsr").new  # doctest: +SKIP
        True
        """
        return prove.stamp(self._store, self._actor, prove.StampRequest(authority, trust, timeout))

    def verify(
        self, bundle: FilePath | None = None, *, checkpoint: Posted = None, trust: FilePath | None = None
    ) -> "Verification":
        """Check every hash, rule and token of this ledger, or of a bundle.

        Parameters
        ----------
        bundle : path, optional
            A bundle's folder or ZIP, to check instead of this ledger.
        checkpoint : Checkpoint, path or a list of them, optional
            Checkpoints that were kept elsewhere. Without one, a history that was rewritten whole also passes.
        trust : path, optional
            A PEM file of the roots under which tokens must be signed. By default, the ledger's `trust`.

        Returns
        -------
        Verification
            Whether it is `ok`, and otherwise the `findings`. Damage is a finding, not an error.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> posted = ledger.checkpoint()
        >>> _ = ledger.resolve("rain", "yes")
        >>> result = ledger.verify(checkpoint=posted)
        >>> result.ok, result.entries, result.checkpoints
        (True, 4, 1)
        """
        return prove.verify(self._store, self._actor, prove.VerifyRequest(bundle, checkpoint, trust))

    def bundle(
        self, output: FilePath, *, event: str | None = None, notes: bool = False, checkpoint: Posted = None
    ) -> "Bundle":
        """Write the record, or one event's part of it, as files that a stranger can verify.

        Parameters
        ----------
        output : path
            A new folder, or a name that ends in `.zip`.
        event : str, optional
            Prove this event alone, and reveal nothing of the others.
        notes : bool, default False
            Include private notes.
        checkpoint : Checkpoint, path or a list of them, optional
            With `event`, posted checkpoints to prove it against as well.

        Returns
        -------
        Bundle
            Its `path` and `checkpoint`, and how many `entries`, `tokens` and `notes` it holds.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7, note="a hunch")
        >>> written = ledger.bundle("season.zip")
        >>> written.entries, written.notes, ledger.verify("season.zip").ok
        (3, 0, True)
        """
        return prove.bundle(self._store, self._actor, prove.BundleRequest(output, event, notes, checkpoint))

    def copy(self, target: FilePath) -> Copied:
        """Copy the ledger exactly, even while others write to it.

        Parameters
        ----------
        target : path or str
            A new file, or the URL of an empty PostgreSQL database.

        Returns
        -------
        Copied
            The copy's `location` and `checkpoint`.

        Raises
        ------
        InvalidInput
            If there is a ledger at the target already.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.copy("backup.db").checkpoint == Ledger("backup.db").checkpoint()
        True
        """
        return prove.copy(self._store, self._actor, prove.CopyRequest(target))

    def export(self, output: FilePath | IO[str] | None = None, *, format: str | None = None) -> str | None:
        """Write the record, with its private notes, as CSV that imports again, or whole as JSON.

        Parameters
        ----------
        output : path or open text file, optional
            Where to write it.
        format : {"csv", "json"}, optional
            By default JSON if the path ends in `.json`, and otherwise CSV.

        Returns
        -------
        str or None
            The text, if there is no `output`.

        Examples
        --------
        >>> _ = ledger.add("rain", 0.7)
        >>> ledger.export("forecasts.csv")
        >>> pd.read_csv("forecasts.csv")[["event", "forecaster", "probability"]].values.tolist()
        [['rain', 'me', 0.7]]
        """
        return prove.export(self._store, self._actor, prove.ExportRequest(output, format))
