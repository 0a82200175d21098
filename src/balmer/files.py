"""Write a file whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def replace_file(path: str | Path, parts: Iterable[bytes]) -> None:
    with writing_to(path) as place:
        draft = place.with_name(_draft_prefix(place) + secrets.token_hex(8))
        try:
            with draft.open("xb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            if place.exists():
                shutil.copymode(place, draft)
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)


def remove_drafts(path: str | Path) -> None:
    """Those of processes that were killed while they wrote this file."""
    with writing_to(path) as place:
        for draft in place.parent.glob(glob.escape(_draft_prefix(place)) + "[0-9a-f]" * 16):
            draft.unlink(missing_ok=True)


def _draft_prefix(place: Path) -> str:
    return f".balmer-{place.name[:48]}-"


@contextmanager
def writing_to(path: str | Path) -> Iterator[Path]:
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
