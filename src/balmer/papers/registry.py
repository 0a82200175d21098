"""Every experiment, in the order they run: E for the papers' own, Q for their open questions."""

from . import changing_shares, class_counts, constant_mutation, random_sources, tournaments
from .experiment import Experiment

EXPERIMENTS: dict[str, Experiment] = {
    entry.id: entry
    for entry in (
        class_counts.class_counts,
        tournaments.one_round,
        tournaments.repeated_rounds,
        tournaments.against_simulation,
        constant_mutation.density_doubling,
        constant_mutation.best_widths,
        constant_mutation.repeated_steps,
        tournaments.narrowing,
        constant_mutation.with_tournaments,
        tournaments.ten_classes,
        random_sources.random_sources,
        changing_shares.changing_shares,
    )
}
