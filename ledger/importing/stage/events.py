"""Group a source's rows by event, into the staged columns."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.arrow import Integers, Mask
from ledger.core import encoding, names
from ledger.core.entries import CATEGORICAL, NUMBER
from ledger.core.names import YES_NO
from ledger.errors import InvalidInput, LedgerError, option
from ledger.importing.mapping import is_number_kind
from ledger.importing.stage import dates, quantiles
from ledger.importing.stage.cells import Cells, normalized, with_code
from ledger.importing.stage.forecasts import LABEL_SEPARATOR, ForecastColumn, ForecastReader, labels_text
from ledger.importing.stage.naming import read_names, renamed
from ledger.importing.stage.numbers import read_numbers
from ledger.importing.stage.outcomes import read_flags, read_label, read_outcomes
from ledger.importing.stage.source import Source
from ledger.importing.stage.totals import refuse_totals
from ledger.importing.staged import EVENTS, FORECASTS, LEVEL
from ledger.importing.table import unguarded
from ledger.parsing.values import split_list
from ledger.wording import counted, listed, quoted

_LIKE_A_FORECAST = re.compile("prob|odds|chance|pred|conf|forecast|value|^p$|^score$", re.IGNORECASE)
_LEADING_NUMBER = re.compile(r"[<>=≤≥\[( ]*(-?[0-9]+(?:\.[0-9]+)?)")
_ONLY_A_NAME = "with only a name"
_SHOWN = 3
"""How many examples a note gives."""


class SourceParser:
    """Parses a source's rows, one partition's share at a time, and remembers what its notes need."""

    def __init__(self, source: Source, forecaster: str, spellings: dict[str, str]) -> None:
        self.source = source
        self.forecasts = ForecastReader(source, source.layout.as_ or forecaster, spellings)
        self.merged_events = 0
        self.merged_examples: list[str] = []
        self.orders: dict[tuple[str, ...], None] = {}
        """The first few orders taken for ordered events in long form."""
        self.alphabetical: tuple[str, ...] = ()
        """An order that the rows gave, and that may be no more than a sorting of them."""
        self.has_deliberate_order = False

    def parse(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.RecordBatch]:
        """Return the events and the forecasts in rows that hold all that the source says of those events."""
        return _Rows(self, Cells(self.source, batch)).staged()

    def finish(self) -> None:
        """Raise for what is wrong with the source as a whole, and write its notes."""
        if self.alphabetical and not self.has_deliberate_order:
            raise InvalidInput(
                f"The rows of {self.source.table.name} give the outcomes in alphabetical order "
                f"({listed(self.alphabetical)}), which may not be their real order.",
                f"List them from lowest to highest with {option('outcomes', 'A,B,C')}.",
                code="no_order",
            )
        self.source.summary.notes += [*self._notes(), *self.forecasts.notes()]

    def _notes(self) -> Iterator[str]:
        source, outcome = self.source, self.source.map.row.single.get("outcome")
        if not source.map.forecast_count():
            if suspect := next(filter(_LIKE_A_FORECAST.search, source.summary.ignored), None):
                yield f"No forecast was read. If {quoted(suspect)} holds one, name it with {option('map')}."
        elif outcome and not outcome.parts:
            yield (
                f"Every outcome is {quoted(outcome.after)}. If the sides are listed by who won, "
                "the frequency baseline and the calibration mean nothing: put them in a fixed order."
            )
        if scores := source.map.unread_scores:
            yield (
                f"No outcome was read from {listed(scores)}, which do not name the events' outcomes. If they are the "
                f"result, map the side that each outcome backs, as in {option('map', 'score_OUTCOME=COLUMN')}."
            )
        yield from (f"In {counted(rows, 'row')}, {remark}." for remark, rows in source.remarks.items() if rows)
        if self.merged_events:
            events, examples = counted(self.merged_events, "event"), "; ".join(self.merged_examples[:_SHOWN])
            yield f"Names that differ only by case were merged in {events}, as in {examples}."
        yield from (f"The outcomes were taken in this order: {listed(order, 30)}." for order in self.orders)


class _LevelRows(NamedTuple):
    """The `positions` of a column's quantiles, in order of `forecast` number and then of level."""

    column: ForecastColumn
    positions: Integers
    forecast: Integers


