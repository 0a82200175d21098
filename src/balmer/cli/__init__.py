"""The `balmer` command. Each subcommand's module imports its libraries only when it runs."""

import argparse
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from balmer.cli import export, fit, predict, reproduce, series

_COMMANDS = (fit, series, predict, export, reproduce)
_FORMULA_OPTIONS = ("--template", "--guess", "--operators")
_MISTAKE, _INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_MISTAKE, f"{self.prog}: {message}\n")


def _with_formulas_joined(arguments: Sequence[str]) -> list[str]:
    """argparse would take a formula such as -k*x for an option."""
    words: list[str] = []
    for word in arguments:
        if words and words[-1] in _FORMULA_OPTIONS and not word.startswith("--"):
            word = f"{words.pop()}={word}"
        words.append(word)
    return words


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows has a code page without Δ.
    parser = _Parser(prog="balmer", description="Find the formula behind a table or a time series.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.register(commands)
    options = parser.parse_args(
        _with_formulas_joined(sys.argv[1:] if arguments is None else arguments)
    )
    try:
        options.run(options)
    except ValueError as error:
        print(f"balmer: {error}", file=sys.stderr)
        return _MISTAKE
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
