"""Open a ledger, and write to it. `Store.write` is the one path by which entries are added."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from sqlalchemy import func, select

from ledger.core import hashing, names, times
from ledger.core.access import Actor
from ledger.core.entries import Entry, Forecast, Header, Stamp, Write, WriteRecord
from ledger.core.pending import PendingWrite
from ledger.errors import DamagedLedger, InvalidInput, LedgerError, StorageError, command, option
from ledger.feedback import Feedback
from ledger.store import rows
from ledger.store.backend import Backend, Session
from ledger.store.location import Location
from ledger.store.models import FORECASTERS, REVISION, STAMPS, VERSION_TABLE, WRITES, Row
from ledger.store.reader import CHUNK, Reader
from ledger.store.sqlite import Sqlite

T = TypeVar("T")
Plan = Callable[[Reader], tuple[PendingWrite, T]]
"""Given the ledger under its lock, returns the entries to append and a result for the caller."""

_LAST_FORECASTER = select(func.max(FORECASTERS.c.id))


class Store:
    """A ledger's database, which need not exist yet. With no location it lives in memory.

    `trust` is the file of roots under which its timestamp tokens must be signed, if the user named one.
    """

    bundle: Path | None = None
    """The bundle that this store shows, if it is no database."""

    def __init__(
        self, location: Location | None, feedback: Feedback, trust: str | os.PathLike[str] | None = None
    ) -> None:
        self.location, self.feedback, self.trust = location, feedback, trust
        self.backend: Backend
        if location is None or isinstance(location, Path):
            self.backend = Sqlite(location, feedback)
        else:
            from ledger.store.postgres import Postgres

            self.backend = Postgres(location, feedback)

    def close(self) -> None:
        """Let go of any open connection."""
        self.backend.close()

    def require_database(self) -> None:
        """Raise InvalidInput if this store shows a bundle, which cannot be written to, copied or bundled."""
        if self.bundle:
            hint = f"Give {option('db')} a ledger's file or URL."
            raise InvalidInput(f"{self.bundle} is a folder or a bundle, not a database.", hint)

    def load(self, writes: Iterable[tuple[WriteRecord, Sequence[Entry]]], stamps: Iterable[Stamp] = ()) -> None:
        """Fill an empty store in memory with these writes, as they are."""
        with self.backend.session() as session, session.locked():
            Row.metadata.create_all(session.connection)
            session.rows(f"CREATE TABLE {VERSION_TABLE} AS SELECT '{REVISION}' AS version_num")
            forecasters: dict[str, int] = {}
            for record, entries in writes:
                self._append(session, record, entries, _forecasters_in(entries), forecasters)
            session.insert(STAMPS, [(number, *stamp) for number, stamp in enumerate(stamps, 1)])

    @contextmanager
    def read(self, actor: Actor) -> Iterator[Reader]:
        """Read the ledger as it is now, as far as the actor may see it.

        One that does not exist reads as empty, and is not created. An older one that cannot be upgraded where it is,
        such as a read-only backup, is read from an upgraded copy in memory.
        """
        now = None
        if self.backend.present():
            with self.backend.session() as session:
                revision, now = self._revision(session), self.backend.clock(session)
                if revision:
                    with self._readable(session, revision) as current:
                        yield Reader(current, now, actor)
                    return
        with self._read_empty(actor, now or times.system_clock()) as reader:
            yield reader

    def init(self, actor: Actor, zone: str | None, metric: str | None) -> tuple[Header, bool]:
        """Create the ledger if there is none. Return its header, and whether it is new."""
        self.require_database()
        writer, zone = _as_writer(actor), times.zone_named(zone).key if zone else None
        self.backend.create()
        with self.backend.session() as session:
            self._upgrade(session, self._revision(session))
            with session.locked():
                now = self.backend.clock(session)
                if self.backend.revision(session):
                    return Reader(session, now, writer).header, False
                header = self._new_header(now, zone, metric)
                return self._create(session, header, writer).header, True

    def write(self, actor: Actor, plan: Plan[T], source: str = "", *, dry_run: bool = False) -> tuple[PendingWrite, T]:
        """Take the lock, read the clock, plan, append and commit, with the actor as the write's author.

        The plan's reader sees everything, since the rules need it. A plan checks the actor's rights itself.
        """
        self.require_database()
        writer, reader = _as_writer(actor), None
        if dry_run or not self.backend.present():
            # Planning first means that a refusal leaves no file behind.
            with self.read(writer) as reader:
                pending, result = plan(reader)
            if dry_run or not pending.entries:
                return pending, result
            self.backend.create()
        with self.backend.session() as session:
            revision = self._revision(session)
            self._upgrade(session, revision)
            with session.locked():
                now = self.backend.clock(session)
                if revision or self.backend.revision(session):
                    reader = Reader(session, now, writer)
                    pending, result = plan(reader)
                elif reader is None:
                    with self._read_empty(writer, now) as reader:
                        pending, result = plan(reader)
                if not pending.entries:
                    return pending, result
                self._record(reader if reader.exists else self._create(session, reader.header, writer), pending, source)
        if not reader.exists:
            self.feedback.say(f"Created a ledger at {self.backend.name}, in the time zone {reader.header.zone}.")
        return pending, result

    def save_stamp(self, stamp: Stamp) -> None:
        """Keep a timestamp token."""
        with self.backend.session() as session, session.locked():
            number = (session.value(select(func.max(STAMPS.c.id))) or 0) + 1
            stamp = stamp._replace(saved=self.backend.clock(session))
            session.insert(STAMPS, [(number, *stamp._replace(digest=hashing.stamp_digest(stamp)))])

    def _revision(self, session: Session) -> str | None:
        """Return the schema's revision, or None if there is no ledger here. One from a newer version is refused."""
        revision = self.backend.revision(session)
        if revision not in (None, REVISION):
            from ledger.store import migrate

            migrate.require_known(str(revision), self.backend.name)
        return revision

    def _upgrade(self, session: Session, revision: str | None) -> None:
        """Back up and upgrade the ledger, if its revision is an older one."""
        if revision is None or revision == REVISION:
            return
        from ledger.store import migrate

        with self.backend.explaining_errors(), session.locked():
            if self.backend.revision(session) != revision:
                return
            # This changes nothing, but fails where the upgrade would, before a backup is made in vain.
            session.rows(f"UPDATE {VERSION_TABLE} SET version_num = version_num")
            backup = self.backend.back_up(session, revision)
            migrate.upgrade(session)
        self.feedback.say(f"Upgraded the ledger from schema {revision} to {REVISION}. The old one is kept in {backup}.")

    @contextmanager
    def _readable(self, session: Session, revision: str) -> Iterator[Session]:
        """Yield a session on the ledger in today's schema: this one if it can be upgraded, else one on a copy."""
        try:
            self._upgrade(session, revision)
        except DamagedLedger:
            raise
        except StorageError:
            pass
        else:
            yield session
            return
        from ledger.store import migrate

        with closing(Sqlite(None, self.feedback, self.backend.name)) as memory, memory.session() as copy:
            self.backend.copy_to_memory(session, copy)
            migrate.upgrade(copy)
            yield copy

    @cached_property
    def _machine_zone(self) -> str:
        from tzlocal import get_localzone_name

        try:
            return times.zone_named(get_localzone_name() or "UTC").key
        except (LookupError, ValueError, LedgerError):
            hint = f"Name it: {command('init', tz='Europe/London')}"
            raise InvalidInput("This machine's time zone has no standard name.", hint) from None

    def _new_header(self, now: int, zone: str | None = None, metric: str | None = None) -> Header:
        return Header(1, Write(1, now, "init"), str(uuid.uuid4()), zone or self._machine_zone, metric or "brier")

    @contextmanager
    def _read_empty(self, actor: Actor, now: int) -> Iterator[Reader]:
        """Read a ledger in memory that holds only the header that a first write would create."""
        entries = [self._new_header(now)]
        with closing(Store(None, Feedback())) as empty:
            empty.load([(hashing.hash_write(None, entries), entries)])
            with empty.backend.session() as session:
                yield Reader(session, now, actor, exists=False)

    def _create(self, session: Session, header: Header, writer: Actor) -> Reader:
        """Create the tables and the first write, and return a reader of the new ledger."""
        from ledger.store import migrate

        migrate.upgrade(session)
        entries = [header._replace(write=header.write._replace(author=writer.name))]
        self._append(session, hashing.hash_write(None, entries), entries, [], {})
        return Reader(session, header.write.recorded, writer)

    def _record(self, reader: Reader, pending: PendingWrite, source: str) -> None:
        """Hash a planned write onto the reader's head, and append it."""
        entries, forecasters = pending.entries, _forecasters_in(pending.entries)
        record = hashing.hash_write(
            reader.head, entries, source, progress=lambda done: self.feedback.progress("Hashing", done, len(entries))
        )
        self._append(reader.session, record, entries, forecasters, reader.forecaster_numbers(forecasters))

    def _append(
        self,
        session: Session,
        record: WriteRecord,
        entries: Sequence[Entry],
        forecasters: list[str],
        numbers: dict[str, int],
    ) -> None:
        """Insert a write's rows. Those of its `forecasters` who are not yet in `numbers` are added to it."""
        session.insert(WRITES, [rows.from_record(record)])
        if new := [name for name in forecasters if name not in numbers]:
            first = (session.value(_LAST_FORECASTER) or 0) + 1
            numbers.update({name: number for number, name in enumerate(new, first)})
            write = record.write.number
            session.insert(FORECASTERS, [(numbers[name], write, name, names.normalize(name)) for name in new])
        for start in range(0, len(entries), CHUNK):
            for table, new_rows in rows.from_entries(entries[start : start + CHUNK], numbers).items():
                session.insert(table, new_rows)
            if len(entries) > CHUNK:
                self.feedback.progress("Writing", min(start + CHUNK, len(entries)), len(entries))


def _as_writer(actor: Actor) -> Actor:
    """Return the actor as the write path reads: seeing everything, and with a name that is fit to be stored."""
    return Actor(names.tidy(actor.name, "author's name"))


def _forecasters_in(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys([entry.forecaster for entry in entries if isinstance(entry, Forecast)]))
