"""The details of an event that `ask`, `add` and `event` can all set."""

from dataclasses import dataclass, field

from ledger.core import names
from ledger.core.pending import PendingWrite
from ledger.core.state import Details, Event
from ledger.errors import InvalidInput, option
from ledger.operations import writing
from ledger.parsing.arguments import Request, moment
from ledger.parsing.times import When
from ledger.parsing.values import Pairs, read_tags


@dataclass(frozen=True, kw_only=True)
class DetailsRequest(Request):
    """An event, and the details that `ask`, `add` and `event` can set."""

    event: str
    opens: When | None = None
    closes: When | None = None
    due: When | None = field(default=None, metadata={"converter": moment})
    rolling: bool | None = None
    ordered: bool = False
    title: str | None = None
    series: str | None = None
    cluster: str | None = None
    tag: Pairs = None
    unit: str | None = None

    def details(self, pending: PendingWrite, event: Event | None) -> Details:
        """Return the details as they are stored, for a new event or this one. A relative time counts from the write."""
        time_reader, now = writing.time_reader(pending), pending.write.recorded
        closes = time_reader.typed(self.closes, now, ahead=True)
        known_close = closes or (event.closes if event else "")
        return Details(
            ordered=self.ordered,
            title=names.tidy(self.title or "", "title"),
            closes=closes,
            series=names.tidy(self.series or "", "series"),
            cluster=names.tidy(self.cluster or "", "cluster"),
            tags=read_tags(self.tag),
            unit=names.tidy(self.unit or "", "unit"),
            opens=time_reader.opening(self.opens, now, known_close),
            due=time_reader.typed(self.due, now, ahead=True),
            rolling=bool(self.rolling),
        )


def refuse_rolling_number(details: Details, *, is_numeric: bool) -> None:
    """Refuse a rolling numeric event. Time with no forecast is scored as equal chances, which a number lacks."""
    if details.rolling and is_numeric:
        hint = f"Leave it out. A report with {option('pick', 'all')} scores every update."
        raise InvalidInput(f"{option('rolling')} applies to chances, not to a number.", hint, code="other_kind")
