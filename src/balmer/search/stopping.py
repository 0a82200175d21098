"""When a search is done. The rules count work, so they hold on any machine."""

from balmer.search.candidates.prices import PURE_LOSS
from balmer.search.run import Search

_LEAST_PATIENCE = 250_000
_MOST_WORK = 2_000_000


def is_done(search: Search, open_ended: bool) -> bool:
    """Whether an exact law has stopped getting shorter or, with no limit given, nothing has."""
    champion, waited = search.champion(), search.work - search.improved_at
    # The longer an exact formula and the more it has fitted, the likelier a shorter one exists.
    fitted = sum(champion.tree[i].free for i in range(champion.tree[0].length))
    patience = 500 + champion.size**3 * (1 + fitted) * (0.5 if champion.loss < PURE_LOSS else 5)
    if search.is_exact() and search.is_surveyed() and waited >= patience:
        return True
    return open_ended and has_stalled(search.work, search.improved_at)


def has_stalled(work: float, improved_at: float) -> bool:
    return work - improved_at > max(_LEAST_PATIENCE, improved_at) or work > _MOST_WORK
