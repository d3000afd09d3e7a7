"""The record's filters, as its form and its addresses spell them."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from ledger.errors import LedgerError
from ledger.wording import quoted

EACH_BASIS = "each"

_FIELD_OF_OPTION = {"as_": "forecaster", "where": "tag"}


class Filters(NamedTuple):
    """The form's fields. An empty `forecaster` means everyone. It and `basis` are None until a default is chosen."""

    forecaster: str | None = None
    against: str = ""
    season: str = ""
    since: str = ""
    until: str = ""
    tag: str = ""
    basis: str | None = None
    by: str = ""
    metric: str = ""

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "Filters":
        """Read the fields of an address. Of a repeated one, the last counts."""
        return cls(**{field: query[field].strip() for field in cls._fields if field in query})

    def address(self, path: str, **more: object) -> str:
        """Return an address with these filters, and any more fields that are not None."""
        own = {field: value for field, value in self._asdict().items() if value != self._field_defaults[field]}
        fields = {field: value for field, value in (own | more).items() if value is not None}
        return f"{path}?{urlencode(fields, doseq=True)}"

    def field_at_fault(self, error: LedgerError) -> str | None:
        """Return the field whose value an error quotes, or else whose option it names, if there is one."""
        values = {field: value for field, value in self._asdict().items() if value}
        sought = values | ({"tag": self.tag.partition("=")[0]} if self.tag else {})
        quoting = [field for field, value in sought.items() if quoted(value) in error.message]
        named = _FIELD_OF_OPTION.get(error.option or "", error.option)
        return next((field for field in (*quoting, named) if field in values), None)
