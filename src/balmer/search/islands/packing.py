"""Structs without pointers as short bytes: a bit for each word, then the words that are not zero.

Most of an island is empty places and the unused ends of trees.
"""

from typing import Any, TypeVar

import numpy as np

from balmer.numeric.structs import Struct

S = TypeVar("S", bound=Struct)


def _words(record: Any) -> Any:
    return np.frombuffer(record, np.uint64)


def pack(record: Struct) -> bytes:
    words = _words(record)
    used = words != 0
    return np.packbits(used).tobytes() + words[used].tobytes()


def unpack(packed: bytes, record: S) -> S:
    """Overwrite the record, and return it."""
    words = _words(record)
    words[:] = 0
    bits = np.frombuffer(packed, np.uint8, -(-len(words) // 8))
    used = np.unpackbits(bits, count=len(words)).view(bool)
    words[used] = np.frombuffer(packed, np.uint64, offset=len(bits))
    return record
