"""Do whatever reads the whole ledger in another process, and only when its answer can have changed.

In the server's own process a report would share the interpreter's lock with every forecast that came meanwhile.
"""

import asyncio
import multiprocessing
import os
import pickle
import signal
import threading
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache
from starlette.concurrency import run_in_threadpool

from ledger.core.access import Actor
from ledger.errors import OverLimit, StorageError
from ledger.feedback import Feedback
from ledger.operations import freshness
from ledger.server import settings
from ledger.store.location import Location
from ledger.store.store import Store

T = TypeVar("T")

_KEPT_BYTES = 256 * 1024**2
_PROCESSES = 2
"""So that one long report does not keep everyone from the standings."""


class _Answer(NamedTuple):
    """A pickled result, of the ledger as it was at `version`. It holds until the instant `until`."""

    pickled: bytes
    version: freshness.Version
    until: int

    def holds(self, version: freshness.Version, now: int) -> bool:
        return self.version == version and now < self.until


class Calculator:
    """Runs jobs, and keeps their results. Its methods belong to the server's event loop."""

    def __init__(self, store: Store, *, separate_process: bool) -> None:
        self._store, self._separate_process = store, separate_process
        self._workers = self._new_workers()
        self._answers: LRUCache[Hashable, _Answer] = LRUCache(_KEPT_BYTES, lambda answer: len(answer.pickled) + 1_000)
        self._running: dict[Hashable, asyncio.Task[_Answer]] = {}
        self._waiting: Counter[str] = Counter()

    async def run(self, job: Callable[..., T], actor: Actor, *arguments: Any) -> T:
        """Return `job(store, actor, *arguments)`, which must only read.

        The job is a module's function, and its arguments and result can be pickled. Keep the result small, such as a
        page's parts rather than its report. Those who ask the same as the same actor share one answer, so pass VISITOR
        for what is the same for everyone.
        """
        question = pickle.dumps((job, actor, arguments))
        version, now = await run_in_threadpool(freshness.version, self._store)
        answer = self._answers.get(question)
        if answer is None or not answer.holds(version, now):
            was_running = question in self._running
            answer = await self._next_answer(question, actor.name)
            # A run that began before this request may have missed a write. The one after it cannot have.
            if was_running and not answer.holds(version, now):
                answer = await self._next_answer(question, actor.name)
        result: T = pickle.loads(answer.pickled)
        return result

    def close(self) -> None:
        """Drop the jobs that wait, and let the workers end."""
        self._workers.shutdown(wait=False, cancel_futures=True)

    async def _next_answer(self, question: bytes, asker: str) -> _Answer:
        """Wait for the question's run, and start one if there is none."""
        if question not in self._running:
            if self._waiting[asker] >= settings.WAITING_REPORTS:
                message = f"{settings.WAITING_REPORTS} reports are already being made for you."
                raise OverLimit(message, "Try again when they are done.")
            self._waiting[asker] += 1
            self._running[question] = asyncio.create_task(self._calculate(question, asker))
        return await asyncio.shield(self._running[question])

    async def _calculate(self, question: bytes, asker: str) -> _Answer:
        workers = self._workers
        try:
            job = (_answer_apart, self._store.location) if self._separate_process else (_answer, self._store)
            answer: _Answer = await asyncio.get_running_loop().run_in_executor(workers, *job, question)
        except BrokenProcessPool:
            if workers is self._workers:
                self._workers = self._new_workers()
            raise StorageError("The process that makes reports was stopped.", "Try again.") from None
        finally:
            del self._running[question]
            self._waiting[asker] -= 1
        if len(answer.pickled) < _KEPT_BYTES // 2:
            self._answers[question] = answer
        return answer

    def _new_workers(self) -> Executor:
        if not self._separate_process:
            return ThreadPoolExecutor(1)
        return ProcessPoolExecutor(_PROCESSES, multiprocessing.get_context("spawn"), _prepare_process)


def _answer(store: Store, question: bytes) -> _Answer:
    job, actor, arguments = pickle.loads(question)
    # These come first, so that a write made during the job leaves the answer marked as out of date.
    version, _ = freshness.version(store)
    until = freshness.next_deadline(store)
    return _Answer(pickle.dumps(job(store, actor, *arguments)), version, until)


def _answer_apart(place: Location, question: bytes) -> _Answer:
    """Answer in a worker's process, within the time limit where the system has alarms."""
    if not hasattr(signal, "alarm"):
        return _answer(_store_at(place), question)
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(settings.REPORT_SECONDS)
    try:
        return _answer(_store_at(place), question)
    finally:
        signal.alarm(0)


def _give_up(*_: object) -> None:
    raise OverLimit(f"The report took over {settings.REPORT_SECONDS} seconds.", "Ask for fewer events or groups.")


@cache
def _store_at(place: Location) -> Store:
    return Store(place, Feedback())


def _prepare_process() -> None:
    """Let forecasts go first, leave Ctrl-C to the server, and end with the server even if that is killed."""
    if hasattr(os, "nice"):
        os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_server() -> None:
        if server := multiprocessing.parent_process():
            server.join()
            os._exit(0)

    threading.Thread(target=end_with_server, daemon=True).start()
