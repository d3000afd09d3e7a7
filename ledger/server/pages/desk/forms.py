"""A form of the desk: what was typed, and what is wrong with it, field by field."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Depends, Path, Request, Response

from ledger.core import times
from ledger.errors import InvalidInput, LedgerError, TooLate
from ledger.operations.desk import Question
from ledger.operations.receipts import Retracted, Updated
from ledger.parsing.times import TimeReader
from ledger.server.pages.posted import Fields
from ledger.server.pages.rendering import in_words, page
from ledger.server.pages.zones import ReaderZone, reader_zone, zone_names
from ledger.wording import counted, quoted

LARGEST_NUMBER = 10**15 - 1
Number = Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]
"""A question's or a write's number in an address."""


class Form:
    """`zone` is the one that the form said its times were in, even if the reader's has changed since."""

    def __init__(self, request: Request, values: Mapping[str, str] | None = None) -> None:
        self.request, self.values = request, dict(values or {})
        self.mistakes: dict[str, LedgerError] = {}
        self.zone = reader_zone(request)
        if (name := self.values.get("zone") or self.zone.name) != self.zone.name:
            if name not in zone_names():
                raise InvalidInput(f"{quoted(name)} is not a time zone.", "Go back, and load the page again.")
            self.zone = ReaderZone(times.zone_named(name), is_own=False)

    def __getitem__(self, field: str) -> str:
        """Return what was typed in a field, without spaces at its ends."""
        return self.values.get(field, "").strip()

    @contextmanager
    def checking(self, field: str, by_code: Mapping[str, str] | None = None) -> Iterator[None]:
        """Keep a refusal as a mistake in a field, or in the field that its code points to."""
        try:
            yield
        except (InvalidInput, TooLate) as error:
            self.mistakes.setdefault((by_code or {}).get(error.code, field), error)

    def required(self, field: str, message: str) -> str:
        """Return what was typed in a field. If that is nothing, note the mistake."""
        if not self[field]:
            self.mistakes.setdefault(field, InvalidInput(message))
        return self[field]

    def time(self, field: str) -> datetime | None:
        """Return the time in a field, unless it is empty or a mistake."""
        if not self[field]:
            return None
        calendar = times.Calendar(self.zone.name)
        try:
            return calendar.local(calendar.earliest(TimeReader(calendar.zone, calendar.zone).written(self[field])))
        except InvalidInput as error:
            clocks_change = error.code in ("repeated_hour", "ambiguous_time")
            hint = "Choose a time an hour earlier or later." if clocks_change else error.hint_template
            self.mistakes[field] = InvalidInput(error.message_template, hint)
            return None

    def mistake(self, field: str) -> str:
        """Say what is wrong in a field, if anything is."""
        return in_words(self.mistakes[field]) if field in self.mistakes else ""

    def page(self, template: str, /, **values: Any) -> Response:
        """Return a page that shows the form as it was typed, with its mistakes."""
        status = HTTPStatus.UNPROCESSABLE_ENTITY if self.mistakes else HTTPStatus.OK
        if any(isinstance(error, TooLate) for error in self.mistakes.values()):
            status = HTTPStatus.CONFLICT
        shared = {"form": self, "zone": self.zone, "when": self.zone.when, "in_words": in_words}
        return page(self.request, f"desk/{template}", status, **shared, **values)

    def ask_before_shutting(self, questions: Sequence[Question], back: str) -> Response | None:
        """Return the page that asks whether to shut those questions that are open, unless it has been answered."""
        still_open = [question for question in questions if question.is_open]
        if not still_open or self["shut"] == "yes":
            return None
        return self.page("shut.html", questions=still_open, back=back)


async def _posted(request: Request, fields: Fields) -> Form:
    return Form(request, fields)


Posted = Annotated[Form, Depends(_posted)]


def late_forecasts(receipt: Updated | Retracted) -> str:
    """Return a sentence on the forecasts that a write made late, after a space, or nothing."""
    return f" {counted(len(receipt.late), 'forecast')} came after that, and will not count." if receipt.late else ""
