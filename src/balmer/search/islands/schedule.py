"""The order of the islands' epochs. It counts work, and knows nothing of time or workers."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from balmer.search.islands.colonies import Colony, Epoch

MOST_ISLANDS = 64

# More islands would dilute a short search on one core. Many cores pass this much work in a second.
_FEW_ISLANDS, _SHORT_SEARCH = 8, 400_000
_FIRST_EPOCH, _USUAL_EPOCH, _LONGEST_EPOCH = 250, 1500, 4500
_LONGEST_STAGE = 96  # epochs


@dataclass
class Schedule:
    """Every island has one epoch planned. They are merged in turn, and each then gets its next.

    Easy laws need one island and little work, so islands and epochs grow from stage to stage.
    """

    stage: int = 0
    left: int = 3  # epochs in this stage
    merged: int = 0
    turns: list[int] = field(default_factory=lambda: [0])
    colonies: dict[int, Colony] = field(default_factory=dict)  # as their last epochs left them
    epochs: dict[int, Epoch] = field(default_factory=dict)

    def epoch_work(self, done: float) -> float:
        """Long epochs are cheap to hand out. Late in a search the delay of their news is slight."""
        return min(_FIRST_EPOCH << min(self.stage, 8), max(_USUAL_EPOCH, done / 60), _LONGEST_EPOCH)

    def complete(self, island: bytes) -> None:
        """The epoch whose turn it was has left its island like this."""
        index = self.turns.pop(0)
        epoch = self.epochs.pop(index)
        colony = replace(epoch.colony, island=island, life=epoch.colony.life - epoch.evaluations)
        self.colonies[index] = colony
        if colony.life <= 0:
            del self.colonies[index]
        self.turns.append(index)
        self.merged += 1
        self.left -= 1

    def next_stage(self, done: float) -> None:
        self.stage += 1
        islands = len(self.turns)
        if islands < (_FEW_ISLANDS if done < _SHORT_SEARCH else MOST_ISLANDS):
            self.turns += range(islands, 2 * islands)
        self.left = min(len(self.turns) * (3 + self.stage), _LONGEST_STAGE)

    def forget_lengths(self) -> None:
        """Under new weights, all of the front is news, and the planned epochs are out of date."""
        self.epochs.clear()
        for index, colony in self.colonies.items():
            self.colonies[index] = replace(colony, known=np.full_like(colony.known, np.inf))

    def state(self) -> dict[str, Any]:
        return vars(self) | {
            "turns": list(self.turns),
            "colonies": [(index, vars(colony)) for index, colony in self.colonies.items()],
            "epochs": [
                (index, vars(epoch) | {"colony": vars(epoch.colony)})
                for index, epoch in self.epochs.items()
            ],
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Schedule":
        colonies = {index: Colony(**colony) for index, colony in state["colonies"]}
        epochs = {
            index: Epoch(**epoch | {"colony": Colony(**epoch["colony"])})
            for index, epoch in state["epochs"]
        }
        return cls(
            state["stage"], state["left"], state["merged"], [*state["turns"]], colonies, epochs
        )
