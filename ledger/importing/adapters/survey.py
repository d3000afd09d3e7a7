"""Survey forms, which have one row for each person and one column for each question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger.arrow import integers, strings
from ledger.core import names
from ledger.errors import InvalidInput, option
from ledger.importing.adapters.columns import columns_in_options, named_rows
from ledger.importing.layout import Layout
from ledger.importing.problems import Problem, Problems
from ledger.importing.readers.typed import texts
from ledger.importing.table import Recognise, Table, TableBatch, batch_rows, column_key
from ledger.wording import quoted

_NAMES = ("forecaster", "name", "your_name", "full_name", "what_is_your_name", "what's_your_name", "name1", "name2")
_EMAILS = ("email", "email_address", "e-mail", "your_email", "username")
_TIMES = ("published", "timestamp", "last_modified_time", "completion_time")
_FIELDS = ("note", "closes", "series", "cluster", "sequence", "opens", "due", "until")
_UNUSED = ("id", "start_time", "score", "total_score", "total_points", "quiz_feedback", "language", "comments")
_TAG_OR_QUIZ_MARK = re.compile(r"tag_.*|(points|feedback) - .*|.* \[(score|feedback)\]", re.IGNORECASE)
_US_ZONES = {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
"""Google Forms ends a time with one of these in the United States, and with an offset elsewhere."""
_NOBODY = ("", "anonymous")


def _key(header: str) -> str:
    return column_key(header).rstrip("?:*_")


def _is_forms_own(header: str) -> bool:
    """Whether a column is a field, or one that Google Forms or Microsoft Forms adds."""
    return _key(header) in (*_NAMES, *_EMAILS, *_TIMES, *_FIELDS, *_UNUSED) or bool(_TAG_OR_QUIZ_MARK.fullmatch(header))


def recogniser(recognise: Recognise) -> Recognise:
    """Return a test for the header that also knows a form's own columns."""
    return lambda cells: recognise(cells) + len(set(filter(_is_forms_own, cells)))


def adapt(table: Table, layout: Layout) -> Table:
    """Return a row for each answer: its `event` and `probability`, and its person's columns that are not questions."""
    if table.find("event") is not None:
        raise InvalidInput(f'{table.name} has an "event" column.', f"Leave {option('wide_questions')} out.")
    in_options, mapped = columns_in_options(layout), {column_key(field) for field, _ in layout.map}
    titled = [place for place, title in enumerate(table.header) if title]
    own = [at for at in titled if _is_forms_own(table.header[at]) or column_key(table.header[at]) in in_options]
    questions = sorted({table.require(table.header[place]) for place in set(titled) - set(own)})
    if not questions:
        raise InvalidInput(f"{table.name} has no column for a question.", table.described())
    header = [table.header[place] for place in own]
    fields = {
        "forecaster": None if "forecaster" in mapped else _forecaster_column(table, layout),
        "published": None if "published" in mapped else _fullest_column(table, _TIMES),
    }
    for field, place in fields.items():
        if place is not None and column_key(table.header[place]) in in_options - {field}:
            own, header = [*own, place], [*header, field]
        elif place is not None:
            header[own.index(place)] = field
    titles = strings([table.header[place] for place in questions])
    who, when = None if layout.as_ else fields["forecaster"], fields["published"]
    nameless = InvalidInput("The row does not say who answered.", "Fill the name in.", code="no_forecaster")
    problems = Problems()

    def batches(places: Sequence[int]) -> Iterator[TableBatch]:
        sources = {place: own[place] for place in places if place < len(own)}
        people = max(1, batch_rows(len(places)) // len(questions))
        refused = Problems()
        for batch in table.batches(sorted({*sources.values(), *questions, *([] if who is None else [who])})):
            own_columns = {at: _with_offsets(cells) if at == when else cells for at, cells in batch.columns.items()}
            is_named = np.ones(len(batch.rows), bool) if who is None else _is_filled(batch.columns[who])
            for start in range(0, len(batch.rows), people):
                part = slice(start, start + people)
                answers = _stacked([batch.columns[place][part] for place in questions])
                is_answered = _is_filled(answers).reshape(len(questions), -1)
                for row in batch.rows[part][is_answered.any(axis=0) & ~is_named[part]].tolist():
                    refused.add([Problem(0, row, "", nameless)])
                person, question = np.nonzero((is_answered & is_named[part]).T)
                if len(person):
                    columns = {place: own_columns[at].take(integers(person + start)) for place, at in sources.items()}
                    columns[len(own)] = titles.take(integers(question))
                    columns[len(own) + 1] = answers.take(integers(question * is_answered.shape[1] + person))
                    yield TableBatch(batch.rows[person + start], {place: columns[place] for place in places})
        problems.by_code = table.problems.by_code | refused.by_code

    return replace(table, header=[*header, "event", "probability"], batches=batches, problems=problems)


def _with_offsets(timestamps: pa.Array) -> pa.Array:
    for zone, hours in _US_ZONES.items() if timestamps.type == pa.string() else ():
        timestamps = pc.replace_substring_regex(timestamps, f"([AP]M) {zone}$", rf"\1 {hours:03}:00")
    return timestamps


def _stacked(columns: list[pa.Array]) -> pa.Array:
    if len({column.type for column in columns}) > 1:
        columns = [strings(texts(column)) for column in columns]
    return pa.concat_arrays(columns)


def _is_filled(column: pa.Array) -> np.ndarray:
    is_text = column.type == pa.string()
    sizes = pc.binary_length(pc.utf8_trim_whitespace(column)) if is_text else column.is_valid().cast(pa.int8())
    return np.asarray(np.from_dlpack(sizes) > 0)


def _fullest_column(table: Table, keys: Sequence[str]) -> int | None:
    """Return the first of these columns that has the most values, unless all are empty."""
    places = [place for key in keys for place, title in enumerate(table.header) if _key(title) == key]
    filled = dict.fromkeys(places, 0)
    for batch in table.batches(places) if places else ():
        for place in places:
            filled[place] += sum(names.normalize(cell) not in _NOBODY for cell in texts(batch.columns[place]))
    best = max(filled, key=filled.__getitem__, default=None)
    return best if best is not None and filled[best] else None


def _forecaster_column(table: Table, layout: Layout) -> int | None:
    """Return the column of names, or else of addresses. Refuse a form in which that would mix people up."""
    name, email = _fullest_column(table, _NAMES), _fullest_column(table, _EMAILS)
    place = email if name is None else name
    if place is None:
        if layout.as_:
            return None
        hint = f"Name the column, as in {option('map', 'forecaster=COLUMN')}. {table.described()}"
        raise InvalidInput(f"{table.name} does not say who answered.", hint)
    if name is not None and email is not None and _key(table.header[name]) != "forecaster":
        addresses: dict[str, str] = {}
        for _, cells in named_rows(table, {"name": (table.header[name],), "email": (table.header[email],)}):
            person, address = names.normalize(cells["name"]), names.normalize(cells["email"])
            if person and address not in _NOBODY and addresses.setdefault(person, address) != address:
                two, one = (option("map", f"forecaster={table.header[at]}") for at in (email, name))
                message = f"{table.name} has two addresses for {quoted(cells['name'])}."
                raise InvalidInput(message, f"If they are two people, add {two}; if one, {one}.")
    return place
