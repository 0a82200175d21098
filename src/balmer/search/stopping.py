"""When a search is done. The rules count work, so they hold on any machine."""

import math

from balmer.search.run import Search

# A law computed in float64 leaves about this loss. An imitation seldom gets so far under the floor.
PURE_LOSS = 1e-27

_LEAST_PATIENCE = 250_000
_MOST_WORK = 1_500_000


class Stopping:
    """Watches the shortest description, and says when more work is unlikely to shorten it."""

    def __init__(self, open_ended: bool) -> None:
        self.open_ended = open_ended
        self.best = math.inf
        self.improved_at = 0.0

    def is_done(self, search: Search) -> bool:
        champion, work = search.champion(), search.work
        length = champion.length - search.entries[0].length
        exact = search.is_exact()
        if length < self.best - (0.5 if exact else 3 + 0.005 * len(search.rows.y)):
            self.best, self.improved_at = length, work
        waited = work - self.improved_at
        if exact:
            # The longer an exact formula, the likelier that a shorter form of it exists.
            patience = 0.5 * champion.size**3 * (1 if champion.loss < PURE_LOSS else 30)
            if waited >= patience:
                return True
        if self.open_ended:
            return waited > max(_LEAST_PATIENCE, self.improved_at) or work > _MOST_WORK
        return False
