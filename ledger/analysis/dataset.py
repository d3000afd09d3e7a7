"""All that reports need of a ledger at one moment, in memory. Nothing after this step meets the database."""

from functools import cached_property

import numpy as np

from ledger.analysis.column_types import StatedTimes, TextColumn, merge_spellings
from ledger.analysis.events import Events
from ledger.analysis.levels import Levels
from ledger.analysis.picking import DefaultPick
from ledger.analysis.record import StoredRecord, Writes, read_record
from ledger.core import cutoff, names
from ledger.core.times import NEVER
from ledger.errors import InvalidInput
from ledger.parsing import suggestions
from ledger.scoring import odds
from ledger.scoring.arrays import Bools, Floats, Ints, codes_of, constant, decoded, pair_key
from ledger.store import rows
from ledger.store.columns import Coded, Ragged, Stated
from ledger.store.reader import Reader
from ledger.wording import listed, quoted

_ROWS_AT_ONCE = 50_000


class Dataset:
    """A ledger's events and forecasts as columns, with their names, notes and reasons. It can be pickled."""

    def __init__(self, record: StoredRecord) -> None:
        self.header, self.now, self.ledger_exists = record.events.header, record.events.now, record.exists
        self.head, self.stamps, self.notes, self.reasons = record.head, record.stamps, record.notes, record.reasons
        self.writes = Writes(record.events.writes, record.events.retractions)
        stands = self.writes.standing(record.forecasts["seq"])
        self.events = Events(record.events, self.writes, record.forecasts["event"][stands])
        self.calendar = self.events.calendar
        self.forecasts = Forecasts(record, self.writes, self.events, stands)
        self._declared_texts = {field: record.events.declarations[field] for field in ("name", "title")}
        self._present_texts: dict[str, TextColumn] = {}

    @classmethod
    def read(cls, reader: Reader) -> "Dataset":
        """The dataset of what a reader sees."""
        with rows.decoding(reader.name):
            return cls(read_record(reader))

    def texts(self, field: str) -> TextColumn:
        """Every event's present name, or title, by its number."""
        if field not in self._present_texts:
            revised = {number: getattr(event, field) for number, event in self.events.revised.events.items()}
            self._present_texts[field] = TextColumn(self._declared_texts[field], revised)
        return self._present_texts[field]

    def event_texts(self, events: Ints, field: str = "name") -> list[str]:
        """The present name, or title, of each of these events."""
        return self.texts(field).at(events)

    def is_stamped(self, forecasts: Ints) -> Bools:
        """Which of these forecasts are live, and have a token from before their cut-off."""
        sizes, proved_by = cutoff.stamp_times(self.stamps)
        proved = np.array(proved_by)[np.searchsorted(sizes, self.forecasts.entry[forecasts])]
        cutoffs = self.events.cutoff[self.forecasts.event[forecasts]]
        return np.asarray(cutoff.is_stamped(self.forecasts.is_live[forecasts], proved, cutoffs))

    @cached_property
    def default_pick(self) -> DefaultPick:
        """Where the first forecast counts by default."""
        return DefaultPick(self.events)


