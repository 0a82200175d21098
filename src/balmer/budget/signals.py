"""Ctrl-C and SIGTERM as requests to stop, so that the result so far can be finished."""

import math
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Wrappers such as `timeout` deliver one signal twice.
_ECHO_SECONDS = 1.0
_thread = threading.local()


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Gives a test of whether a signal came. A later one does what it would have done anyway.

    Inside another such block, it gives that one's test.
    """
    if outer := getattr(_thread, "is_requested", None):
        yield outer
        return
    first, earlier = math.inf, dict[int, Any]()

    def handle(number: int, _: Any) -> None:
        nonlocal first
        first = min(first, time.monotonic())
        if time.monotonic() > first + _ECHO_SECONDS:
            signal.signal(number, earlier[number])
            signal.raise_signal(number)

    if threading.current_thread() is threading.main_thread():
        # A pool ends its workers with SIGTERM, and would wait for ever for one that went on.
        in_pool = multiprocessing.current_process().daemon
        for number in (signal.SIGINT,) if in_pool else (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                earlier[number] = signal.signal(number, handle)
    _thread.is_requested = lambda: first < math.inf
    try:
        yield _thread.is_requested
    finally:
        del _thread.is_requested
        for handled, handler in earlier.items():
            signal.signal(handled, handler)
