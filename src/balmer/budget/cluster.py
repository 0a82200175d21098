"""The islands on Dask. The rows are sent once, and an epoch's task only names them."""

import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from balmer.search.islands.referee import Referee
from balmer.search.islands.workers import Workers, prepare

_CONNECTION_SECONDS, _CENSUS_SECONDS = 5, 2
_LARGEST_BUNDLE = 8


class _Cluster(Workers):
    def __init__(self, client: Any) -> None:
        super().__init__(client.get_executor(pure=False))
        self._client = client
        self._sent: Referee | None = None
        self._threads, self._next_census = 1, 0.0

    def bundle_size(self, islands: int) -> int:
        """A task costs Dask several milliseconds, so use as few as leave each thread two."""
        if time.monotonic() > self._next_census:
            threading.Thread(target=self._count_threads, daemon=True).start()
            self._next_census = time.monotonic() + _CENSUS_SECONDS
        return min(max(islands // (2 * self._threads), 1), _LARGEST_BUNDLE)

    def _count_threads(self) -> None:
        """Workers come and go. A scheduler that does not answer must not hold up the search."""
        with suppress(Exception):
            self._threads = max(sum(self._client.nthreads().values()), 1)

    def handle(self, referee: Referee) -> Any:
        if self._sent is None or referee.problem is not self._sent.problem:
            self._problem = self._send(referee.problem)
        if referee is not self._sent:
            self._referee = self._client.submit(Referee, self._problem, referee.weights, pure=False)
        self._sent = referee
        return self._referee

    def _send(self, value: Any) -> Any:
        """As a task, which the scheduler can repeat. Scattered data would die with their worker."""
        import cloudpickle
        import dask

        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
            return self._client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)


@contextmanager
def connect(executor: Any) -> Iterator[Workers]:
    """To a client, or to the scheduler at an address."""
    with ExitStack() as stack:
        client = stack.enter_context(_client(executor)) if isinstance(executor, str) else executor
        prepare()
        try:
            client.run(prepare)
        except ImportError as error:
            raise ValueError(f"Install balmer on the cluster's workers too: {error}.") from None
        yield _Cluster(client)


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("A scheduler needs Dask: pip install 'balmer[cluster]'.") from None
    try:
        return Client(address, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise ValueError(f"No Dask scheduler answers at {address!r}.") from None
