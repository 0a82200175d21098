"""Write a command's outputs, and refuse a bad path before any work is done for it."""

import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from balmer.files import replace_file, writing_to


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    """An input of "-" is standard input, which a shell may have redirected from a file."""
    paths = [output for output in outputs if output is not None]
    for path in paths:
        with writing_to(path) as place:
            if any(_is_input(place, source) for source in inputs):
                raise OSError("it is an input of this command")
            if [Path(other).resolve() for other in paths].count(place) > 1:
                raise OSError("it is named for two outputs")
            tempfile.TemporaryFile(dir=place.parent).close()


def write_atomically(path: str | Path, text: str) -> None:
    replace_file(path, [text.encode()])


def show(text: str) -> None:
    """Print a result, and go on if its reader has had enough, as under `| head`."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _is_input(place: Path, source: str) -> bool:
    with suppress(OSError):
        return os.path.samestat(place.stat(), os.stat(0 if source == "-" else source))
    return False
