"""A table's rows, gathered into one claim per event."""

from collections import deque
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import PurePath

from ledger.core import names, times
from ledger.core.claims import Batch, Claim, Details, Offer
from ledger.core.errors import InvalidInput, LedgerError
from ledger.core.names import YES_NO, quoted
from ledger.core.timetext import TimeReader
from ledger.files import results, sources
from ledger.files.cells import Cells
from ledger.files.layout import Layout
from ledger.files.mapping import Mapping, recogniser
from ledger.files.offers import Forecasts
from ledger.files.table import Table, unguarded


def read(source: sources.Source, layout: Layout, forecaster: str, calendar: times.Calendar, now: int) -> Batch:
    """One source's claims, and the rows that could not be read."""
    table = sources.read(source, layout, recogniser(layout))
    every_row = len(table.rows)
    filtered_on = set()
    for column in dict.fromkeys(column for column, _ in layout.only):
        filtered_on.add(place := table.require(column))
        wanted = {names.plain(value) for name, value in layout.only if name == column}
        passes = {cell: names.plain(cell) in wanted for cell in set(table.column(place))}
        table = table.keeping([at for at, cell in enumerate(table.column(place)) if passes[cell]])
    mapping = Mapping(table, layout)
    reader = TimeReader(calendar.zone, times.zone_named(layout.tz) if layout.tz else calendar.zone, layout.day_first)
    batch = Batch(
        PurePath(table.name).name, table.unit, problems=list(table.problems), passed_over=dict(table.passed_over)
    )
    batch.rows, batch.filtered, batch.skips_late = every_row, every_row - len(table.rows), bool(layout.skip_late)
    used = mapping.used() | filtered_on
    batch.ignored = [name for place, name in enumerate(table.header) if name and place not in used]
    _Gatherer(batch, table, mapping, Cells(table, layout, reader), layout.as_ or forecaster, now).gather()
    if every_row and not table.rows:
        batch.notes.append(f"--only kept no row of {table.name}.")
    return batch


