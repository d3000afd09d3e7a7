"""The command line: parse, call, print."""

import gc
import io
import sys

from ledger.cli import completion, demo, files, inspect, prove, record, report, share
from ledger.cli.root import cli

for _module in (record, files, inspect, report, prove, share, demo, completion):
    for _command in _module.COMMANDS:
        cli.add_command(_command)


def main() -> None:
    """Run one command as a process."""
    # A command is short-lived, and the cycle collector would take a sixth of its start-up and its exit.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        cli()
    finally:
        gc.freeze()
