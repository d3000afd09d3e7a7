"""A table's rows, gathered into one claim per event."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count, repeat

from ledger.core import names
from ledger.core.names import YES_NO
from ledger.core.state import Details
from ledger.errors import InvalidInput, LedgerError, option
from ledger.importing import longform, results
from ledger.importing.cells import Cells
from ledger.importing.mapping import Mapping
from ledger.importing.offers import Forecasts
from ledger.importing.rows import Batch, EventRows, ForecastRow
from ledger.importing.table import unguarded
from ledger.parsing.values import split_list
from ledger.wording import counted, quoted

_LIKE_A_FORECAST = re.compile("prob|odds|chance|pred|conf|forecast|value|^p$|^score$", re.IGNORECASE)
_NO_EVENT = 0
"""The number of rows that are bad or say nothing. Events are numbered from 1, as they first appear."""


class Gatherer:
    """Reads the mapped columns, and fills a batch from them."""

    def __init__(self, batch: Batch, mapping: Mapping, cells: Cells, forecaster: str, now: int) -> None:
        self.batch, self.cells, self.fields = batch, cells, mapping.row
        table, layout, single = cells.table, cells.options, mapping.row.single
        self.rows = list(table.rows)
        self.forecasts = Forecasts(cells, mapping, forecaster)
        self.options = cells.labels(single["option"]) if "option" in single else []
        self.facts = self._facts()
        self.sequence = cells.numbers(single["sequence"]) if "sequence" in single else []
        self.notes = cells.notes(single["note"]) if "note" in single else cells.blank()
        self.names = cells.text(single["event"], "event name", mapping.date_columns())
        if not self.forecasts.columns:
            hint = f"Say where they are, as in {option('map', ['probability=COLUMN', 'outcome=COLUMN'])}."
            if not self.facts and "option" not in single and table.rows:
                raise InvalidInput(f"{table.name} has no forecast and no outcome. {table.described()}", hint)
            if suspect := next(filter(_LIKE_A_FORECAST.search, batch.ignored), None):
                batch.notes.append(
                    f"No forecast was read. If {quoted(suspect)} holds one, name it with {option('map')}."
                )
        self.closes = cells.reader.typed(layout.closes, now, ahead=True)
        if cells.reader.is_relative(layout.closes, now):
            batch.relative_close = self.closes
        if gaps := mapping.gaps_in_names():
            batch.notes.append(f"A column of the event's name is empty in {counted(gaps, 'row')}.")
        self.series = names.tidy(layout.series or "", "series")
        self.declared = names.outcomes(layout.outcomes) if layout.outcomes else ()
        self._clashes: dict[int, tuple[str, str, str]] = {}

    def _facts(self) -> dict[str, list[str]]:
        """The columns that describe the event and its outcome; tags are keyed `tag KEY`."""
        cells, single = self.cells, self.fields.single
        found: dict[str, list[str]] = {
            name: cells.text(single[name], name) for name in ("title", "series", "cluster") if name in single
        }
        found |= {name: cells.times(single[name]) for name in ("closes", "known") if name in single}
        if "outcomes" in single:
            found["outcomes"] = cells.read(single["outcomes"], lambda text: unguarded(text).strip())
        if "ordered" in single:
            found["ordered"] = cells.flags(single["ordered"])
        if outcomes := results.outcomes(cells, self.fields, self.options or cells.blank()):
            found["outcome"] = outcomes
        for key, spec in self.fields.families["tag"].items():
            found[f"tag {names.tag_key(key)}"] = cells.text(spec, "tag value")
        return found

    def gather(self) -> None:
        """Add the claims, the problems and the notes to the batch."""
        batch = self.batch
        events, first = self._numbered()
        facts = {fact: self._per_event(fact, column, events, first) for fact, column in self.facts.items()}
        offers = self._offers(events, len(first))
        errors: dict[int, LedgerError] = {
            event: _disagreement(self.names[first[event]], *clash) for event, clash in self._clashes.items() if event
        }
        batch.claims += self._claims(events, first, facts, offers, errors)
        for place, event in enumerate(events if errors else ()):
            if event in errors:
                self.cells.refuse(place, errors[event])
        values = [column.values for column in self.forecasts.columns]
        if values and not any(map(all, values)):
            bare = [event for event, *cells in zip(events, *values, strict=True) if event and not any(cells)]
            batch.blank, batch.also_bare = len(bare), {self.rows[first[event]] for event in bare}
        batch.problems += self.cells.bad.values()
        batch.notes += self.forecasts.notes
        batch.forecasters = list(self.forecasts.spellings.values())
        batch.sequenced = bool(self.sequence)

    def _numbered(self) -> tuple[list[int], list[int]]:
        """Each row's event, and each event's first row."""
        usable = self._usable_names()
        numbers: defaultdict[str, int] = defaultdict(count(1).__next__, {"": _NO_EVENT})
        events = list(map(numbers.__getitem__, map(names.normalize, usable)))
        first = [0] * len(numbers)
        for place, event in zip(reversed(range(len(events))), reversed(events), strict=True):
            first[event] = place
        return events, first

    def _usable_names(self) -> list[str]:
        """Each row's event name, unless the row is bad or says nothing. In long form a bad row spoils its event."""
        bad, passed_over = self.cells.bad, self.batch.passed_over
        columns = [
            *self.facts.values(),
            *(column.values for column in self.forecasts.columns),
            *filter(None, [self.options]),
        ]
        if not bad and all(self.names) and any(map(all, columns)):
            return self.names
        spoiled = {names.normalize(self.names[place]) for place in bad} if self.options else set()
        nameless = InvalidInput("The row names no event.", "Fill the name in on every row.", code="no_event")
        spoilt = InvalidInput("Another row of this event cannot be taken.", code="part_of_a_skipped_event")
        usable = []
        for place, (name, says) in enumerate(zip(self.names, map(any, zip(*columns, strict=True)), strict=True)):
            if says and not name:
                self.cells.refuse(place, nameless, self.fields.single["event"])
            elif says and spoiled and names.normalize(name) in spoiled:
                self.cells.refuse(place, spoilt)
            elif name and not says and place not in bad:
                passed_over["only a name"] = passed_over.get("only a name", 0) + 1
            usable.append(name if says and place not in bad else "")
        return usable

    def _per_event(self, fact: str, column: list[str], events: list[int], first: list[int]) -> list[str]:
        """Each event's value of a fact. Its rows may leave it empty, but may not disagree."""
        found = list(map(column.__getitem__, first)) if column else [""]
        if list(map(found.__getitem__, events)) == column:
            return found
        for event, value in zip(events, column, strict=True):
            held = found[event]
            if value and value != held:
                if not held or (fact == "outcome" and _is_open(held)):
                    found[event] = value
                elif not _agree(fact, held, value):
                    self._clashes.setdefault(event, (f"{fact} values", held, value))
        return found

    def _offers(self, events: list[int], count: int) -> list[list[ForecastRow]]:
        found: list[list[ForecastRow]] = [[] for _ in range(count)]
        for column in self.forecasts.columns:
            rows: Iterator[tuple[int, ForecastRow]] = zip(events, column.offers(self.rows), strict=True)
            if column.single and self.options:
                rows = longform.joined(rows, self.options, self.sequence or self.cells.blank(), self._clashes)
            for event, offer in rows:
                if offer[3]:
                    found[event].append(offer)
        if self.sequence:
            order = {row: float(number or 0) for row, number in zip(self.rows, self.sequence, strict=True)}
            for offers in found:
                offers.sort(key=lambda offer: order[offer[0]])
        return found

    def _claims(
        self,
        events: list[int],
        first: list[int],
        facts: dict[str, list[str]],
        offers: list[list[ForecastRow]],
        errors: dict[int, LedgerError],
    ) -> Iterator[EventRows]:
        """A claim for each event that has no error. Outcomes that cannot be declared add to the errors."""
        n, layout = len(first), self.cells.options

        def fact(name: str, default: str = "") -> list[str]:
            return [value or default for value in facts[name]] if name in facts else [default] * n

        tagged = [values for name, values in facts.items() if name.startswith("tag ")]
        tags = map(cache(self._tags), zip(*tagged, strict=True) if tagged else repeat((), n))
        ordered = [flag == "1" for flag in fact("ordered", "1" if layout.ordered else "")]
        details = map(
            Details,
            ordered,
            fact("title"),
            fact("closes", self.closes),
            fact("series", self.series),
            fact("cluster"),
            tags,
        )
        options = longform.declared(events, self.options, n) if self.options else repeat((), n)
        outcomes_of = cache(self._outcomes)
        each = zip(first, details, fact("outcomes"), options, fact("outcome"), fact("known"), offers, strict=True)
        for event, (place, detail, stated, named, outcome, known, own) in enumerate(each):
            if event == _NO_EVENT or event in errors:
                continue
            try:
                declared = outcomes_of(stated, named, bool(own) and own[0][2] is YES_NO)
            except LedgerError as error:
                errors[event] = error
                continue
            if outcome == results.LEVEL:
                outcome = results.level(declared, tuple(self.fields.families["score"]))
            note = "" if own else self.notes[place]
            yield EventRows(self.rows[place], self.names[place], declared, detail, outcome, known, note, own)

    def _outcomes(self, stated: str, options: tuple[str, ...], yes_no: bool) -> tuple[str, ...]:
        """From the row, else the option, else the long form's rows, else the names of the columns."""
        marked = tuple(self.fields.families["outcome"])
        wide = (column.declares for column in self.forecasts.columns if not column.single)
        implied = YES_NO if yes_no else next(wide, marked if len(marked) > 1 else ())
        found = split_list(stated) or self.declared or options or implied
        return names.outcomes(found) if found else ()

    def _tags(self, values: tuple[str, ...]) -> names.Tags:
        keys = map(names.tag_key, self.fields.families["tag"])
        own = [(key, value) for key, value in zip(keys, values, strict=True) if value]
        taken = {names.normalize(key) for key, _ in own}
        return (*own, *(tag for tag in self.cells.options.tag if tag[1] and names.normalize(tag[0]) not in taken))


def _disagreement(name: str, what: str, *values: str) -> InvalidInput:
    both = " and ".join(quoted(value.strip() or "a level score") for value in values)
    hint = f"If they are two events, add a column to the name with {option('map', 'event=A,B')}."
    return InvalidInput(f"{quoted(name)} has two different {what}: {both}.", hint, code="rows_disagree")


def _agree(fact: str, a: str, b: str) -> bool:
    if fact != "outcome":
        return names.normalize(a) == names.normalize(b)
    same_answer = names.truth(a) is not None and names.truth(a) == names.truth(b)
    return same_answer or names.plain(a) == names.plain(b) or _is_open(b)


def _is_open(outcome: str) -> bool:
    return outcome != results.LEVEL and names.is_missing(outcome)