class _Gatherer:
    def __init__(self, batch: Batch, table: Table, mapping: Mapping, cells: Cells, forecaster: str, now: int) -> None:
        self.batch, self.table, self.mapping, self.cells, self.layout = batch, table, mapping, cells, cells.options
        self.fields = fields = mapping.row
        self.rows = list(table.rows)
        self.forecasts = Forecasts(cells, mapping, forecaster)
        self.options = cells.labels(fields.single["option"]) if "option" in fields.single else []
        self.facts = self._facts()
        self.sequence = cells.numbers(fields.single["sequence"]) if "sequence" in fields.single else []
        timed = [
            f.single.get(name) for f in (fields, *mapping.named.values()) for name in ("closes", "published", "known")
        ]
        dates = frozenset(spec.places[0] for spec in timed if spec and len(spec.parts) < 3)
        self.events = cells.text(fields.single["event"], "event name", dates)
        if not self.forecasts.columns and not self.facts and not self.options:
            raise InvalidInput(
                f"{table.name} has no forecast and no outcome. {table.described()}",
                "Say where they are, as in --map probability=COLUMN --map outcome=COLUMN.",
            )
        if not self.forecasts.columns:
            batch.notes.append(f"{table.name} has no column of forecasts. If it should, use --map probability=COLUMN.")
        self.defaults = Details(
            bool(self.layout.ordered),
            closes=cells.reader.typed(self.layout.closes, now, ahead=True),
            series=names.tidy(self.layout.series or "", "series"),
            tags=self.layout.tag,
        )
        self.declared = names.outcomes(self.layout.outcomes) if self.layout.outcomes else ()
        self._tags = cache(self._tags_of)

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
        batch, bad = self.batch, self.cells.bad
        self._drop_unusable_rows()
        keys = {name: names.key(name) for name in dict.fromkeys(self.events)}
        spoiled = {keys[self.events[place]] for place in bad} if self.options else set()
        events = self.events
        if bad:
            events = ["" if place in bad else name for place, name in enumerate(events)]
        facts, conflicts = self._facts_by_event(events, keys)
        offers: dict[str, list[Offer]] = {key: [] for key in facts}
        listed_options = self._offers(events, {name: offers.get(key, []) for name, key in keys.items()}, conflicts)
        notes = self.cells.notes(self.fields.single["note"]) if "note" in self.fields.single else self.cells.blank()
        for key, (place, name, values) in facts.items():
            try:
                if key not in spoiled and key not in conflicts:
                    options = tuple(listed_options.get(key, {}).values())
                    batch.claims.append(self._claim(place, name, values, offers[key], options, notes[place]))
            except LedgerError as error:
                conflicts[key] = error
        spoilt = InvalidInput("Another row of this event cannot be taken.", kind="part of a skipped event")
        if spoiled or conflicts:
            for place, name in enumerate(events):
                if name and (keys[name] in conflicts or keys[name] in spoiled):
                    self.cells.refuse(place, conflicts.get(keys[name], spoilt))
        batch.problems += bad.values()
        batch.notes += self.forecasts.notes
        batch.forecasters = list(self.forecasts.spellings.values())
        batch.sequenced = bool(self.sequence)

    def _drop_unusable_rows(self) -> None:
        """A row that says something must name its event, and one that only names an event is a footnote."""
        columns = [
            *self.facts.values(),
            *(column.values for column in self.forecasts.columns),
            *([self.options] if self.options else []),
        ]
        if all(self.events) and any(map(all, columns)):
            return
        says = map(any, zip(*columns, strict=True))
        error = InvalidInput("The row names no event.", "Fill the name in on every row.", kind="no event")
        self.events = list(self.events)
        for place, (name, said) in enumerate(zip(self.events, says, strict=True)):
            if said and not name:
                self.cells.refuse(place, error, self.fields.single["event"])
            elif not said and place not in self.cells.bad:
                self.events[place] = ""
                if name:
                    self.batch.passed_over["only a name"] = self.batch.passed_over.get("only a name", 0) + 1

    def _facts_by_event(
        self, events: list[str], keys: dict[str, str]
    ) -> tuple[dict[str, tuple[int, str, tuple[str, ...]]], dict[str, LedgerError]]:
        """Each event's first row, name and facts; and the events whose rows disagree."""
        distinct: dict[tuple[str, ...], int] = {}
        deque(map(distinct.setdefault, zip(events, *self.facts.values(), strict=True), range(len(events))), 0)
        found: dict[str, tuple[int, str, tuple[str, ...]]] = {}
        conflicts: dict[str, LedgerError] = {}
        for row, place in distinct.items():
            if not row[0]:
                continue
            key, values = keys[row[0]], row[1:]
            if key not in found:
                found[key] = place, row[0], values
                continue
            first, name, held = found[key]
            for fact, a, b in zip(self.facts, held, values, strict=True):
                if a and b and not _agree(fact, a, b):
                    conflicts.setdefault(key, self._disagreement(name, f"{fact} values", a, b))
            found[key] = first, name, tuple(a if not _yields(a, b) else b for a, b in zip(held, values, strict=True))
        return found, conflicts

    def _disagreement(self, name: str, what: str, a: str, b: str) -> InvalidInput:
        both = " and ".join(quoted(value.strip() or "a level score") for value in (a, b))
        return InvalidInput(
            f"{quoted(name)} has two different {what}: {both}.",
            "If they are two events, add a column to the name with --map event=A,B.",
            kind="rows disagree",
        )

    def _offers(
        self, events: list[str], lists: dict[str, list[Offer]], conflicts: dict[str, LedgerError]
    ) -> dict[str, dict[str, str]]:
        """Put each forecast in its event's list. Return the options that long-form rows give each event."""
        options: dict[str, dict[str, str]] = {}
        lists[""] = []
        for name, option in zip(events, self.options, strict=False):
            if name and option:
                options.setdefault(names.key(name), {}).setdefault(names.key(option), option)
        for column in self.forecasts.columns:
            rows: Iterator[tuple[str, Offer]] = zip(events, column.offers(self.rows), strict=True)
            for name, offer in self._long_form(rows, conflicts) if column.single and self.options else rows:
                if offer[3]:
                    lists[name].append(offer)
        if self.sequence:
            order = {row: float(number or 0) for row, number in zip(self.rows, self.sequence, strict=True)}
            for offers in lists.values():
                offers.sort(key=lambda offer: order[offer[0]])
        return options

    def _long_form(
        self, rows: Iterator[tuple[str, Offer]], conflicts: dict[str, LedgerError]
    ) -> Iterator[tuple[str, Offer]]:
        parts: dict[tuple[str, ...], tuple[str, Offer, dict[str, str]]] = {}
        for (name, offer), option, number in zip(rows, self.options, self.sequence or self.cells.blank(), strict=True):
            if not (name and option and offer[3]):
                yield name, offer
                continue
            key = names.key(name)
            values = parts.setdefault((key, offer[1], offer[5], number), (name, offer, {}))[2]
            if values.setdefault(option, offer[3]) != offer[3]:
                conflicts[key] = self._disagreement(name, f"chances of {quoted(option)}", values[option], offer[3])
        for name, (row, forecaster, _, _, *rest), values in parts.values():
            yield name, (row, forecaster, tuple(values), ",".join(values.values()), rest[0], rest[1], rest[2])

    def _claim(
        self, place: int, name: str, values: tuple[str, ...], offers: list[Offer], options: tuple[str, ...], note: str
    ) -> Claim:
        fact, defaults = dict(zip(self.facts, values, strict=True)).get, self.defaults
        stated = fact("outcomes")
        declared = _split(stated) if stated else self.declared or options or self._implied(offers)
        declared = names.outcomes(declared) if declared else ()
        outcome = fact("outcome", "")
        if outcome == results.LEVEL:
            outcome = results.level(declared, tuple(self.fields.families["score"]))
        details = Details(
            fact("ordered") == "1" or (defaults.ordered and not fact("ordered")),
            fact("title", ""),
            fact("closes") or defaults.closes,
            fact("series") or defaults.series,
            fact("cluster", ""),
            self._tags(values[len(values) - len(self.fields.families["tag"]) :]),
        )
        return Claim(
            self.rows[place], name, declared, details, outcome, fact("known", ""), "" if offers else note, offers
        )

    def _implied(self, offers: list[Offer]) -> tuple[str, ...]:
        """The outcomes that the columns themselves declare."""
        if offers and offers[0][2] is YES_NO:
            return YES_NO
        wide = (column.declares for column in self.forecasts.columns if not column.single)
        marked = tuple(self.fields.families["outcome"])
        return next(wide, marked if len(marked) > 1 else ())

    def _tags_of(self, values: tuple[str, ...]) -> names.Tags:
        own = [
            (names.tag_key(key), value) for key, value in zip(self.fields.families["tag"], values, strict=True) if value
        ]
        taken = {names.key(key) for key, _ in own}
        return (*own, *(tag for tag in self.defaults.tags if tag[1] and names.key(tag[0]) not in taken))


_split = lru_cache(maxsize=4096)(names.split_list)


def _agree(fact: str, a: str, b: str) -> bool:
    if fact != "outcome":
        return names.key(a) == names.key(b)
    same_answer = names.truth(a) is not None and names.truth(a) == names.truth(b)
    return same_answer or names.plain(a) == names.plain(b) or _yields(a, b) or _yields(b, a)


def _yields(held: str, other: str) -> bool:
    """Whether a fact says nothing, where another row's says something."""
    return held != results.LEVEL and bool(other) and names.is_missing(held)
