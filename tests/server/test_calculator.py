"""Reports are made apart from the server, and only when they can have changed."""

import asyncio
import multiprocessing
import threading
import time
import uuid

import pytest

from ledger import InvalidInput
from ledger.cli.spelling import COMMAND_LINE
from ledger.core.access import VISITOR, Actor
from ledger.errors import OverLimit, StorageError
from ledger.operations import inspect
from ledger.server.calculator import Calculator


def unique(store, actor, *arguments):
    """A job whose every run has another result."""
    time.sleep(0.01)
    return uuid.uuid4()


HOOKS = []


def run_hook(store, actor):
    """A job that can be pickled, and runs a test's own function."""
    return HOOKS[0](store, actor)


@pytest.fixture
def calculator(ledger):
    ledger.ask("rain", closes="2027-01-04 12:30")
    made = Calculator(ledger._store, separate_process=False)
    yield made
    made.close()


def test_an_answer_is_kept_until_a_write_or_a_close(calculator, ledger, clock):
    def answer(actor=VISITOR):
        return asyncio.run(calculator.run(unique, actor))

    first = answer()
    clock.set("2027-01-04 12:29:59")
    assert answer() == first != answer(Actor("ann", "member"))
    clock.set("2027-01-04 12:30")
    after_the_close = answer()
    assert answer() == after_the_close != first
    ledger.resolve("rain", "yes")
    assert answer() != after_the_close


def test_a_moved_close_ends_an_answer_too(calculator, ledger, clock):
    ledger.event("rain", closes="2027-01-04 12:10")
    first = asyncio.run(calculator.run(unique, VISITOR))
    clock.set("2027-01-04 12:10")
    assert asyncio.run(calculator.run(unique, VISITOR)) != first


def test_those_who_ask_at_once_share_one_run_and_nobody_can_queue_many(calculator):
    async def ask(arguments):
        jobs = (calculator.run(unique, VISITOR, argument) for argument in arguments)
        return await asyncio.gather(*jobs, return_exceptions=True)

    assert len(set(asyncio.run(ask([0] * 20)))) == 1
    assert any(isinstance(answer, OverLimit) for answer in asyncio.run(ask(range(1, 30))))


def test_an_answer_is_never_older_than_its_request(calculator, ledger):
    def slow_count(store, actor):
        count = len(inspect.complete(store, actor, inspect.CompleteRequest("event")))
        has_read.set()
        may_finish.wait()
        return count

    async def session():
        early = asyncio.create_task(calculator.run(run_hook, Actor("me")))
        await asyncio.to_thread(has_read.wait)
        ledger.ask("snow")
        later = asyncio.create_task(calculator.run(run_hook, Actor("me")))
        asyncio.get_running_loop().call_later(0.1, may_finish.set)
        return await early, await later

    has_read, may_finish = threading.Event(), threading.Event()
    HOOKS[:] = [slow_count]
    assert asyncio.run(session()) == (1, 2)


def test_a_separate_process_reports_errors_and_is_replaced_if_it_dies(ledger):
    ledger.ask("rain", closes="2099-01-01")
    calculator, ann = Calculator(ledger._store, separate_process=True), Actor("ann", "member")

    async def session():
        with pytest.raises(InvalidInput) as refusal:
            await calculator.run(inspect.show, ann, inspect.ShowRequest("something else"))
        assert "`ledger list`" in COMMAND_LINE.spell(refusal.value.hint_template)
        for worker in multiprocessing.active_children():
            worker.kill()
        with pytest.raises(StorageError):
            await calculator.run(inspect.show, ann, inspect.ShowRequest("rain"))
        return await calculator.run(inspect.show, ann, inspect.ShowRequest("rain"))

    try:
        assert asyncio.run(session()).name == "rain"
    finally:
        calculator.close()
