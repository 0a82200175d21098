"""The papers' generational GP as a scikit-learn estimator."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from sklearn.utils import check_random_state

from balmer.checks import check_table
from balmer.estimators.evolved import as_result
from balmer.estimators.inputs import training_data
from balmer.estimators.regressor import FormulaRegressor
from balmer.evolution.census import Census
from balmer.evolution.generations import Evolution
from balmer.evolution.plan import Plan, Shares
from balmer.options import check_count

if TYPE_CHECKING:
    from balmer.theory import Trajectory


class GeneticRegressor(FormulaRegressor):
    """Generational genetic programming, with Gong's constant mutation and Cao's learned operators.

    It is for studying evolution. To find a law, `SymbolicRegressor` is the stronger tool.
    `GONG` and `CAO` in `balmer.evolution.plan` hold the papers' own options.

    Parameters
    ----------
    population_size, generations, tournament_size : int
        Generation 0 is random, and `generations` more follow.
    selection : {"plus", "plain", "elitist"}
        A child advances only if it beats its parent; always; or always, beside the best tree.
    patience : int or None
        Start again from random trees after this many generations that gain under 5% in all. The
        last quarter of the run then refines the best tree from all starts. None never starts again.
    shares : dict or callable, optional
        The share of each move: "crossover", "subtree", "insertion", "hoist", "point", "cmo",
        "reproduction" and "crossover_subtree". They sum to 1. A callable gives the dict for the
        generation being formed.
    cmo : str or dict
        The rule for the width of constant mutation: "adaptive", "fixed", "error", "relative" or
        "matched". A dict takes the fields of `balmer.evolution.constants.CMO`, as in
        `{"rule": "fixed", "width": 0.1, "proposal": "gaussian"}`.
    dpmogp : str or dict, optional
        Learn the operators' probabilities: by "rs" or "ga" before the run, or "online" during it.
        A dict takes the fields of `balmer.evolution.dpmogp.DPMOGP`, as in
        `{"prelearning": "rs", "source": "sine", "mappings": 5000}`.
    operators : list of str
    constant_range : (float, float) or None
        New constants are uniform on it. With None, trees have no constants.
    initial_depth : int or (int, int)
        The depth of fresh trees, or its least and greatest value. A lone leaf has depth 0.
    max_size : int
        A child of more nodes gives way to its parent. At most 200.
    size_penalty : float
        Fitness is the RMSE plus this much per node.
    keep_populations : bool
        Keep every generation's table of fitness, nodes and form in `populations_`, for `forecast`.
    random_state : int, optional

    Attributes
    ----------
    history_ : DataFrame
        By generation: the best, median and mean fitness, the mean size, and the work so far.
    operator_probabilities_, move_probabilities_ : dict
        As they stood in the last generation.
    """

    def __init__(
        self,
        *,
        population_size: int = Plan.population_size,
        generations: int = Plan.generations,
        tournament_size: int = Plan.tournament_size,
        selection: str = Plan.selection,
        patience: int | None = Plan.patience,
        shares: Shares | Callable[[int], Shares] | None = None,
        cmo: str | Mapping[str, Any] = Plan.cmo,
        dpmogp: str | Mapping[str, Any] | None = None,
        operators: Sequence[str] = Plan.operators,
        constant_range: tuple[float, float] | None = Plan.constant_range,
        initial_depth: int | tuple[int, int] = Plan.initial_depth,
        max_size: int = Plan.max_size,
        size_penalty: float = Plan.size_penalty,
        keep_populations: bool = False,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.tournament_size = tournament_size
        self.selection = selection
        self.patience = patience
        self.shares = shares
        self.cmo = cmo
        self.dpmogp = dpmogp
        self.operators = operators
        self.constant_range = constant_range
        self.initial_depth = initial_depth
        self.max_size = max_size
        self.size_penalty = size_penalty
        self.keep_populations = keep_populations
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        options = self.get_params()
        del options["keep_populations"]
        seed = options.pop("random_state")
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        check_count("random_state", seed, 0)
        plan = Plan(**options)
        X, targets, names = training_data(self, X, y)
        [(target, y)] = targets.items()
        check_table(X, y, names, target)

        run, census = Evolution(X, y, plan, int(seed)), Census(names)
        populations = []
        for _ in run:
            if self.keep_populations:
                populations.append(pd.DataFrame(census.take(run.population)))
        self.results_ = (as_result(run, X, y, names, target),)
        self.populations_ = populations
        self.history_ = pd.DataFrame(run.history).rename_axis("generation")
        self.operator_probabilities_ = run.operator_probabilities()
        self.move_probabilities_ = run.move_probabilities()
        return self

    def forecast(self, start: int = 0, generations: int = 5) -> tuple["Trajectory", "Trajectory"]:
        """What tournaments alone would make of generation `start`, and what the run made of it.

        Classes are forms, such as `c + c*x0`. `theory.plot_forecast` draws the pair.
        """
        from balmer import theory

        if not getattr(self, "populations_", None):
            raise ValueError("forecast needs a fit with keep_populations=True.")
        check_count("start", start, 0, len(self.populations_) - 1)
        check_count("generations", generations, 0, len(self.populations_) - 1 - start)
        tables = self.populations_[start : start + generations + 1]
        fitness, forms = (
            [table[name].to_numpy() for table in tables] for name in ("fitness", "form")
        )
        expected = theory.forecast(fitness[0], self.tournament_size, generations, forms[0])
        return expected, theory.observe(fitness, forms)
