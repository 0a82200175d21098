"""Where epochs run: in the caller's thread, on threads, on an executor or on Dask's workers."""

import warnings
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from typing import Any

from balmer.search.islands.colonies import Epoch
from balmer.search.islands.epoch import run_epoch
from balmer.search.islands.referee import Outcome, Referee

_POLL_SECONDS = 0.05


@dataclass
class Task:
    """An epoch. With no future it runs when its outcome is asked for."""

    referee: Referee
    epoch: Epoch
    future: Future[list[Outcome]] | None
    place: int  # among the future's outcomes

    def wait(self) -> bool:
        """Wait a moment, and say whether it is time to ask for the outcome."""
        future = self.future
        return future is None or future.done() or bool(wait([future], _POLL_SECONDS).done)

    def outcome(self) -> Outcome:
        """What a worker fails to do is done here. A fault of the epoch's own then shows itself."""
        if self.future is None:
            return self.referee.run(self.epoch)
        error = "cancelled" if self.future.cancelled() else self.future.exception()
        if error is None:
            return self.future.result()[self.place]
        outcome = self.referee.run(self.epoch)
        cause = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
        warnings.warn(f"A worker failed ({cause}), so its work is done here.", stacklevel=1)
        return outcome

    def cancel(self) -> None:
        if self.future is not None:
            self.future.cancel()


class Workers:
    def __init__(self, executor: Executor | None = None) -> None:
        self.executor = executor

    def bundle_size(self, islands: int) -> int:
        """How many epochs go out together. It has no effect on the result."""
        return 1

    def start(self, referee: Referee, epochs: dict[int, Epoch]) -> dict[int, Task]:
        future = None
        if self.executor is not None:
            try:
                future = self.executor.submit(_run_all, self.handle(referee), *epochs.values())
            except Exception as error:  # Dask has no class for a lost scheduler.
                warnings.warn(
                    f"The executor failed ({error}): the search goes on here.", stacklevel=1
                )
                self.executor = None
        return {
            index: Task(referee, epoch, future, place)
            for place, (index, epoch) in enumerate(epochs.items())
        }

    def handle(self, referee: Referee) -> Any:
        """What stands for the referee in a task."""
        return referee


def _run_all(referee: Referee, *epochs: Epoch) -> list[Outcome]:
    return [referee.run(epoch) for epoch in epochs]


def prepare() -> None:
    run_epoch.prepare()
