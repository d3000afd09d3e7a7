"""The Python API: one method per command."""

import inspect

from ledger.api.filing import Filing
from ledger.api.looking import Looking
from ledger.api.proving import Proving
from ledger.api.recording import Recording
from ledger.api.reporting import Reporting
from ledger.parsing.arguments import converted


class Ledger(Recording, Filing, Looking, Reporting, Proving):
    """A forecast ledger.

    `db` is a path, a PostgreSQL URL or a bundle; by default LEDGER_DB, else the nearest `ledger.db`,
    else the one in the user's data folder. `forecaster` is the default for `as_`. `trust` is a PEM file
    of the roots under which timestamp tokens must be signed. Nothing is created until the first write.
    """


for _name, _method in inspect.getmembers(Ledger, inspect.isfunction):
    if _name == "__init__" or not _name.startswith("_"):
        setattr(Ledger, _name, converted(_method))