class _Rows:
    """Parsed rows. `event` numbers each row's event as they first appear."""

    def __init__(self, parser: SourceParser, cells: Cells) -> None:
        self.parser, self.source, self.cells = parser, parser.source, cells
        single = self.source.map.row.single
        refuse_totals(cells)
        self.names = read_names(cells)
        has_name = arrow.is_filled(self.names.name)
        self.options = (
            cells.parse(single["option"], partial(read_label, self.source)) if "option" in single else cells.empty
        )
        self.has_option = arrow.is_filled(self.options)
        self.outcomes = read_outcomes(cells, self.options)
        self.forecasts = parser.forecasts.read(cells, arrow.is_filled(self.outcomes.labels), has_name)
        self.facts = self._read_facts()
        self.sequence = np.nan_to_num(read_numbers(cells, single["sequence"])) if "sequence" in single else None
        self.has_forecast = np.zeros(cells.count, bool)
        for column in self.forecasts:
            self.has_forecast |= column.is_given
        self.bare_notes = cells.empty
        if "note" in single and not self.has_forecast.all():
            self.bare_notes = arrow.where(self.has_forecast, "", cells.notes(single["note"]))

        keys, self.event = arrow.distinct(self.names.key)
        self.event_count = len(keys)
        self.says_something = self.has_forecast | self.has_option
        for column in self.facts.values():
            self.says_something |= arrow.is_filled(column)
        nameless = InvalidInput("The row names no event.", "Fill the name in on every row.", code="no_event")
        cells.refuse(self.says_something & ~has_name, nameless, single["event"])
        if only_a_name := int((has_name & ~self.says_something & ~cells.refused).sum()):
            passed_over = self.source.summary.passed_over
            passed_over[_ONLY_A_NAME] = passed_over.get(_ONLY_A_NAME, 0) + only_a_name
        self._level_rows = [self._in_level_order(column) for column in self.forecasts if column.one_level]
        if cells.refused.any():
            self._refuse_the_rest()

    def _refuse_the_rest(self) -> None:
        """Refuse the other rows of what a refused row is part of: an event's options, or a forecaster's quantiles."""
        cells = self.cells
        if self.source.summary.long_form:
            spoiled = InvalidInput("Another row of this event cannot be taken.", code="part_of_a_skipped_event")
            has_options = (self._first(self.has_option)[self.event] >= 0) | (not self._level_rows)
            cells.refuse((self._first(cells.refused)[self.event] >= 0) & self.says_something & has_options, spoiled)
        spoiled = InvalidInput("Another row of this forecast cannot be taken.", code="part_of_a_skipped_forecast")
        for column in (rows.column for rows in self._level_rows):
            pair = arrow.group_codes(self.event, arrow.distinct(column.columns["forecaster"]).codes)
            cells.refuse(np.isin(pair, pair[cells.refused]) & column.is_given, spoiled)

    def _forecast_numbers(self, columns: dict[str, pa.Array]) -> Integers:
        """Number the long form's rows alike if they share an event, a forecaster, a published time and a sequence."""
        shared = [columns["forecaster"], columns["published"]]
        shared += [] if self.sequence is None else [arrow.from_numpy(self.sequence)]
        return arrow.group_codes(self.event, *(arrow.distinct(column).codes for column in shared))

    def _in_level_order(self, column: ForecastColumn) -> "_LevelRows":
        """Sort the rows that hold one quantile each, and refuse those that give a forecast's level again."""
        positions = np.flatnonzero(column.is_given & ~self.cells.refused)
        levels, codes = arrow.distinct(column.columns["levels"])
        rank = np.argsort(np.argsort([float(level or 0) for level in levels.to_pylist()]))
        forecast = self._forecast_numbers(column.columns)
        keys = forecast[positions].astype(np.int64) * len(levels) + rank[codes[positions]]
        order = np.argsort(keys, kind="stable")
        positions, is_repeat = positions[order], np.zeros(self.cells.count, bool)
        is_repeat[positions[1:][np.diff(keys[order]) == 0]] = True
        self.cells.refuse(is_repeat, lambda at: quantiles.level_twice(column.columns["levels"][at].as_py()))
        return _LevelRows(column, positions, forecast[positions])

    def _read_facts(self) -> dict[str, pa.Array]:
        """Return the columns that describe the event and its outcome. Tags are keyed `tag KEY`."""
        cells, fields = self.cells, self.source.map.row
        facts = {"outcome": self.outcomes.labels}
        for name, spec in fields.single.items():
            if name in ("title", "series", "cluster", "unit"):
                facts[name] = cells.text(spec, name)
            elif name in ("closes", "known", "opens", "due"):
                facts[name] = dates.read_times(cells, spec)
            elif name in ("ordered", "rolling"):
                facts[name] = read_flags(cells, spec)
            elif name == "outcomes":
                facts[name] = cells.parse(spec, lambda text: LABEL_SEPARATOR.join(split_list(unguarded(text))))
            elif name == "outcome_note":
                facts[name] = cells.notes(spec)
        for key, spec in fields.families["tag"].items():
            values = arrow.as_strings(cells.raw(spec))
            if spec.is_column and spec.places[0] in fields.single["event"].places:
                values = renamed(self.source, values)
            facts[f"tag {names.tag_key(key)}"] = cells.text(spec, "tag value", values)
        return facts

    @property
    def _usable(self) -> Mask:
        return self.says_something & ~self.cells.refused

    def _first(self, among: Mask) -> Integers:
        """Return each event's first position among some rows, or -1."""
        return arrow.first_positions(self.event, self.event_count, among)

    def _at(self, column: pa.Array, positions: Integers) -> pa.Array:
        """Return the cells at these positions, and nothing for -1."""
        if len(positions) == len(column) and (positions == np.arange(len(column))).all():
            return column
        return arrow.where(positions >= 0, arrow.take(column, np.maximum(positions, 0)), "")

    def staged(self) -> tuple[pa.RecordBatch, pa.RecordBatch]:
        """Return the events that have no error, and their forecasts."""
        stated_at = {fact: self._stating_rows(fact, column) for fact, column in self.facts.items()}
        facts = {fact: self._at(self.facts[fact], positions) for fact, positions in stated_at.items()}
        forecasts = [self._whole_forecasts(column) for column in self.forecasts if not column.one_level]
        forecasts += [[self._joined_levels(rows)] for rows in self._level_rows]
        events = self._event_columns(facts)
        outcome_at = stated_at["outcome"]
        events["from_score"] = arrow.from_numpy(self.outcomes.from_score[outcome_at] & (outcome_at >= 0))

        first = self._first(self._usable)
        kept = np.flatnonzero(first >= 0)
        kept = kept[np.argsort(first[kept], kind="stable")]
        batch = pa.record_batch([events[name] for name in EVENTS.names], schema=EVENTS)
        if len(kept) < self.event_count or (np.diff(kept) < 0).any():
            batch = arrow.take(batch, kept)
        numbers = np.full(self.event_count, -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        if self.forecasts:
            self.source.summary.blank += int((self._usable & ~self.has_forecast).sum())
        return batch, self._forecast_batch([piece for pieces in forecasts for piece in pieces], numbers)

    # Events

    def _stating_rows(self, fact: str, column: pa.Array) -> Integers:
        """Return the row that gives each event's value of a fact. Others may leave it empty, but may not disagree."""
        states = self._usable & arrow.is_filled(column)
        first = self._first(states)
        if not self._differs(column, first, states).any():
            return first
        keys = arrow.map_distinct(column, _outcome_key if fact == "outcome" else names.normalize)
        states &= arrow.is_filled(keys)
        first = np.where((decided := self._first(states)) >= 0, decided, first)
        self._refuse_clashes(self._differs(keys, first, states), column, first[self.event], lambda _: f"{fact} values")
        return first

    def _differs(self, column: pa.Array, first: Integers, among: Mask) -> Mask:
        """Return which of some rows differ from their event's first."""
        if among.sum() == (first >= 0).sum():
            return np.zeros(len(among), bool)
        return among & ~arrow.equals(column, arrow.take(column, np.maximum(first, 0)[self.event]))

    def _refuse_clashes(self, clashes: Mask, values: pa.Array, earlier: Integers, what: Callable[[int], str]) -> None:
        """Refuse each event that has a row whose value clashes with that of the row `earlier`."""
        clash_at = self._first(clashes)[self.event]

        def error(position: int) -> LedgerError:
            clash = int(clash_at[position])
            pair = (values[int(at)].as_py() for at in (earlier[clash], clash))
            both = " and ".join(
                quoted(value.replace(LABEL_SEPARATOR, ",")) if value != LEVEL else "a level score" for value in pair
            )
            return InvalidInput(
                f"{quoted(self.names.name[position].as_py())} has two different {what(clash)}: {both}.",
                f"If they are two events, add a column to the name with {option('map', 'event=A,B')}.",
                code="rows_disagree",
            )

        self.cells.refuse((clash_at >= 0) & self.says_something, error)

    def _event_columns(self, facts: dict[str, pa.Array]) -> dict[str, pa.Array]:
        source, layout, count = self.source, self.source.layout, self.event_count
        first, empty = self._first(self._usable), arrow.repeat("", count)

        def fact(name: str, default: str = "") -> pa.Array:
            column = facts.get(name, empty)
            return arrow.where(arrow.is_filled(column), column, default) if default else column

        columns = {name: self._at(column, first) for name, column in self.names._asdict().items()}
        self._note_merged_names(first)
        columns |= {name: fact(name) for name in ("title", "cluster", "unit", "opens", "due", "outcome", "known")}
        is_bare = self._usable & ~self.has_forecast
        bare_note = self._at(self.bare_notes, self._first(is_bare & arrow.is_filled(self.bare_notes)))
        is_number = self._is_number(fact("outcomes"))
        is_ordered = arrow.equals(fact("ordered", "1" if layout.ordered else ""), "1") & ~is_number
        has_outcome = arrow.is_filled(fact("outcome"))
        columns |= {
            "outcomes": self._declared_outcomes(fact("outcomes"), is_ordered, has_outcome, is_number),
            "closes": fact("closes", source.default_close),
            "series": fact("series", names.tidy(layout.series or "", "series")),
            "tags": self._tags({name.removeprefix("tag "): facts[name] for name in facts if name.startswith("tag ")}),
            "kind": arrow.where(is_number, NUMBER, CATEGORICAL),
            "note": arrow.where(arrow.is_filled(fact("outcome_note")), fact("outcome_note"), bare_note),
        }
        numbers = {
            "file": np.full(count, source.number, np.int32),
            "row": self.cells.rows[first],
            "ordered": is_ordered,
            "rolling": arrow.equals(fact("rolling"), "1"),
            "has_bare_row": self._first(is_bare) >= 0,
            "closes_at": dates.earliest(columns["closes"], source.calendar),
            "known_at": dates.earliest(columns["known"], source.calendar),
        }
        return columns | {name: arrow.from_numpy(values) for name, values in numbers.items()}

    def _note_merged_names(self, first: Integers) -> None:
        respelled = self._first(self._differs(self.names.name, first, self._usable))
        events = np.flatnonzero(respelled >= 0)
        self.parser.merged_events += len(events)
        for event in events[:_SHOWN]:
            spellings = (quoted(self.names.name[int(at)].as_py()) for at in (first[event], respelled[event]))
            self.parser.merged_examples.append(" and ".join(spellings))

    def _tags(self, tags: dict[str, pa.Array]) -> pa.Array:
        def text(joined: str) -> str:
            own = [(key, value) for key, value in zip(tags, joined.split("\n"), strict=False) if value]
            taken = {names.normalize(key) for key, _ in own}
            shared = [
                (key, value) for key, value in self.source.layout.tag if value and names.normalize(key) not in taken
            ]
            return encoding.tags_text((*own, *shared))

        if not tags:
            return arrow.repeat(text(""), self.event_count)
        return arrow.map_distinct(arrow.join(list(tags.values()), "\n"), text)

    def _is_number(self, stated: pa.Array) -> Mask:
        """Return which events are numeric: by their row, the option, their first forecast, or else the columns."""
        if outcomes := self.source.layout.outcomes:
            by_default = np.full(self.event_count, is_number_kind(outcomes))
        elif self.source.map.has_quantiles():
            gives_quantiles = np.any([column.is_given for column in self.forecasts if column.is_quantiles], axis=0)
            first = self._first(self._usable & self.has_forecast)
            by_default = np.where(first >= 0, gives_quantiles[first], all(c.is_quantiles for c in self.forecasts))
        else:
            by_default = np.zeros(self.event_count, bool)
        says_number = arrow.select_distinct(stated, lambda text: is_number_kind([text]))
        return np.where(arrow.is_filled(stated), says_number, by_default)

    def _declared_outcomes(self, stated: pa.Array, is_ordered: Mask, has_outcome: Mask, is_number: Mask) -> pa.Array:
        """Return the outcomes from the row, else the option, else the long form's rows, else the columns' names."""
        layout, joined = self.source.layout, stated
        from_rows = np.zeros(self.event_count, bool)
        if layout.outcomes and not is_number_kind(layout.outcomes):
            joined = arrow.where(arrow.is_filled(joined), joined, LABEL_SEPARATOR.join(names.outcomes(layout.outcomes)))
        elif self.has_option.any():
            options, counts = self._options_by_event()
            from_rows = ~arrow.is_filled(joined) & (counts > 0)
            # One row alone declares nothing, but can forecast or resolve an event that the ledger has.
            is_lone = (counts == 1) & (has_outcome | (self._first(self._usable & self.has_forecast) >= 0))
            joined = arrow.where(from_rows & ~is_lone, options, joined)
        joined = arrow.where(arrow.is_filled(joined) | from_rows, joined, self._implied_outcomes())

        distinct, codes = arrow.distinct(arrow.where(is_number, "", joined))
        declared: list[tuple[str, ...]] = []
        errors: dict[int, LedgerError] = {}
        for code, text in enumerate(distinct.to_pylist()):
            try:
                declared.append(names.outcomes(tuple(text.split(LABEL_SEPARATOR))) if text else ())
            except LedgerError as error:
                declared.append(())
                errors[code] = with_code(error, "bad_outcomes")
        if errors:
            self.cells.refuse_by_code(np.where(self.says_something, codes[self.event], -1), errors, None)
        if self.source.summary.long_form:
            is_ordered = is_ordered & (self._first(self._usable) >= 0)
            for code in np.unique(codes[is_ordered]):
                if declared[code] and len(self.parser.orders) < _SHOWN:
                    self.parser.orders[declared[code]] = None
            for order in (declared[code] for code in np.unique(codes[is_ordered & from_rows])):
                if len(order) > 2 and _is_only_alphabetical(order):
                    self.parser.alphabetical = self.parser.alphabetical or order
                elif len(order) > 2:
                    self.parser.has_deliberate_order = True
        return arrow.take(arrow.strings(list(map(encoding.outcomes_text, declared))), codes)

    def _options_by_event(self) -> tuple[pa.Array, Integers]:
        """Return the options that each event's rows name, joined in order, and how many there are."""
        options, codes = arrow.distinct(self.options)
        pairs = arrow.group_codes(self.event, arrow.distinct(normalized(options)).codes[codes])
        first = arrow.first_positions(pairs, len(pairs), self._usable & self.has_option)
        first = np.sort(first[first >= 0])
        first = first[np.argsort(self.event[first], kind="stable")]
        counts = np.bincount(self.event[first], minlength=self.event_count)
        return arrow.join_groups(arrow.take(self.options, first), counts, LABEL_SEPARATOR), counts

    def _implied_outcomes(self) -> pa.Array:
        """Return yes and no for an event with a single chance, and otherwise the labels in the columns' names."""
        marked = tuple(self.source.map.row.families["outcome"])
        labels = next((column.labels for column in self.forecasts if column.labels), marked if len(marked) > 1 else ())
        is_single = np.zeros(self.cells.count, bool)
        for column in reversed(self.forecasts):
            is_single = np.where(column.is_given, not column.labels, is_single)
        first = self._first(self._usable & self.has_forecast)
        return arrow.where((first >= 0) & is_single[first], LABEL_SEPARATOR.join(YES_NO), LABEL_SEPARATOR.join(labels))

    # Forecasts

    def _whole_forecasts(self, column: ForecastColumn) -> list[pa.RecordBatch]:
        """Return a column's forecasts, each with the `position` of its first row."""
        batch = pa.record_batch(column.columns | {"position": arrow.from_numpy(np.arange(self.cells.count))})
        given = self._usable & column.is_given
        is_part = given & self.has_option & (not column.labels and not column.is_quantiles)
        pieces = [arrow.keep(batch, given & ~is_part)]
        return [*pieces, self._joined_parts(batch, is_part)] if is_part.any() else pieces

    def _joined_parts(self, batch: pa.RecordBatch, is_part: Mask) -> pa.RecordBatch:
        """Join the rows that each hold the chance of one option into whole forecasts."""
        forecast = self._forecast_numbers({name: batch[name] for name in batch.schema.names})
        part = arrow.group_codes(forecast, arrow.distinct(self.options).codes)
        earlier, values = arrow.first_positions(part, len(part), is_part)[part], batch["values"]
        is_repeat = is_part & (earlier != np.arange(len(part)))
        if is_repeat.any():
            clashes = is_repeat & ~arrow.equals(values, arrow.take(values, np.maximum(earlier, 0)))
            self._refuse_clashes(clashes, values, earlier, lambda at: f"chances of {quoted(self.options[at].as_py())}")
        positions = np.flatnonzero(is_part & ~is_repeat)
        positions = positions[np.argsort(forecast[positions], kind="stable")]
        sizes = np.bincount(forecast[positions])
        sizes = sizes[sizes > 0]
        whole = arrow.take(batch, positions[np.cumsum(sizes) - sizes])
        labels = arrow.join_groups(arrow.take(self.options, positions), sizes, LABEL_SEPARATOR)
        joined = {
            "labels": arrow.map_distinct(labels, labels_text),
            "values": arrow.join_groups(arrow.take(values, positions), sizes, ","),
        }
        return pa.record_batch({name: whole[name] for name in whole.schema.names} | joined)

    def _joined_levels(self, rows: _LevelRows) -> pa.RecordBatch:
        """Join the rows that each hold one quantile into whole forecasts."""
        usable, columns = self._usable[rows.positions], rows.column.columns
        positions, sizes = rows.positions[usable], np.bincount(rows.forecast[usable])
        sizes = sizes[sizes > 0]
        first = np.minimum.reduceat(positions, np.cumsum(sizes) - sizes) if len(sizes) else positions
        whole = {name: arrow.take(column, first) for name, column in columns.items()}
        for name in ("levels", "values"):
            whole[name] = arrow.join_groups(arrow.take(columns[name], positions), sizes, ",")
        return pa.record_batch(whole | {"position": arrow.from_numpy(first)})

    def _forecast_batch(self, pieces: list[pa.RecordBatch], event_numbers: Integers) -> pa.RecordBatch:
        """Put the forecasts of the events that are kept in their staged order."""
        if not pieces:
            return pa.record_batch([pa.nulls(0, column.type) for column in FORECASTS], schema=FORECASTS)
        pieces = [piece.select(pieces[0].schema.names) for piece in pieces]
        batch = pa.concat_batches(pieces) if len(pieces) > 1 else pieces[0]
        positions = arrow.to_numpy(batch["position"])
        events = event_numbers[self.event[positions]]
        order = np.lexsort(
            (positions, events) if self.sequence is None else (positions, self.sequence[positions], events)
        )
        order = order[events[order] >= 0]
        if len(order) < len(batch) or (np.diff(order) < 0).any():
            batch = arrow.take(batch, order)
        columns = {name: batch[name] for name in batch.schema.names} | {
            "event": arrow.from_numpy(events[order]),
            "row": arrow.from_numpy(self.cells.rows[positions[order]]),
            "published_at": arrow.from_numpy(dates.earliest(batch["published"], self.source.calendar)),
        }
        return pa.record_batch([columns[name] for name in FORECASTS.names], schema=FORECASTS)


def _outcome_key(outcome: str) -> str:
    """Return the form in which the outcomes on an event's rows are compared. It is empty while the event is open."""
    if outcome == LEVEL or names.is_missing(outcome):
        return outcome if outcome == LEVEL else ""
    answer = names.truth(outcome)
    return names.plain(outcome) if answer is None else str(answer)


def _is_only_alphabetical(labels: tuple[str, ...]) -> bool:
    """Return whether labels are sorted as text, and are not also numbers or ranges that rise."""
    numbers = [float(match[1]) for label in labels if (match := _LEADING_NUMBER.match(label))]
    if len(numbers) == len(labels) and all(lower < higher for lower, higher in pairwise(numbers)):
        return False
    return list(labels) in (sorted(labels), sorted(labels, key=str.casefold))
