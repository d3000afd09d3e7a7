"""The record as files that other tools, and `import`, can read."""

import base64
import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import IO

from ledger.core import encoding, names, times
from ledger.core.entries import Entry, Forecast, Header, Resolution, Stamp, WriteRecord
from ledger.core.names import YES_NO
from ledger.core.state import Event, LedgerState
from ledger.importing.table import guarded
from ledger.parsing.values import join_list

WIDE_LABELS = 30
"""With more labels than this in the whole ledger, forecasts are written in long form."""


def write_json(
    out: IO[str], header: Header, writes: Iterable[tuple[WriteRecord, Sequence[Entry]]], stamps: Iterable[Stamp]
) -> None:
    """Every entry in its canonical form, with the text of its note, then the writes and the timestamps."""
    about = {"format": encoding.FORMAT, "id": header.id, "zone": header.zone, "metric": header.metric}
    out.write(f'{{"ledger":{json.dumps(about)},\n"entries":[')
    log, separator = [], "\n"
    for seal, entries in writes:
        number, recorded, command = seal.write[:3]
        log.append(
            {"write": number, "recorded": times.format_instant(recorded), "command": command, "source": seal.source}
        )
        for entry, leaf in zip(entries, encoding.leaves(seal.write, seal.secret, entries), strict=True):
            line = leaf.decode()
            if isinstance(entry, Forecast | Resolution) and entry.note:
                line = f'{line[:-1]},"note_text":{json.dumps(entry.note)}}}'
            out.write(separator + line)
            separator = ",\n"
    tokens = [
        {
            "size": s.size,
            "root": s.root.hex(),
            "time": times.format_instant(s.time),
            "token": base64.b64encode(s.token).decode(),
        }
        for s in stamps
    ]
    out.write(f'\n],\n"writes":{json.dumps(log)},\n"stamps":{json.dumps(tokens)}}}\n')


def write_csv(out: IO[str], state: LedgerState) -> None:
    """One row per forecast that can be scored, or per event that has none."""
    events = [event for event in state.events.values() if not event.same_as and state.exists(event)]
    layout = _Columns(events)
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(guarded, layout.header))
    for event in events:
        writer.writerows(layout.rows(state, event))


class _Columns:
    def __init__(self, events: list[Event]) -> None:
        priced = {event.outcomes for event in events if any(forecast.devig for forecast in event.forecasts)}
        several = [event.outcomes for event in events if event.outcomes != YES_NO or _has_pairs(event)]
        self.labels = _first_spellings(label for outcomes in dict.fromkeys(several) for label in outcomes)
        self.tags = _first_spellings(key for tags in dict.fromkeys(event.tags for event in events) for key, _ in tags)
        self.long = len(self.labels) > WIDE_LABELS or len({label.replace(" ", "_") for label in self.labels}) < len(
            self.labels
        )
        values = ["probability"]
        if self.long:
            values += ["option", *(["odds"] if priced else [])]
        else:
            values += [
                f"{kind}_{label}" for kind in ("p", "odds")[: 1 + bool(priced)] for label in self.labels.values()
            ]
        self.width = len(values)
        self.priced = bool(priced)
        self.header = [
            "event",
            "forecaster",
            *values,
            *(["devig"] if self.priced else []),
            "published",
            "basis",
            "sequence",
            "note",
            "outcome",
            "closes",
            "known",
            "outcomes",
            "ordered",
            "title",
            "series",
            "cluster",
            *(f"tag_{key}" for key in self.tags.values()),
        ]
        self._guarded = cache(guarded)
        self._places = cache(
            lambda outcomes: [1 + list(self.labels).index(names.normalize(label)) for label in outcomes]
        )
        self._listed = cache(lambda outcomes: "" if outcomes == YES_NO else guarded(join_list(outcomes)))

    def rows(self, state: LedgerState, event: Event) -> Iterator[Sequence[object]]:
        forecasts = _scorable(state, event)
        tags = {names.normalize(key): value for key, value in event.tags}
        name = guarded(event.name)
        about = (
            self._guarded(event.resolution.outcome) if event.resolution else "",
            event.closes,
            _known(event, forecasts),
            self._listed(event.outcomes) or ("yes,no" if self.labels else ""),
            "yes" if event.ordered else "",
            guarded(event.title),
            *(self._guarded(text) for text in (event.series, event.cluster, *(tags.get(key, "") for key in self.tags))),
        )
        if not forecasts:
            note = guarded(event.resolution.note) if event.resolution else ""
            yield (name, *[""] * (4 + self.width + self.priced), note, *about)
        blank = ("",) * (self.width - 1)
        for number, forecast in enumerate(forecasts, 1):
            values = forecast.values if forecast.event == event.number else state.values(event, forecast)
            published = times.format_instant(forecast.write.recorded) if forecast.live else forecast.published
            basis = "live" if forecast.live else "history"
            rest = (
                *([forecast.devig] if self.priced else []),
                published,
                basis,
                number,
                forecast.note and guarded(forecast.note),
                *about,
            )
            for cells in self._spread(event, forecast, values.split(",")) if "," in values else ((values, *blank),):
                yield (name, self._guarded(forecast.forecaster), *cells, *rest)

    def _spread(self, event: Event, forecast: Forecast, values: list[str]) -> Iterator[Sequence[str]]:
        if self.long:
            for label, value in zip(event.outcomes, values, strict=True):
                yield (
                    ("", guarded(label), value)
                    if forecast.devig
                    else (value, guarded(label), *([""] if self.priced else []))
                )
            return
        cells, shift = [""] * self.width, len(self.labels) if forecast.devig else 0
        for place, value in zip(self._places(event.outcomes), values, strict=True):
            cells[place + shift] = value
        yield cells


def _first_spellings(words: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for word in words:
        found.setdefault(names.normalize(word), word)
    return found


def _has_pairs(event: Event) -> bool:
    return any("," in forecast.values for forecast in event.forecasts)


def _scorable(state: LedgerState, event: Event) -> list[Forecast]:
    """Not the late ones, nor history that the same forecaster's live forecast outranks."""
    in_time = [
        forecast for forecast in event.forecasts
        if not ((forecast.live or forecast.published) and state.is_late(event, forecast))
    ]  # fmt: skip
    live = {names.normalize(forecast.forecaster) for forecast in in_time if forecast.live}
    return [
        forecast
        for forecast in in_time
        if forecast.live or not live or names.normalize(forecast.forecaster) not in live
    ]


def _known(event: Event, forecasts: list[Forecast]) -> str:
    """The stated time, or else the one that stood in for it, where a history import would assume another."""
    if event.resolution is None or event.known or (event.closes_at <= event.resolved_at and not event.resolution.live):
        return event.known if event.resolution else ""
    same_tick = any(forecast.live and forecast.write.recorded == event.resolved_at for forecast in forecasts)
    return times.format_instant(event.resolved_at + same_tick)
