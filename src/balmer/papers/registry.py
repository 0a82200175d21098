"""Every experiment, in the order they run: E for the papers' own, Q for their open questions."""

from balmer.papers import (
    changing_shares,
    chaotic_laws,
    class_counts,
    constant_mutation,
    convergence,
    learned_operators,
    random_sources,
    tournaments,
)
from balmer.papers.experiment import Experiment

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
        convergence.parabola,
        tournaments.ten_classes,
        chaotic_laws.logistic_map,
        chaotic_laws.lorenz_system,
        chaotic_laws.third_order,
        random_sources.random_sources,
        learned_operators.prelearning,
        learned_operators.sources,
        learned_operators.equal_budget,
        convergence.rates,
        convergence.relative_widths,
        changing_shares.changing_shares,
        learned_operators.budgets,
        learned_operators.chaos,
    )
}
