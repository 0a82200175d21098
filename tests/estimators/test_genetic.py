import doctest
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import balmer
from balmer import GeneticRegressor
from balmer.evolution.plan import CAO, GONG

X = np.arange(20)[:, None] * 0.05
Y = 0.5 + 0.1 * X[:, 0] ** 2


@parametrize_with_checks([GeneticRegressor(generations=15)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_defaults_solve_gongs_parabola_within_his_budget():
    models = [GeneticRegressor(random_state=seed).fit(X, Y) for seed in range(20)]
    errors = np.array([np.sqrt(np.mean((model.predict(X) - Y) ** 2)) for model in models])
    assert (errors < 1e-12).sum() >= 18 and models[0].n_evals_ <= 155_000


def test_predict_gives_what_was_scored():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(70, 3)), columns=["a", "b c", "E"])
    y = frame["a"] * frame["b c"] + np.abs(frame["E"])
    model = GeneticRegressor(**CAO, random_state=0).fit(frame, y)
    for index, loss in enumerate(model.equations_["loss"]):
        assert np.mean((model.predict(frame, index) - y) ** 2) == pytest.approx(loss, rel=1e-12)
    assert model.get_best()["loss"] == pytest.approx(model.history_["best"].min() ** 2)
    assert list(model.history_.index) == list(range(100))


def test_a_size_penalty_chooses_the_formula():
    model = GeneticRegressor(size_penalty=0.01, generations=30, random_state=0).fit(X, Y)
    assert model.get_best()["complexity"] == 1 < model.equations_["complexity"].max()
    assert model.constants_["stderr"].item() == pytest.approx(Y.std(ddof=1) / 20**0.5, rel=0.01)


def test_a_saved_model_predicts_and_refits_alike(tmp_path):
    options = {"cmo": {"rule": "fixed", "width": 0.1}, "dpmogp": "rs", "operators": ["+", "aq"]}
    model = GeneticRegressor(generations=10, random_state=0, **options).fit(X, Y)
    model.save(tmp_path / "model.json")
    loaded = balmer.load(tmp_path / "model.json")
    assert (loaded.predict(X) == model.predict(X)).all()
    assert loaded.fit(X, Y).history_.equals(model.history_)


@pytest.mark.parametrize("y", [np.zeros(20), np.full(20, 3.0), 1e90 * Y, 1e-90 * Y])
def test_odd_targets_give_a_printable_result(y):
    model = GeneticRegressor(generations=20, random_state=0).fit(X, y)
    assert np.isfinite(model.predict(X)).all() and "Verdict" in str(model)


def test_no_defined_tree_is_an_error():
    with pytest.raises(ValueError, match="No tree was defined"):
        GeneticRegressor(operators=["log"], constant_range=None, shares={"cmo": 1}).fit(-1 - X, Y)


def test_tournaments_alone_follow_the_theorys_forecast():
    options = GONG | {"tournament_size": 2, "generations": 4, "shares": {"reproduction": 1}}
    model = GeneticRegressor(**options, keep_populations=True, random_state=0).fit(X, Y)
    expected, outcome = model.forecast(start=1, generations=3)
    assert expected.shares["c*c"][-1] > 2 * expected.shares["x0*x0"][-1]
    assert outcome.shares["c + c"] == pytest.approx(expected.shares["c + c"], abs=0.04)
    assert outcome.mean == pytest.approx(expected.mean, rel=0.1)
    assert outcome.mean == pytest.approx(model.history_["mean"][1:])
    with pytest.raises(ValueError, match=r"generations must be .* from 0 to 3"):
        model.forecast(start=1, generations=4)
    with pytest.raises(ValueError, match="keep_populations=True"):
        model.set_params(keep_populations=False).fit(X, Y).forecast()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shares": {"crossover": 0.5, "cmo": 0.4}}, "must sum to 1, but sum to 0.9."),
        ({"shares": lambda t: {"cmo": 1 / t}}, "sum to 0.5 in generation 2"),
        ({"shares": {"crossover": 1.5, "cmo": -0.5}}, "share of cmo"),
        ({"shares": {"crosover": 1}}, "'crosover'"),
        ({"shares": [0.5, 0.5]}, "must be a dict"),
        ({"population_size": 0}, "population_size"),
        ({"population_size": 10.5}, "population_size"),
        ({"population_size": 10**12}, "population_size"),
        ({"generations": -1}, "generations"),
        ({"tournament_size": 301}, "tournament_size must be a whole number from 1 to 300"),
        ({"max_size": 10}, "can have 15 nodes, but max_size is 10"),
        ({"max_size": 201}, "max_size"),
        ({"initial_depth": (3, 1)}, "initial_depth"),
        ({"initial_depth": 1.5}, "initial_depth"),
        ({"selection": "comma"}, "selection"),
        ({"patience": 0}, "patience"),
        ({"size_penalty": np.nan}, "size_penalty"),
        ({"constant_range": (0, np.inf)}, "constant_range"),
        ({"operators": ["+", "sine"]}, "Did you mean 'sin'"),
        ({"cmo": 0.1}, "cmo, unless it is a dict"),
        ({"cmo": {"rule": "fixed", "width": lambda t: 2 - t}}, "width"),
        ({"cmo": {"widht": 1}}, "'widht'"),
        ({"dpmogp": {"source": "lorenz"}}, "source"),
        ({"dpmogp": {"mappings": 10}}, "keep"),
        ({"dpmogp": {"depth": 15}}, "depth"),
        ({"dpmogp": {"prelearning": "ga", "mappings": 300}}, "a multiple of that"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        GeneticRegressor(**options).fit(X, Y)


def test_the_manual_runs_and_prints_what_it_shows(tmp_path, monkeypatch):
    manual = Path(__file__).parents[2] / "docs" / "genetic.md"
    monkeypatch.chdir(tmp_path)
    text = manual.read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, manual.name, str(manual), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
