"""Read an import's sources into the columns of `staged.py`, in flat memory.

The rows are spooled unparsed, since some cells can be read only in the light of their whole column. They are then
shared out among partitions by their event's name, and each partition is parsed and grouped by event.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.core.times import Calendar
from ledger.importing import sources as readers
from ledger.importing.layout import Layout
from ledger.importing.problems import Problems
from ledger.importing.stage.cells import Cells
from ledger.importing.stage.events import SourceParser
from ledger.importing.stage.naming import read_names
from ledger.importing.stage.source import Source
from ledger.importing.stage.spool import Spool, Stored
from ledger.importing.staged import Partition, Staged

PARTITION_SIZE = 100_000
"""About how many forecasts and events a partition holds."""
_OPEN_BATCHES = 32
"""How many spooled batches may be mapped at once; each takes a file descriptor."""


class _Slice(NamedTuple):
    """Consecutive rows of a spooled batch."""

    batch: Stored
    start: int = 0
    length: int | None = None


_Shares = dict[int, list[_Slice]]
"""A partition's unparsed rows, by the number of their source."""


@contextmanager
def stage(
    sources: Sequence[readers.Source],
    layout: Layout,
    forecaster: str,
    calendar: Calendar,
    now: int,
    progress: Callable[[str, int, int], None],
) -> Iterator[Staged]:
    """Read the sources. Their partitions can be used until the context ends."""
    problems, opened, size = Problems(), [], 0
    with closing(Spool()) as spool:
        for number, given in enumerate(sources):
            progress("Reading", number, len(sources))
            opened.append(source := Source(given, number, layout, calendar, now, problems))
            for batch in source.read():
                size += len(batch) * _row_size(source)
                spool.on_disk = size > PARTITION_SIZE
                starts = range(0, len(batch), PARTITION_SIZE)
                source.batches += [spool.put(batch.slice(start, PARTITION_SIZE)) for start in starts]

        spellings: dict[str, str] = {}
        parsers = [SourceParser(source, forecaster, spellings) for source in opened]
        forecasters: dict[str, None] = {}
        stored: list[tuple[Stored, Stored]] = []
        event_rows = rows_done = 0
        rows = sum(source.summary.rows - source.summary.filtered for source in opened)
        # No row holds more than one event.
        is_small = size + rows <= PARTITION_SIZE
        for shares in _one_partition(opened) if is_small else _many_partitions(opened, spool):
            progress("Parsing", rows_done, rows)
            parsed = []
            for number, slices in shares.items():
                # Among many sources each share is copied, so that no parsed column keeps its batch mapped.
                batch = _gathered(slices)
                parsed.append(
                    parsers[number].parse(pa.concat_batches([batch]) if len(shares) > _OPEN_BATCHES else batch)
                )
                rows_done += len(batch)
            events, forecasts = _combined(parsed)
            if len(events):
                stored.append((spool.put(events), spool.put(forecasts)))
                forecasters |= dict.fromkeys(forecasts["forecaster"].unique().to_pylist())
                event_rows += len(events)
        for parser in parsers:
            parser.finish()

        def partitions() -> Iterator[Partition]:
            for events, forecasts in stored:
                yield Partition(pa.Table.from_batches([events()]), pa.Table.from_batches([forecasts()]))

        yield Staged([source.summary for source in opened], problems, list(forecasters), event_rows, partitions)


def _row_size(source: Source) -> int:
    return max(source.map.forecast_count(), 1)


def _one_partition(sources: list[Source]) -> list[_Shares]:
    shares = {source.number: list(map(_Slice, source.batches)) for source in sources if source.batches}
    return [shares] if shares else []


def _many_partitions(sources: list[Source], spool: Spool) -> list[_Shares]:
    """Share the rows out, so that each name's rows are together and the names stay in their order."""
    batches = [(source, batch) for source in sources for batch in source.batches]
    hashes, sizes, codes = [], [], []
    for source, batch in batches:
        cells = Cells(source, batch(), report=False)
        keys, key_codes = arrow.distinct(read_names(cells, remark=False).key)
        # Names that share a hash only share a partition.
        hashes.append(np.fromiter(map(hash, keys.to_pylist()), np.int64, len(keys)))
        sizes.append((np.bincount(key_codes) * _row_size(source)).astype(np.int32))
        codes.append(key_codes)
    ends = np.cumsum(list(map(len, hashes)))
    partition_of_key = np.split(_partition_numbers(np.concatenate(hashes), np.concatenate(sizes)), ends[:-1])

    partitions: dict[int, _Shares] = {}
    for (source, batch), key_codes, of_key in zip(batches, codes, partition_of_key, strict=True):
        of_row = of_key[key_codes]
        if (np.diff(of_row) < 0).any():
            batch = spool.put(arrow.take(batch(), np.argsort(of_row, kind="stable")))
        lengths = np.bincount(of_row)
        starts = np.cumsum(lengths) - lengths
        for number in np.flatnonzero(lengths).tolist():
            slices = partitions.setdefault(number, {}).setdefault(source.number, [])
            slices.append(_Slice(batch, int(starts[number]), int(lengths[number])))
    return [partitions[number] for number in sorted(partitions)]


def _partition_numbers(hashes: arrow.Integers, sizes: arrow.Integers) -> arrow.Integers:
    """Return a partition for each appearance of a name, filling them in the order of first appearances."""
    order = np.argsort(hashes)
    hashes = hashes[order]
    is_start = np.concatenate([[True], hashes[1:] != hashes[:-1]])
    del hashes
    starts = np.flatnonzero(is_start)
    first = np.minimum.reduceat(order, starts)
    filled = np.zeros(len(order), np.int64)
    filled[first] = np.add.reduceat(sizes[order], starts) + 1
    np.cumsum(filled, out=filled)
    of_name = ((filled[first] - 1) // PARTITION_SIZE).astype(np.int32)
    numbers = np.empty(len(order), np.int32)
    numbers[order] = of_name[np.cumsum(is_start) - 1]
    return numbers


def _gathered(slices: list[_Slice]) -> pa.RecordBatch:
    if len(slices) > _OPEN_BATCHES:
        batches = [_gathered(slices[at : at + _OPEN_BATCHES]) for at in range(0, len(slices), _OPEN_BATCHES)]
    else:
        batches = [batch().slice(start, length) for batch, start, length in slices]
    return pa.concat_batches(batches) if len(batches) > 1 else batches[0]


def _combined(parsed: list[tuple[pa.RecordBatch, pa.RecordBatch]]) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """Put several sources' events one after another, and their forecasts likewise."""
    if len(parsed) == 1:
        return parsed[0]
    renumbered, events_before = [], 0
    for events, forecasts in parsed:
        numbers = arrow.from_numpy(arrow.to_numpy(forecasts["event"]) + np.int32(events_before))
        renumbered.append(forecasts.set_column(0, forecasts.schema.field("event"), numbers))
        events_before += len(events)
    return pa.concat_batches([events for events, _ in parsed]), pa.concat_batches(renumbered)
