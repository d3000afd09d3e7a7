"""Build events' names from their columns."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.core import names
from ledger.importing.mapping import Part, Spec
from ledger.importing.stage import dates
from ledger.importing.stage.cells import Cells, normalized
from ledger.importing.stage.source import Source


class EventNames(NamedTuple):
    """The columns of `staged.EVENTS` that name an event, for each row."""

    name: pa.Array
    key: pa.Array
    written_name: pa.Array
    identity: pa.Array


def read_names(cells: Cells, *, remark: bool = True) -> EventNames:
    """Return the event that each row names."""
    source, single = cells.source, cells.source.map.row.single
    spec, date_places = single["event"], source.map.date_columns()
    parts, written_parts = [], []
    for part in spec.parts:
        if part.place in date_places and not part.verbatim:
            stated = dates.read_times(cells, Spec((Part("", part.place),)), remark=False)
            text = written = dates.local_days(stated, source.clock.zone)
        else:
            written = _as_written(cells, part.place)
            text = renamed(source, _without_float_marks(cells, part.place))
            written = renamed(source, written) if written is not None else text
        parts.append(text)
        written_parts.append(written)
    if remark and len(parts) > 1:
        filled = np.sum([arrow.is_filled(part) for part in parts], axis=0)
        source.remarks["a column of the event's name is empty"] += int(((filled > 0) & (filled < len(parts))).sum())

    name, written_name, identity = cells.text(spec, "event name", cells.fill(spec, parts)), cells.empty, cells.empty
    if any(part is not written for part, written in zip(parts, written_parts, strict=True)):
        written_name = cells.text(spec, "event name", cells.fill(spec, written_parts))
        written_name = arrow.where(arrow.equals(written_name, name), "", written_name)
    if "identity" in single:
        name, identity = _with_identity(cells, name, single["identity"])
    return EventNames(name, normalized(name), written_name, identity)


def renamed(source: Source, cells: pa.Array) -> pa.Array:
    """Apply the `rename` option to whole cells."""
    spellings = {names.normalize(old): new for old, new in source.layout.rename}
    return arrow.map_distinct(cells, lambda cell: spellings.get(names.normalize(cell), cell)) if spellings else cells


def _has_float_marks(cells: Cells, place: int) -> bool:
    """Return whether some of these cells are whole numbers that gained `.0` by being saved as floats."""
    column = cells.column(place)
    has_mark = column.type == pa.string() and arrow.to_numpy(pc.ends_with(column, ".0")).any()
    return bool(has_mark) and cells.source.decide(_holds_only_floats, place)


def _holds_only_floats(source: Source, place: int) -> bool:
    return all(arrow.matches(column, r"(?:-?[0-9]+\.[0-9]+)?").all() for column in source.whole_column(place))


def _without_float_marks(cells: Cells, place: int) -> pa.Array:
    texts = arrow.as_strings(cells.column(place))
    return pc.replace_substring_regex(texts, r"\.0$", "") if _has_float_marks(cells, place) else texts


def _as_written(cells: Cells, place: int) -> pa.Array | None:
    """Return the other text under which a column's events may be stored, if there is one."""
    column = cells.column(place)
    if pa.types.is_timestamp(column.type):
        return arrow.timestamp_texts(column)
    if column.type == pa.float64():
        is_long = arrow.is_filled(column) & (np.abs(arrow.to_numpy(column)) >= 1e15)
        if is_long.any():
            return arrow.replace(arrow.as_strings(column), is_long, arrow.float_texts(arrow.to_numpy(column)[is_long]))
    return column if _has_float_marks(cells, place) else None


def _with_identity(cells: Cells, name: pa.Array, spec: Spec) -> tuple[pa.Array, pa.Array]:
    """Return names that end with their identity, and that identity. Brackets keep `(2)` from matching `(12)`."""
    parts = [_without_float_marks(cells, place) for place in spec.places]
    identity = cells.text(spec, "identity", cells.fill(spec, parts))
    identity = arrow.where(arrow.matches(identity, r".*\(.*\)|"), identity, arrow.join(["(", identity, ")"]))
    pairs = zip(name.to_pylist(), identity.to_pylist(), strict=True)
    whole = [text if text.endswith(end) else f"{text} {end}" for text, end in pairs]
    return cells.text(spec, "event name", arrow.strings(whole)), identity
