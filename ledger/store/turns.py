"""Let the threads of one process take turns at a database, in the order in which they asked."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_QUIET_SECONDS = 1


@dataclass(eq=False)
class _Waiter:
    is_shared: bool
    admitted: threading.Event = field(default_factory=threading.Event)


class Turns:
    """A first-come lock. Any number of threads may hold shared turns together, and one thread any other turn."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._waiting: deque[_Waiter] = deque()
        self._holders = 0
        self._is_shared = False

    @contextmanager
    def turn(self, *, shared: bool = False, still_waiting: Callable[[int], None] | None = None) -> Iterator[None]:
        """Wait for a turn and hold it. `still_waiting` is called each second with the seconds so far, and may raise."""
        waiter = None
        with self._mutex:
            if self._waiting or not self._admit(shared):
                self._waiting.append(waiter := _Waiter(shared))
        try:
            waited = 0
            while waiter and not waiter.admitted.wait(_QUIET_SECONDS):
                waited += _QUIET_SECONDS
                if still_waiting:
                    still_waiting(waited)
            yield
        finally:
            with self._mutex:
                if waiter and not waiter.admitted.is_set():
                    self._waiting.remove(waiter)
                else:
                    self._holders -= 1
                while self._waiting and self._admit(self._waiting[0].is_shared):
                    self._waiting.popleft().admitted.set()

    def _admit(self, shared: bool) -> bool:
        """Count one more holder, if the present ones allow it."""
        if self._holders and not (shared and self._is_shared):
            return False
        self._holders += 1
        self._is_shared = shared
        return True
