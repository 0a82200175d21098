from collections import Counter

import numpy as np
import pytest

from balmer.evolution import generations
from balmer.evolution.breeding import MOVES
from balmer.evolution.generations import Evolution
from balmer.evolution.plan import CAO, GONG, Plan
from balmer.evolution.population import read_tree
from balmer.formula.arrays import evaluate
from balmer.formula.text import parse
from balmer.formula.tree import Call, Constant, Variable, free_constants, size, walk

X = np.random.default_rng(0).uniform(-1, 1, (37, 2))
Y = X[:, 0] ** 2 - 0.3 * X[:, 1]
# Its subtrees are all different, so a child shows where each part came from.
SHAPE = parse("(x + z)*sin(x - z) - cos(z*z)", ["x", "z"])


def evolution(shape=None, seed=0, **options):
    base = {"population_size": 200, "generations": 1, "patience": None}
    return Evolution(X, Y, Plan(**base | options), seed, shape)


def trees(run):
    return [read_tree(run.population.nodes(tree)) for tree in run.population.members]


def children(move, shape=SHAPE, **options):
    options = {"selection": "plain", "operators": ["+", "-", "*", "sin", "cos"]} | options
    return trees(evolution(shape, shares={move: 1}, **options).run())


def rmse(formula):
    return np.sqrt(np.mean((evaluate(formula, X) - Y) ** 2))


def replacements(tree, new_parts):
    """Every tree that has one subtree replaced by one of `new_parts(subtree)`."""
    yield from new_parts(tree)
    for i, operand in enumerate(getattr(tree, "operands", ())):
        for changed in replacements(operand, new_parts):
            yield Call(tree.operator, (*tree.operands[:i], changed, *tree.operands[i + 1 :]))


@pytest.mark.parametrize("selection", ["plus", "plain", "elitist"])
def test_every_slot_holds_a_sound_tree_and_its_true_fitness(selection):
    run = evolution(
        population_size=60,
        generations=12,
        selection=selection,
        shares=dict.fromkeys(MOVES, 1 / len(MOVES)),
        operators=["+", "*", "neg", "sqrt", "max"],
        max_size=21,
        size_penalty=1e-3,
        dpmogp="online",
    )
    for generation in run:
        formulas = trees(run)
        sizes = np.array([size(formula) for formula in formulas])
        expected = np.nan_to_num([rmse(formula) for formula in formulas], nan=np.inf, posinf=np.inf)
        np.testing.assert_allclose(run.population.fitness, expected + 1e-3 * sizes, rtol=1e-12)
        assert (run.population.sizes() == sizes).all() and sizes.max() <= 21
        assert generation.best == run.population.fitness.min()
    assert run.error == pytest.approx(rmse(run.front()[-1]))


def test_initial_trees_are_full_and_their_leaves_equally_likely():
    formulas = trees(evolution(generations=0, initial_depth=3, constant_range=(2, 5)).run())
    assert {size(formula) for formula in formulas} == {15}
    leaves = [node for formula in formulas for node in walk(formula) if not isinstance(node, Call)]
    kinds = Counter(getattr(leaf, "column", "constant") for leaf in leaves)
    assert list(kinds.values()) == pytest.approx([len(leaves) / 3] * 3, rel=0.15)
    values = [leaf.value for leaf in leaves if isinstance(leaf, Constant)]
    assert 2 <= min(values) < 2.1 and 4.9 < max(values) < 5


def test_crossover_makes_exactly_the_possible_children():
    possible = set(replacements(SHAPE, lambda _: walk(SHAPE)))
    made = set(children("crossover", population_size=4000))
    assert made <= possible and len(made) > 0.9 * len(possible)


def test_hoisting_makes_exactly_the_possible_children():
    assert set(children("hoist", population_size=3000)) == set(replacements(SHAPE, walk))


def test_insertion_puts_one_operator_above_a_subtree():
    def above(part):
        return [Call(parse("x/x", ["x"]).operator, (part, Variable(column))) for column in (0, 1)]

    shape = parse("(x + z)*(x - z)", ["x", "z"])
    made = children("insertion", shape, operators=["/"], initial_depth=1, constant_range=None)
    assert set(made) == set(replacements(shape, above))


