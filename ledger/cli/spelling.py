"""Spell the options and commands that messages mention, as the command line has them."""

import shlex
from collections.abc import Mapping, Sequence

from ledger.errors import Spelling


class CommandLine(Spelling):
    """Spells `dry_run=True` as `--dry-run`, and `ledger.import_(...)` as `ledger import ...`."""

    def option(self, name: str, value: object) -> str:
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is None or value is True:
            return flag
        return " ".join(f"{flag} {shlex.quote(str(item))}" for item in (value if isinstance(value, list) else [value]))

    def command(self, name: str, arguments: Sequence[object], options: Mapping[str, object]) -> str:
        words = [name.rstrip("_"), *(shlex.quote(str(argument)) for argument in arguments)]
        return f"`ledger {' '.join([*words, *(self.option(key, value) for key, value in options.items())])}`"


COMMAND_LINE = CommandLine()
