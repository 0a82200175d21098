from collections import Counter

import numpy as np
import pytest

from balmer.evolution.chance import new_stream
from balmer.evolution.dpmogp import DPMOGP, new_probe, prelearn, probe_depth
from balmer.evolution.generations import Evolution
from balmer.evolution.growth import MAX_GROWN_DEPTH, new_primitives
from balmer.evolution.plan import CAO, Plan
from balmer.evolution.population import read_tree
from balmer.evolution.scoring import new_scorer
from balmer.evolution.sources import SOURCES, RandomSource
from balmer.formula.operators import operators_named
from balmer.formula.tree import Call, walk

X = np.random.default_rng(0).uniform(2, 3, (20, 1))


def test_a_probe_scores_trees_grown_with_its_mapping():
    primitives = new_primitives(operators_named(["+", "*"]), 1, None)
    scorer = new_scorer(X, np.zeros(len(X)), 1)[0]
    probe = new_probe(primitives, scorer, new_stream(0), trees=3, depth=2)
    scores = probe(np.tile([[1.0, 0.0], [0.0, 0.2]], (300, 1)))
    assert scores == pytest.approx([np.mean((4 * X) ** 2), np.mean(X**8)] * 300)
    assert (scorer.evaluations, scorer.nodes) == (1800, 1800 * 7)


def test_the_deepest_probe_fits():
    primitives = new_primitives(operators_named(["+"]), 1, None)
    scorer = new_scorer(X, np.zeros(len(X)), 1)[0]
    probe = new_probe(primitives, scorer, new_stream(0), 1, MAX_GROWN_DEPTH)
    assert probe(np.ones((1, 1))) == pytest.approx([np.mean((2**MAX_GROWN_DEPTH * X) ** 2)])


def _first_weight_is_bad(mappings):
    return mappings[..., 0] / mappings.sum(axis=-1)


@pytest.mark.parametrize("source", SOURCES)
def test_random_search_averages_the_best_mappings(source):
    settings = DPMOGP(source=source, mappings=50, keep=2)
    drawn = RandomSource(source, 1).mappings(50, 3)
    drawn /= drawn.sum(axis=1, keepdims=True)
    learned = prelearn(settings, _first_weight_is_bad, 3, np.random.default_rng(1))
    assert learned == pytest.approx(drawn[drawn[:, 0].argsort()[:2]].mean(axis=0))


def test_the_ga_improves_on_its_first_generation_within_its_budget():
    means = []

    def probe(mappings):
        assert mappings.shape == (20, 10, 4)
        means.append(_first_weight_is_bad(mappings).mean())
        return _first_weight_is_bad(mappings)

    learned = prelearn(DPMOGP("ga", source="uniform"), probe, 4, np.random.default_rng(0))
    assert len(means) == 5 and learned[0] < means[-1] < means[0] / 2


@pytest.mark.parametrize("prelearning", ["rs", "ga"])
def test_prelearning_is_charged_and_steers_the_first_generation(prelearning):
    dpmogp = {"prelearning": prelearning, "trees": 2, "depth": 3}
    plan = Plan(500, 0, operators=["+", "*", "sin"], constant_range=None, dpmogp=dpmogp)
    run = Evolution(X, np.zeros(len(X)), plan, 0).run()
    learned = run.operator_probabilities()
    assert learned["sin"] > 0.5 and run.history[0].candidates == 2500
    formulas = [read_tree(run.population.nodes(tree)) for tree in run.population.members]
    used = Counter(n.operator.name for f in formulas for n in walk(f) if isinstance(n, Call))
    assert {name: used[name] / used.total() for name in used} == pytest.approx(learned, abs=0.04)


def test_online_learning_drops_what_never_helps():
    # The logarithm of a negative number is undefined, and a CMO has no constant to move.
    options = {"operators": ["+", "log"], "constant_range": None, "patience": None}
    options |= {"generations": 10, "shares": {"insertion": 0.5, "cmo": 0.5}}
    learning, fixed = (
        Evolution(-X, -50 * X[:, 0], Plan(**options, dpmogp=dpmogp), 0).run()
        for dpmogp in ("online", None)
    )
    assert fixed.operator_probabilities()["log"] == fixed.move_probabilities()["cmo"] == 0.5
    assert learning.operator_probabilities()["log"] < 0.25
    assert learning.move_probabilities()["cmo"] < 0.25


def test_the_automatic_depth_grows_with_the_operators_to_be_seen():
    sets = (["+"], ["+", "*"], ["+", "-", "*", "/"], CAO["operators"])
    assert [probe_depth(operators_named(names)) for names in sets] == [1, 2, 4, 7]