class Forecasts:
    """Arrays in ledger order, of the forecasts that stand and the live ones that were retracted too late to be typos.

    Attributes
    ----------
    entry : the entry's number.
    event : the event that holds the forecast now. `question` is the one that it was made on, before any join.
    forecaster : a place in `names`.
    made : the time by which it is ordered and judged.
    until : the last instant at which it may have been withdrawn at its source; NEVER if it was not.
    stood_for : how long it stood before it was retracted; NEVER if it `stands`.
    levels : those of a numeric forecast's quantiles.
    retracted_count : how many live forecasts were retracted in all, typos included.
    """

    def __init__(self, record: StoredRecord, writes: Writes, events: Events, stands: Bools) -> None:
        self._events, stored = events, record.forecasts
        recorded, is_live = writes.of_entries(writes.recorded, stored["seq"]), stored["live"] != 0
        self.retracted_count = int(np.count_nonzero(is_live & ~stands))
        kept: slice | Bools = slice(None)
        stood_for = constant(NEVER, len(stands))
        if not stands.all():
            stood_for = np.where(stands, NEVER, writes.of_entries(writes.retracted_at, stored["seq"]) - recorded)
            kept = stands | (is_live & (stood_for > cutoff.TYPO_GRACE))
        self.stands, self.stood_for = stands[kept], stood_for[kept]
        self.entry: Ints = stored["seq"][kept]
        self.is_live: Bools = is_live[kept]

        self._stored_event: Ints = stored["event"][kept]
        self.question = self._stored_event if self.stands.all() else _successors(record, events, self._stored_event)
        self.event: Ints = events.owner[self.question]

        numbers, number_codes = codes_of(stored["forecaster"][kept])
        codes, self.names = merge_spellings(record.forecaster_names[number] for number in numbers.tolist())
        self.forecaster: Ints = decoded(codes, number_codes)

        published = StatedTimes(stored["published"], events.calendar).earliest[kept]
        self.made: Ints = np.asarray(cutoff.made_at(self.is_live, recorded[kept], published))
        self.is_late = self._find_late()
        until: Stated = stored["until"]
        self.until: Ints = constant(NEVER, len(self.entry))
        if any(until.others.values) or (until.instants < NEVER).any():
            self.until = StatedTimes(until, events.calendar).latest[kept]

        values: Ragged = stored["chances"]
        self._values = Ragged(values.start[kept], values.width[kept], values.flat)
        self._devig = Coded(stored["devig"].codes[kept], stored["devig"].values)
        width = events.width[self._stored_event]
        is_chance_of_yes = (self._values.width == 1) & events.is_yes_no[self._stored_event]
        self.levels = Levels.constant(len(self.entry), ())
        if events.is_numeric.any():
            levels = stored["levels"]
            self.levels = Levels.from_stored(levels.codes[kept], levels.values)
            level_count = np.array([len(levels or ()) for levels in self.levels.sets], dtype=np.int64)
            width = np.where(width == 0, level_count[self.levels.codes], width)
        if not ((self._values.width == width) | is_chance_of_yes).all():
            raise ValueError("a forecast does not fit its event")

    def _find_late(self) -> Bools:
        events, is_late = self._events, np.zeros(len(self.entry), dtype=bool)
        for start in range(0, len(is_late), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            event = self.event[part]
            is_late[part] = (self.made[part] != cutoff.UNSTATED) & cutoff.is_late(
                self.is_live[part],
                self.made[part],
                self.entry[part],
                events.closes[event],
                events.known[event],
                events.resolved_at[event],
                events.locked_by[event],
            )
        return is_late

    def has_certainty(self) -> bool:
        """Whether any stored value is 0 or 1. If none is, no forecast rules an outcome out."""
        return bool(((self._values.flat == 0) | (self._values.flat == 1)).any())

    def has_forecaster(self, name: str) -> bool:
        """Whether anyone has forecast under a name."""
        return bool(self._codes.get(names.normalize(name)))

    def forecaster_code(self, name: str) -> int:
        """A forecaster's place in `names`. In a ledger with no forecasts, every name has the place that none has."""
        if (code := self._codes.get(names.normalize(name))) or len(self.names) == 1:
            return code or 0
        hint = suggestions.did_you_mean(name, self.names[1:], f"Its forecasters are {listed(self.names[1:])}.")
        raise InvalidInput(f"The ledger has no forecaster {quoted(name)}.", hint, code="unknown_forecaster")

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {names.normalize(name): code for code, name in enumerate(self.names)}

    def slot(self, forecasts: Ints, *, by_question: bool = False) -> Ints:
        """For each of these forecasts, one number for its forecaster and its event, or its question."""
        event = self.question if by_question else self.event
        return pair_key(self.forecaster[forecasts], event[forecasts], self._events.size)

    def quantiles(self, forecasts: Ints, levels: Floats) -> Floats:
        """The `[n, J]` quantiles of numeric forecasts, at levels that all of them gave."""
        distinct, code = codes_of(self.levels.codes[forecasts])
        positions = np.empty((len(distinct), len(levels)), dtype=np.int64)
        for place, own in enumerate(distinct.tolist()):
            positions[place] = np.searchsorted(self.levels.sets[own] or (), levels)
        return self._values.flat.take(self._values.start[forecasts, None] + positions[code])

    def lowest_quantile(self, forecasts: Ints) -> Floats:
        """The least value in each of some numeric forecasts."""
        return self._values.flat[self._values.start[forecasts]]

    def probabilities(self, forecasts: Ints, outcomes: int) -> Floats:
        """The `[n, K]` probabilities of forecasts on events with K outcomes, in each event's order."""
        start, is_single = self._values.start[forecasts], self._values.width[forecasts] == 1
        forms = pair_key(self._devig.codes[forecasts], is_single, 2)
        p = np.empty((len(forecasts), outcomes), order="F")
        distinct = np.flatnonzero(np.bincount(forms)).tolist()
        for form in distinct:
            devig, single = divmod(form, 2)
            alike = slice(None) if len(distinct) == 1 else np.flatnonzero(forms == form)
            values = self._values.flat.take(start[alike] + np.arange(1 if single else outcomes)[:, None]).T
            p[alike] = odds.probabilities(values, self._devig.values[devig])
        stored_on, held_by = self._stored_event[forecasts], self.event[forecasts]
        for row in np.flatnonzero(stored_on != held_by).tolist():
            given, wanted = self._events.outcomes[stored_on[row]], self._events.outcomes[held_by[row]]
            p[row] = p[row, list(names.arrangement(given.labels, wanted.labels) or ())]
        return p


def _successors(record: StoredRecord, events: Events, stored_event: Ints) -> Ints:
    """Each forecast's event; or, if a retraction freed that event's name, the like event that has the name now."""
    successor = np.arange(events.size)
    for old, new in record.namesakes:
        alike = names.arrangement(events.outcomes[old].labels, events.outcomes[new].labels) is not None
        if alike and not events.is_active[events.owner[old]] and events.is_active[events.owner[new]]:
            successor[old] = new
    return np.asarray(successor[stored_event])
