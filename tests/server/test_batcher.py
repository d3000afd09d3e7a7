"""Requests that arrive together share their work, and each gets its own outcome."""

import asyncio

from ledger.server.batcher import Batcher


def outcomes(work, *waves):
    async def submit_all():
        submitted = [await asyncio.gather(*map(batcher.submit, wave), return_exceptions=True) for wave in waves]
        return [outcome for wave in submitted for outcome in wave]

    batcher = Batcher(work)
    try:
        return asyncio.run(submit_all())
    finally:
        batcher.close()


def test_each_item_gets_its_own_result_or_refusal():
    batches, refusal = [], ValueError("odd")

    def halve(numbers):
        batches.append(len(numbers))
        return [refusal if number % 2 else number // 2 for number in numbers]

    assert outcomes(halve, [2, 3, 8], [10] * 250) == [1, refusal, 4, *[5] * 250]
    assert batches == [3, 200, 50]


def test_a_failure_fails_its_batch_alone():
    results = outcomes(lambda numbers: [1 / number for number in numbers], [1, 0], [4])
    assert (list(map(type, results[:2])), results[2]) == ([ZeroDivisionError] * 2, 0.25)
