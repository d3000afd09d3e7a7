"""Long form: one row for each outcome of a forecast."""

from collections.abc import Iterable, Iterator

from ledger.core import names
from ledger.importing.rows import ForecastRow
from ledger.wording import quoted


def declared(events: list[int], options: list[str], count: int) -> list[tuple[str, ...]]:
    """The options that each event's rows name, in order."""
    found: list[dict[str, str]] = [{} for _ in range(count)]
    for event, option in dict.fromkeys(zip(events, options, strict=True)):
        if option:
            found[event].setdefault(names.normalize(option), option)
    return [tuple(own.values()) for own in found]


def joined(
    rows: Iterable[tuple[int, ForecastRow]],
    options: list[str],
    sequence: list[str],
    clashes: dict[int, tuple[str, str, str]],
) -> Iterator[tuple[int, ForecastRow]]:
    """Each event with a whole forecast. An option given two values goes into `clashes`."""
    parts: dict[tuple[int, str, str, str], tuple[ForecastRow, dict[str, str]]] = {}
    for (event, offer), option, number in zip(rows, options, sequence, strict=True):
        _, forecaster, _, value, _, published, _ = offer
        if not (option and value):
            yield event, offer
            continue
        values = parts.setdefault((event, forecaster, published, number), (offer, {}))[1]
        if values.setdefault(option, value) != value:
            clashes[event] = f"chances of {quoted(option)}", values[option], value
    for (event, *_), ((row, forecaster, _, _, devig, published, note), values) in parts.items():
        yield event, (row, forecaster, tuple(values), ",".join(values.values()), devig, published, note)
