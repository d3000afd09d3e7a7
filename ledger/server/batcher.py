"""Let the requests that arrive together share one trip to the database."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_BATCH = 200


class _Waiting(NamedTuple, Generic[Item, Result]):
    item: Item
    outcome: asyncio.Future[Result]


class Batcher(Generic[Item, Result]):
    """Runs `work` in a thread of its own, on all the items that were submitted while it ran last.

    Nothing waits for a batch to fill, and a batch begins only after each of its items was submitted. `work` returns a
    result or an exception for each item. Its methods belong to the server's event loop.
    """

    def __init__(self, work: Callable[[list[Item]], Sequence[Result | Exception]]) -> None:
        self._work = work
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[_Waiting[Item, Result]] = []
        self._running: asyncio.Task[None] | None = None

    async def submit(self, item: Item) -> Result:
        """Return an item's result, or raise its exception."""
        outcome: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(item, outcome))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run_batches())
        return await outcome

    def close(self) -> None:
        """Finish the batch that is running."""
        self._thread.shutdown()

    async def _run_batches(self) -> None:
        while batch := self._waiting[:_LARGEST_BATCH]:
            del self._waiting[: len(batch)]
            items = [waiting.item for waiting in batch]
            try:
                results = await asyncio.get_running_loop().run_in_executor(self._thread, self._work, items)
            except Exception as failure:
                results = [failure] * len(batch)
            for waiting, result in zip(batch, results, strict=True):
                if waiting.outcome.cancelled():
                    continue
                if isinstance(result, Exception):
                    waiting.outcome.set_exception(result)
                else:
                    waiting.outcome.set_result(result)