def test_point_mutation_redraws_a_fifth_of_the_nodes_within_their_arity():
    shape = parse("(x/z)/(tan(x)/z)", ["x", "z"])
    pairs = [
        (old.operator, new.operator)
        for child in children("point", shape, population_size=1000)
        for old, new in zip(walk(shape), walk(child), strict=True)
        if isinstance(old, Call)
    ]
    assert all(old.arity == new.arity for old, new in pairs)
    assert np.mean([old != new for old, new in pairs]) == pytest.approx(0.2, abs=0.025)


def test_a_shape_needs_operators_that_point_mutation_can_redraw():
    with pytest.raises(ValueError, match="as many operands"):
        evolution(SHAPE, operators=["+"])


@pytest.mark.parametrize(("selection", "worsens"), [("plus", False), ("plain", True)])
def test_only_plain_selection_lets_a_worse_child_advance(selection, worsens):
    errors = [rmse(child) for child in children("crossover", selection=selection)]
    assert min(errors) < rmse(SHAPE) and (max(errors) > rmse(SHAPE)) == worsens


@pytest.mark.parametrize(("selection", "kept"), [("elitist", True), ("plain", False)])
def test_only_an_elite_keeps_the_best(selection, kept):
    run = evolution(population_size=10, generations=60, tournament_size=2, selection=selection)
    assert (np.diff([each.best for each in run]) <= 0).all() == kept


def steps_taken(cmo, centre=-3.0, spread=0.0):
    """The steps that the CMO kept, from one constant that lies far below its optimum."""
    run = evolution(
        Constant(0.0),
        population_size=8000,
        tournament_size=1,
        selection="plain",
        shares={"cmo": 1},
        cmo=cmo,
        constant_range=(centre - spread, centre + spread),
    ).run()
    return np.array([free_constants(tree)[0] for tree in trees(run)]) - centre


@pytest.mark.parametrize(
    ("cmo", "mean_step"),
    [
        ({"rule": "fixed", "width": 0.4}, 0.4 / 8),
        ({"rule": "fixed", "width": lambda t: 0.8 * t}, 0.8 / 8),
        ({"rule": "fixed", "width": 0.4, "proposal": "gaussian"}, 0.4 / np.sqrt(2 * np.pi)),
        ({"rule": "relative", "width": 0.4}, 3 * 0.4 / 8),
        ({"rule": "error", "width": 0.1}, rmse(Constant(-3.0)) * 0.1 / 8),
    ],
)
def test_the_cmo_keeps_only_the_better_half_of_its_proposal(cmo, mean_step):
    steps = steps_taken(cmo)
    assert steps.min() == 0 and steps.mean() == pytest.approx(mean_step, rel=0.06)


def test_a_matched_width_follows_the_populations_spread():
    narrow, wide = (steps_taken("matched", spread=spread).mean() for spread in (0.01, 0.1))
    # Two uniform draws lie 2/3 of the spread apart on average, and the width is √6 times that.
    assert [narrow, wide] == pytest.approx(np.array([0.01, 0.1]) * 2 / 3 * 6**0.5 / 8, rel=0.12)


def test_shares_follow_their_schedule():
    def shares(generation):
        return {"reproduction": 1} if generation != 3 else {"subtree": 1}

    work = [each.evaluations for each in evolution(generations=5, shares=shares)]
    assert list(np.diff(work) > 0) == [False, False, True, False, False]


def test_a_stalled_run_starts_again_and_ends_on_its_best():
    run = evolution(population_size=5, generations=40, patience=4, shares={"reproduction": 1}).run()
    assert [t for t, each in enumerate(run.history) if each.afresh] == [0, 5, 10, 15, 20, 25]
    assert run.history[-1].median == run.error < run.history[29].best


def test_the_seed_alone_decides_the_run(monkeypatch):
    first = evolution(generations=8).run().history
    assert first != evolution(generations=8, seed=1).run().history
    monkeypatch.setattr(generations, "_MOST_SLOTS", 7)
    assert first == evolution(generations=8).run().history


def test_the_papers_budgets():
    assert Evolution(X, Y, Plan(**GONG), 0).run().history[-1].candidates == 155_000
    assert Evolution(X, Y, Plan(**CAO), 0).run().history[-1].candidates == 10_000
