"""Open a ledger, and write to it. `Store.stream` is the one path by which entries are added."""

import os
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from sqlalchemy import func, select

from ledger.core import hashing, names, times
from ledger.core.access import Actor
from ledger.core.entries import Entry, Header, Stamp, Write, WriteRecord
from ledger.core.pending import PendingWrite
from ledger.errors import DamagedLedger, InvalidInput, LedgerError, StorageError, command, option
from ledger.feedback import Feedback
from ledger.store import rows
from ledger.store.backend import Backend, Session
from ledger.store.location import Location
from ledger.store.models import REVISION, STAMPS, VERSION_TABLE, WRITES
from ledger.store.reader import CHUNK, Reader
from ledger.store.sqlite import Sqlite
from ledger.store.stream import WriteStream

T = TypeVar("T")
Plan = Callable[[Reader], tuple[PendingWrite, T]]
"""Given the ledger under its lock, returns the entries to append and a result for the caller."""


@dataclass(frozen=True)
class Written(Generic[T]):
    """What a plan returned, with the ledger's header and its last write just afterwards."""

    pending: PendingWrite
    result: T
    header: Header
    head: WriteRecord


class _ChangedMeanwhile(BaseException):
    """Another process created the ledger that was taken to be empty, or changed its schema. No plan should catch it."""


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
        weakref.finalize(self, self.backend.close)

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
            self.backend.create_tables(session)
            forecasters: dict[str, int] = {}
            for record, entries in writes:
                _insert_write(session, record, entries, forecasters)
            rows.insert_stamps(session, stamps)

    @contextmanager
    def read(self, actor: Actor) -> Iterator[Reader]:
        """Read the ledger as it is now, as far as the actor may see it.

        One that does not exist reads as empty, and is not created. An older one that cannot be upgraded where it is,
        such as a read-only backup, is read from an upgraded copy in memory.
        """
        now = None
        if self.backend.present():
            with self.backend.session() as session:
                now = self.backend.clock(session)
                if session.is_checked and (reader := Reader(session, now, actor)).revision == REVISION:
                    yield reader
                    return
                revision = self._revision(session)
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

    def write_each(self, plans: Sequence[tuple[Actor, Plan[T]]]) -> list[Written[T] | LedgerError]:
        """Make a write for each author's plan, in order, with one reading of the clock and one commit.

        A plan that is refused writes nothing, and its error takes its place. If the database fails, nothing is written.
        """

        def append_each(stream: WriteStream) -> list[Written[T] | LedgerError]:
            outcomes: list[Written[T] | LedgerError] = []
            for author, plan in plans:
                try:
                    stream.start_next(_as_writer(author))
                    pending, result = plan(stream.reader)
                except StorageError:
                    raise
                except LedgerError as refusal:
                    outcomes.append(refusal)
                else:
                    outcomes.append(_append(stream, pending, result))
            return outcomes

        if not plans:
            return []
        first_author, _ = plans[0]
        return self.stream(first_author, append_each, command="")  # Each plan names its own command.

    def stream(
        self, actor: Actor, plan: Callable[[WriteStream], T], command: str, source: str = "", *, dry_run: bool = False
    ) -> T:
        """Take the lock, read the clock, let the plan append entries, and commit, with the actor as the author.

        If the plan raises, nothing is written. A dry run takes no lock, and only counts. The plan's reader sees
        everything, since the rules need it, and a plan checks the actor's rights itself.

        A new ledger is created at the first append. If another process creates it first, the plan is run again.
        """
        self.require_database()
        writer = _as_writer(actor)
        if dry_run:
            with self.read(writer) as reader, closing(WriteStream(reader, command, None)) as stream:
                return plan(stream)
        with suppress(_ChangedMeanwhile):
            return self._run_plan(writer, plan, command, source)
        return self._run_plan(writer, plan, command, source)

    def _run_plan(self, writer: Actor, plan: Callable[[WriteStream], T], command: str, source: str) -> T:
        with ExitStack() as stack:

            def lock() -> tuple[Session, bool]:
                """Return a session that holds the lock until the plan ends, and whether it has a ledger."""
                session = stack.enter_context(self.backend.session(writing=True))
                revision = REVISION if session.is_checked else self._revision(session)
                self._upgrade(session, revision)
                stack.enter_context(session.locked(write_row_last=True))
                return session, bool(revision or self.backend.revision(session))

            session, exists = lock() if self.backend.present() else (None, False)

            def begin() -> Reader:
                """Return a reader of the locked ledger, which is created if there is none."""
                nonlocal session
                if session is None:
                    self.backend.create()
                    session, was_created = lock()
                    if was_created:
                        raise _ChangedMeanwhile
                return reader if exists else self._create(session, reader.header, writer)

            now = self.backend.clock(session) if session else times.system_clock()
            if session and exists:
                reader = Reader(session, now, writer)
                if reader.revision != REVISION:
                    self._revision(session)
                    raise _ChangedMeanwhile
            else:
                reader = stack.enter_context(self._read_empty(writer, now))
            stream = WriteStream(reader, command, begin)
            # Otherwise the empty ledger in memory would report the real one's failure as its own.
            with self.backend.explaining_errors(), closing(stream):
                result = plan(stream)
                stream.finish(source)
        if stream.has_written and not exists:
            self.feedback.say(f"Created a ledger at {self.backend.name}, in the time zone {reader.header.zone}.")
        return result

    def save_stamp(self, stamp: Stamp) -> None:
        """Keep a timestamp token."""
        with self.backend.session() as session, session.locked():
            number = (session.value(select(func.max(STAMPS.c.id))) or 0) + 1
            stamp = stamp._replace(saved=self.backend.clock(session))
            rows.insert_stamps(session, [stamp._replace(digest=hashing.stamp_digest(stamp))], number)

    def _revision(self, session: Session) -> str | None:
        """Return the schema's revision, or None if there is no ledger here. One from a newer version is refused."""
        revision = self.backend.revision(session)
        session.is_checked = revision == REVISION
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
        self.backend.create_tables(session)
        entries = [header._replace(write=header.write._replace(author=writer.name))]
        _insert_write(session, hashing.hash_write(None, entries), entries, {})
        return Reader(session, header.write.recorded, writer)


def _append(stream: WriteStream, pending: PendingWrite, result: T) -> Written[T]:
    """Append and finish a write that was planned whole, if it has any entries."""
    if pending.entries:
        stream.write, stream.deadline = pending.entries[0].write, pending.deadline
        stream.append(pending.entries)
        stream.finish(source="")
    return Written(pending, result, stream.reader.header, stream.head)


def _insert_write(session: Session, record: WriteRecord, entries: Sequence[Entry], forecasters: dict[str, int]) -> None:
    """Insert a write that is already hashed. Its new forecasters are added to `forecasters`."""
    session.insert(WRITES, [rows.from_record(record)])
    rows.add_forecasters(session, record.write, rows.forecasters_in(entries), forecasters)
    for start in range(0, len(entries), CHUNK):
        rows.insert_entries(session, entries[start : start + CHUNK], forecasters)


def _as_writer(actor: Actor) -> Actor:
    """Return the actor as the write path reads: seeing everything, and with a name that is fit to be stored."""
    return Actor(names.tidy(actor.name, "author's name"))
