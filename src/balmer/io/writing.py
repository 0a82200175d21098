"""Write a file whole or not at all, and refuse a bad path before any work is done for it."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    """An input of "-" is standard input, which a shell may have redirected from a file."""
    paths = [output for output in outputs if output is not None]
    for path in paths:
        with _writing_to(path) as place:
            if any(_is_input(place, source) for source in inputs):
                raise OSError("it is an input of this command")
            if [Path(other).resolve() for other in paths].count(place) > 1:
                raise OSError("it is named for two outputs")
            tempfile.TemporaryFile(dir=place.parent).close()


def write_atomically(path: str | Path, text: str) -> None:
    with _writing_to(path) as place:
        draft = place.with_name(f".balmer-{secrets.token_hex(8)}")
        try:
            with draft.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if place.exists():
                shutil.copymode(place, draft)
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)


def show(text: str) -> None:
    """Print a result, and go on if its reader has had enough, as under `| head`."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _writing_to(path: str | Path) -> Iterator[Path]:
    """The file behind any links. A failure to write it becomes a one-line ValueError."""
    try:
        place = Path(os.path.realpath(path))
        if (
            str(path).endswith(("/", os.sep))
            or path == "-"
            or (place.exists() and not place.is_file())
        ):
            raise OSError("it is not the name of an ordinary file")
        if not place.parent.is_dir():
            raise OSError("its folder does not exist")
        if place.exists() and not os.access(place, os.W_OK):
            raise OSError("it is read-only")
        yield place
    except OSError as error:
        raise ValueError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from None


def _is_input(place: Path, source: str) -> bool:
    with suppress(OSError):
        return os.path.samestat(place.stat(), os.stat(0 if source == "-" else source))
    return False
