"""A table made of records, each of which may have its own keys."""

import marshal
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ledger.arrow import strings
from ledger.importing.readers.content import Content
from ledger.importing.table import Table, TableBatch, batch_rows, check_width

NumberedRecord = tuple[int, Mapping[str, str]]


def table_of(name: str, unit: str, records: Iterable[NumberedRecord], header: Sequence[str] = ()) -> Table:
    """Return a table with the columns in `header`, and one for each other key.

    The records are read once and spooled. Only the cells that they have are stored, so sparse records stay cheap.
    """
    keys, spool, sizes = dict.fromkeys(header), Content(), []
    for rows, cells, positions in _chunks(records):
        keys |= dict.fromkeys(cells)
        check_width(len(keys), name)
        data = marshal.dumps((rows, dict(cells), {key: at for key, at in positions.items() if len(at) < len(rows)}))
        spool.append(data)
        sizes.append(len(data))
    columns = list(keys)

    def batches(places: Sequence[int]) -> Iterator[TableBatch]:
        file = spool.open()
        for size in sizes:
            rows, cells, positions = marshal.loads(file.read(size))
            batch = TableBatch(np.array(rows, np.int64), dict.fromkeys(places, strings([], [], len(rows))))
            for place in places:
                if (key := columns[place]) in cells:
                    batch.columns[place] = strings(cells[key], positions.get(key), len(rows))
            yield batch

    return Table(name, unit, columns, batches)


def _chunks(
    records: Iterable[NumberedRecord],
) -> Iterator[tuple[list[int], dict[str, list[str]], dict[str, list[int]]]]:
    """Yield a batch's row numbers, and by key its cells and their positions in the batch."""
    remaining = iter(records)
    while True:
        rows: list[int] = []
        cells: dict[str, list[str]] = defaultdict(list)
        positions: dict[str, list[int]] = defaultdict(list)
        width, most_rows = 0, batch_rows(0)
        for position, (row, record) in enumerate(remaining):
            rows.append(row)
            for key, cell in record.items():
                cells[key].append(cell)
                positions[key].append(position)
            if len(cells) > width:
                width, most_rows = len(cells), batch_rows(len(cells))
            if len(rows) >= most_rows:
                break
        if not rows:
            return
        yield rows, cells, positions
