"""A fit's searches in a file: the outcomes of those that ended, and the state of the last.

The file is a line with the format and a checksum of the rest, a line of JSON, and the raw bytes of
the arrays that the JSON points at. Reading it runs no code.
"""

import hashlib
import json
import os
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from balmer.budget.digest import digest
from balmer.files import remove_drafts, replace_file, writing_to
from balmer.formula.operators import OPERATORS
from balmer.search.islands.epoch import Island
from balmer.search.run import Search

_SIGNATURE, FORMAT = b"balmer-checkpoint", 1
_SHORTEST_PERIOD, _LONGEST_PERIOD = 1.0, 60.0  # seconds
_SHARE_OF_TIME = 0.02  # that saving may take
_TYPES = {"f": "<f8", "i": "<i8"}


def _layout() -> str:
    """Islands are saved as they lie in memory, and name operators by their position."""
    return digest(str(np.dtype(Island)), [operator.name for operator in OPERATORS])


class Checkpoint:
    """A resumed fit makes the same calls again, and each search is put back as it was left."""

    def __init__(self, path: str | Path, seed: int, insist: bool) -> None:
        """A file's own seed replaces this one or, if the caller insists, must equal it."""
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be the path of a file, not {path!r}.")
        self.path, self.seed = path, seed
        self.saving_seconds = 0.0
        self._searches: list[dict[str, Any]] = []
        self._begun = 0
        self._last: Search | None = None
        self._opened = self._saved = time.perf_counter()
        self._unsaved = self._failing = False
        with writing_to(path) as place:
            content = place.read_bytes() if place.exists() else b""
        if content:
            stored = self._read(content)
            if insist and seed != stored["seed"]:
                raise self._refusal(f"was made with the seed {stored['seed']}")
            self.seed, self._searches = stored["seed"], stored["searches"]

    @property
    def is_replaying(self) -> bool:
        return self._begun < len(self._searches)

    def begin(self, search: Search, key: str, most: float) -> None:
        """Restore a search if it is in the file. It has ended if the replay then goes on."""
        if self.is_replaying:
            stored = self._searches[self._begun]
            if stored["digest"] != key:
                raise self._refusal("was made with other data or settings")
            if stored["state"]["evaluations"] > most:
                raise self._refusal("has already gone past max_evals")
            search.restore(stored["state"])
        else:
            if self._last is not None:
                self._searches[-1]["state"] = self._last.outcome()
            self._searches.append({"digest": key, "state": search.state()})
            self._unsaved = True
            if self._last is None:
                self._write()  # A path that cannot be written is the user's mistake.
        self._begun += 1
        self._last = search

    def update(self, search: Search) -> None:
        """After an epoch. One that a limit cut short is not kept, as the limit may be raised."""
        if not search.is_cut_short:
            self._searches[-1]["state"], self._unsaved = search.state(), True
        now = time.perf_counter()
        period = np.clip((now - self._opened) / 10, _SHORTEST_PERIOD, _LONGEST_PERIOD)
        if now - self._saved > max(period, self.saving_seconds / _SHARE_OF_TIME):
            self.save()

    def save(self) -> None:
        """A full disk must not end the search, or lose its result."""
        try:
            if self._unsaved:
                self._write()
            self._failing = False
        except ValueError as error:
            if not self._failing:
                warnings.warn(f"{error} The last checkpoint stays as it was.", stacklevel=1)
            self._failing = True

    def _write(self) -> None:
        self._saved = time.perf_counter()
        parts = _encode({"layout": _layout(), "seed": self.seed, "searches": self._searches})
        checksum = hashlib.sha256()
        for part in parts:
            checksum.update(part)
        head = b"%s %d %s\n" % (_SIGNATURE, FORMAT, checksum.hexdigest().encode())
        remove_drafts(self.path)
        replace_file(self.path, [head, *parts])
        self._unsaved, self.saving_seconds = False, time.perf_counter() - self._saved

    def _read(self, content: bytes) -> dict[str, Any]:
        head, _, rest = content.partition(b"\n")
        words = head.split(b" ")
        if words[0] != _SIGNATURE:
            raise self._refusal("is not a checkpoint")
        if words[2:] != [hashlib.sha256(rest).hexdigest().encode()]:
            raise self._refusal("is damaged")
        stored = _decode(rest) if words[1] == b"%d" % FORMAT else {}
        if stored.get("layout") != _layout():
            raise self._refusal("was made by another version of balmer")
        return stored

    def _refusal(self, reason: str) -> ValueError:
        advice = "It is left as it was: name another checkpoint file, or remove it."
        return ValueError(f"{str(self.path)!r} {reason}. {advice}")


def _encode(content: dict[str, Any]) -> list[bytes]:
    parts: list[bytes] = []
    pointers: dict[int, dict[str, Any]] = {}  # A planned epoch shares its island's bytes.
    end = 0

    def point(value: Any) -> Any:
        nonlocal end
        if isinstance(value, np.generic):
            return value.item()
        if id(value) not in pointers:
            kind = "bytes" if isinstance(value, bytes) else _TYPES[value.dtype.kind]
            parts.append(value if kind == "bytes" else value.astype(kind).tobytes())
            pointers[id(value)] = {"type": kind, "span": [end, end + len(parts[-1])]}
            end += len(parts[-1])
        return pointers[id(value)]

    text = json.dumps(content, default=point)
    return [text.encode() + b"\n", *parts]


def _decode(content: bytes) -> dict[str, Any]:
    text, _, raw = content.partition(b"\n")

    def follow(record: dict[str, Any]) -> Any:
        if "span" not in record:
            return record
        part = raw[slice(*record["span"])]
        return part if record["type"] == "bytes" else np.frombuffer(part, record["type"]).copy()

    return json.loads(text, object_hook=follow)
