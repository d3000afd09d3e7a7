"""Opening a ledger, and the one path by which anything is written to it."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from sqlalchemy import func, select

from ledger.core import names, sealing, times
from ledger.core.access import Actor
from ledger.core.entries import Entry, Forecast, Header, Stamp, Write, WriteRecord
from ledger.core.pending import PendingWrite
from ledger.errors import InvalidInput, LedgerError
from ledger.feedback import Feedback
from ledger.store import rows
from ledger.store.backend import Backend, Session
from ledger.store.location import Location
from ledger.store.models import FORECASTERS, REVISION, STAMPS, VERSION_TABLE, WRITES, Row
from ledger.store.reader import CHUNK, Reader
from ledger.store.sqlite import Sqlite

T = TypeVar("T")
Plan = Callable[[Reader], tuple[PendingWrite, T]]
"""Given the ledger under its lock, the entries to append and something to hand back."""

_LAST_FORECASTER = select(func.max(FORECASTERS.c.id))


class _Planned(NamedTuple):
    reader: Reader
    pending: PendingWrite
    forecasters: dict[str, int]


class Store:
    """A ledger's database, which need not exist yet. With no location it lives in memory."""

    def __init__(self, location: Location | None, feedback: Feedback) -> None:
        self.feedback = feedback
        self.backend: Backend
        if location is None or isinstance(location, Path):
            self.backend = Sqlite(location, feedback)
        else:
            from ledger.store.postgres import Postgres

            self.backend = Postgres(location, feedback)

    @classmethod
    def holding(cls, writes: Iterable[tuple[WriteRecord, Sequence[Entry]]], stamps: Iterable[Stamp] = ()) -> "Store":
        """A ledger in memory with these writes, as they are."""
        store = cls(None, Feedback())
        with store.backend.session() as session, session.locked():
            Row.metadata.create_all(session.connection)
            session.rows(f"CREATE TABLE {VERSION_TABLE} AS SELECT '{REVISION}' AS version_num")
            forecasters: dict[str, int] = {}
            for seal, entries in writes:
                forecasters.update({name: 0 for name in _forecasters(entries) if name not in forecasters})
                store._append(session, seal, entries, forecasters)
            session.insert(STAMPS, [(number, *stamp) for number, stamp in enumerate(stamps, 1)])
        return store

    def close(self) -> None:
        """Let go of any open connection."""
        self.backend.engine.dispose()

    @contextmanager
    def read(self, actor: Actor) -> Iterator[Reader]:
        """The ledger as it is now. One that does not exist reads as empty, and is not created."""
        now = None
        if self.backend.present():
            with self.backend.session() as session:
                ready, now = self.ready(session), self.backend.clock(session)
                if ready:
                    yield Reader(session, now)
                    return
        with self._blank(now or times.system_clock()) as reader:
            yield reader

    def init(self, actor: Actor, zone: str | None, metric: str | None) -> tuple[Header, bool]:
        """Create the ledger if there is none. Return its header, and whether it is new."""
        zone = times.zone_named(zone).key if zone else None
        self.backend.create()
        with self.backend.session() as session:
            self.ready(session)
            with session.locked():
                now = self.backend.clock(session)
                if self.backend.revision(session):
                    return Reader(session, now).header, False
                header = _header(now, zone or self._machine_zone, metric or "brier")
                self._create(session, sealing.seal(None, [header], ""), header)
        return header, True

    def write(self, actor: Actor, plan: Plan[T], source: str = "", *, dry_run: bool = False) -> tuple[PendingWrite, T]:
        """Take the lock, read the clock, plan, append and commit."""
        early = None
        if dry_run or not self.backend.present():
            # Planning first means that a refusal leaves no file behind.
            with self.read(actor) as reader:
                early, result = _plan(reader, plan)
            if dry_run or not early.pending.entries:
                return early.pending, result
            self.backend.create()
        with self.backend.session() as session:
            was_ready = self.ready(session)
            with session.locked():
                now = self.backend.clock(session)
                if was_ready or self.backend.revision(session):
                    planned, result = _plan(Reader(session, now), plan)
                elif early:
                    planned = early
                else:
                    with self._blank(now) as reader:
                        planned, result = _plan(reader, plan)
                reader, entries = planned.reader, planned.pending.entries
                if entries:
                    if not reader.exists:
                        self._create(session, reader.head, reader.header)
                    hashed = partial(self._progress, "Hashing", len(entries))
                    self._append(
                        session, sealing.seal(reader.head, entries, source, hashed), entries, planned.forecasters
                    )
        if entries and not reader.exists:
            self.feedback.say(f"Created a ledger at {self.backend.name}, in the time zone {reader.header.zone}.")
        return planned.pending, result

    def save_stamp(self, stamp: Stamp) -> None:
        """Keep a token."""
        with self.backend.session() as session, session.locked():
            number = (session.rows(select(func.max(STAMPS.c.id)))[0][0] or 0) + 1
            stamp = stamp._replace(saved=self.backend.clock(session))
            session.insert(STAMPS, [(number, *stamp._replace(digest=sealing.stamp_digest(stamp)))])

    def ready(self, session: Session) -> bool:
        """Whether there is a ledger here. An older one is first backed up and upgraded."""
        revision = self.backend.revision(session)
        if revision is None or revision == REVISION:
            return revision is not None
        from ledger.store import migrate

        migrate.require_known(revision, self.backend.name)
        with session.locked():
            if self.backend.revision(session) != revision:
                return True
            backup = self.backend.back_up(session, revision)
            migrate.upgrade(session)
        self.feedback.say(f"Upgraded the ledger from schema {revision} to {REVISION}. The old one is kept in {backup}.")
        return True

    @cached_property
    def _machine_zone(self) -> str:
        from tzlocal import get_localzone_name

        try:
            return times.zone_named(get_localzone_name() or "UTC").key
        except (LookupError, ValueError, LedgerError):
            hint = "Name it: ledger init --tz Europe/London"
            raise InvalidInput("This machine's time zone has no standard name.", hint) from None

    @contextmanager
    def _blank(self, now: int) -> Iterator[Reader]:
        header = _header(now, self._machine_zone, "brier")
        scratch = Store.holding([(sealing.seal(None, [header], ""), [header])])
        try:
            with scratch.backend.session() as session:
                yield Reader(session, now, exists=False)
        finally:
            scratch.close()

    def _create(self, session: Session, seal: WriteRecord, header: Header) -> None:
        from ledger.store import migrate

        migrate.upgrade(session)
        self._append(session, seal, [header], {})

    def _append(
        self, session: Session, seal: WriteRecord, entries: Sequence[Entry], forecasters: dict[str, int]
    ) -> None:
        session.insert(WRITES, [(*seal.write[:3], *seal[1:])])
        if new := [name for name, number in forecasters.items() if not number]:
            first = (session.rows(_LAST_FORECASTER)[0][0] or 0) + 1
            forecasters.update({name: number for number, name in enumerate(new, first)})
            session.insert(
                FORECASTERS, [(forecasters[name], seal.write.number, name, names.normalize(name)) for name in new]
            )
        for start in range(0, len(entries), CHUNK):
            for table, found in rows.of_entries(entries[start : start + CHUNK], forecasters).items():
                session.insert(table, found)
            if len(entries) > CHUNK:
                self._progress("Writing", len(entries), start + CHUNK)

    def _progress(self, stage: str, total: int, done: int) -> None:
        self.feedback.progress(stage, min(done, total), total)


def _header(now: int, zone: str, metric: str) -> Header:
    return Header(1, Write(1, now, "init"), str(uuid.uuid4()), zone, metric)


def _forecasters(entries: Sequence[Entry]) -> dict[str, int]:
    """Each forecaster among the entries, with 0 for a number that is yet to be found or given."""
    return dict.fromkeys([entry.forecaster for entry in entries if isinstance(entry, Forecast)], 0)


def _plan(reader: Reader, plan: Plan[T]) -> tuple[_Planned, T]:
    pending, result = plan(reader)
    forecasters = _forecasters(pending.entries)
    forecasters.update({name: number for number, name in reader.forecasters(forecasters).values()})
    return _Planned(reader, pending, forecasters), result
