"""The `balmer` command. Each subcommand's module imports its libraries only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from balmer.cli import export, fit, predict, reproduce, series

_COMMANDS = (fit, series, predict, export, reproduce)
_MISTAKE, _INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_MISTAKE, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="balmer", description="Find the formula behind a table of measurements.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.register(commands)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except ValueError as error:
        print(f"balmer: {error}", file=sys.stderr)
        return _MISTAKE
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
