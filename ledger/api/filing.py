"""The methods that bring files in and write them out."""

import io
import os
from contextlib import nullcontext
from typing import IO, TYPE_CHECKING, Any

from ledger import outputs
from ledger.api.base import Base, FilePath
from ledger.core.entries import Header, Retraction
from ledger.core.state import LedgerState
from ledger.errors import InvalidInput
from ledger.operations.lookup import reading
from ledger.operations.receipts import Imported
from ledger.parsing.values import one_of
from ledger.store import replay

if TYPE_CHECKING:
    from ledger.importing.sources import Source


class Filing(Base):
    def import_(self, *sources: "Source", **options: Any) -> Imported:
        """Import forecasts and outcomes as one all-or-nothing write. Importing the same again changes nothing.

        Parameters
        ----------
        *sources : path, open file or DataFrame
            CSV, xlsx, Parquet, JSON or JSON Lines. Columns that are named as fields, such as `event`, `forecaster`,
            `probability`, `p_LABEL`, `outcome`, `closes` or `tag_KEY`, need no `map`.
        history : bool, default False
            The forecasts were made earlier. They are reported apart from live ones.
        layout : str or path, optional
            "football-data", "spi", "fatebook", "metaculus", or a TOML file of options. Those given here override it.
        map : mapping or list of "FIELD=COLUMN", optional
            Where each field is. `NAME:FIELD` gives it to one forecaster.
        alias : mapping or list of "FROM=TO", optional
            Translations of outcomes, such as `{"H": "home", "0.5": "void"}`.
        as_ : str, optional
            The forecaster of rows that name none. By default, the ledger's `forecaster`.
        closes : str, date or datetime, optional
            The close of events whose rows give none. A relative time never moves a close that is set.
        series : str, optional
            The series of events whose rows give none.
        tag : mapping or list of "KEY=VALUE", optional
            Tags for every event.
        outcomes : list of str, or "A,B,C", optional
            The outcomes of new events, in order.
        ordered : bool, default False
            The outcomes have an order, so RPS applies.
        only : mapping or list of "COLUMN=VALUE", optional
            Take only the rows that have these values.
        tz : str or ZoneInfo, optional
            The zone of the file's times. By default, the ledger's.
        percent : bool, default False
            Bare numbers are out of 100.
        encoding : str, optional
            The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
        sheet : str, optional
            The sheet of a workbook.
        day_first : bool, default False
            Read 03/04/2027 as 3 April.
        month_first : bool, default False
            Read 03/04/2027 as March 4.
        devig : {"power", "proportional", "shin"}, optional
            How odds lose their margin. By default, "power".
        skip_invalid : bool, default False
            Take the good rows, and count the others.
        dry_run : bool, default False
            Report how the rows are understood, and write nothing.

        Returns
        -------
        Imported
            What was added, changed, left alone and skipped.

        Raises
        ------
        InvalidInput
            If a source or a row cannot be taken. Nothing is written.
        TooLate
            If the only fault is that forecasts missed their cut-off.

        Examples
        --------
        >>> backtest = pd.DataFrame({"event": ["a", "b"], "chance": [0.8, 0.3], "outcome": [1, 0]})
        >>> summary = ledger.import_(backtest, history=True, map={"probability": "chance"})
        >>> summary.added, summary.resolved
        (2, 2)
        """
        from ledger.operations.import_files import ImportOptions, import_files

        return import_files(self._store, self._actor, ImportOptions(sources, **options))

    def export(self, output: FilePath | IO[str] | None = None, *, format: str | None = None) -> str | None:
        """Write the record as CSV that imports again, or whole as JSON. With no `output`, return the text."""
        from ledger import exporting

        path = output if isinstance(output, str | os.PathLike) else None
        by_name = "json" if path and os.fspath(path).lower().endswith(".json") else "csv"
        format = one_of("--format", format or by_name, ("csv", "json"))
        if format == "json" and self._bundle:
            raise InvalidInput("A bundle has no JSON export.", "Its entries.jsonl is the whole record already.")
        text = io.StringIO(newline="")
        target = outputs.text_file(path, self._location) if path else nullcontext(output or text)
        with reading(self._store, self._actor, must_exist=True) as reader, target as out:
            if format == "json":
                exporting.write_json(out, reader.header, replay.sound_writes(reader), reader.stamps())  # type: ignore[arg-type]
            else:
                entries = (
                    e for _, held in replay.sound_writes(reader) for e in held if not isinstance(e, Header | Retraction)
                )
                exporting.write_csv(out, LedgerState(reader.calendar, reader.retracted, entries))  # type: ignore[arg-type]
        return None if output else text.getvalue()
