"""Fatebook's CSV export. Each question, or option of one, is a yes/no event."""

import re
from collections.abc import Iterator

from ledger.core import names
from ledger.importing.adapters.columns import OPTIONAL, TITLE_LENGTH, named_rows
from ledger.importing.layout import Layout
from ledger.importing.readers import records
from ledger.importing.table import Table

_QUESTION = {
    "title": ("Question title",),
    "option": ("Multiple choice option", OPTIONAL),
    "creator": ("Question created by",),
    "created": ("Question created at",),
}
_PLAIN = {
    "forecaster": ("Forecast created by",),
    "probability": ("Forecast (scale = 0-1)",),
    "published": ("Forecast created at",),
    "due": ("Question resolve by", "Resolve by", OPTIONAL),
    "outcome": ("Resolution", "Question resolution"),
    "known": ("Resolved at", "Question resolved at"),
    "note": ("Question notes", OPTIONAL),
}
_TAGS = {"tags": ("Question tags", OPTIONAL)}


def adapt(table: Table, layout: Layout) -> Table:
    """Return the export in the plain columns."""
    adapted = records.table_of(table.name, table.unit, _records(table), ["event", *_PLAIN])
    adapted.problems = table.problems
    return adapted


def _records(table: Table) -> Iterator[records.NumberedRecord]:
    shared = _shared_origins(table)
    for row, cells in named_rows(table, _QUESTION | _PLAIN | _TAGS):
        origin, option = _origin(cells), cells["option"] and f": {cells['option']}"
        title = (cells["title"] + option)[:TITLE_LENGTH]
        record = {field: cells[field] for field in _PLAIN} | {
            "event": f"{title} {origin}",
            "identity": f"{option} {origin}".strip() if origin not in shared and title.endswith(option) else "",
            "title": title,
            "cluster": f"{cells['title'][:TITLE_LENGTH]} {origin}" if option else "",
            "forecaster": cells["forecaster"] or "anonymous",
            "sequence": str(row),
        }
        for tag in filter(None, map(names.normalize, cells["tags"].split(";"))):
            record[f"tag_{tag} tag" if tag in ("series", "cluster") else f"tag_{tag}"] = "yes"
        yield row, record


def _origin(cells: dict[str, str]) -> str:
    """Return a question's creator and creation time, which stay the same when its title is edited."""
    created = re.sub(r":(\d)$", r":0\1", cells["created"])
    return f"({cells['creator']}, {created})"


def _shared_origins(table: Table) -> set[str]:
    """Return the origins of questions that were made in the same second, which only their titles tell apart."""
    titles: dict[str, str] = {}
    questions = ((_origin(cells), cells["title"]) for _, cells in named_rows(table, _QUESTION))
    return {origin for origin, title in questions if titles.setdefault(origin, title) != title}
