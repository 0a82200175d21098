import copy
import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import balmer
from balmer.evolution.plan import CAO
from balmer.finish.result import Equation
from balmer.formula.tree import free_constants
from balmer.io.models import Model, read_model, write_model
from tests.outputs.samples import awkward_result, result_of
from tests.strategies import NAMES, formulas

VERSION_1 = Path(__file__).with_name("model-v1.json")
VERSION_2 = Path(__file__).with_name("model-v2.json")
ROWS = pd.DataFrame({"wind speed": [1.0, 4.0], "lambda": [2.0, 3.0]})


def test_a_file_of_version_1_keeps_its_meaning():
    model = balmer.load(VERSION_1)
    values, deviations = model.predict(ROWS, return_std=True)
    assert values == pytest.approx([2.5 * 1 + np.log(2), 2.5 * 16 + np.log(3)])
    assert deviations == pytest.approx(np.hypot(0.1, [0.01, 0.16]))
    assert model.equations_["complexity"].tolist() == [1, 7]
    assert (model.verdict_, model.n_evals_, model.max_evals) == ("within noise", 1000, 1000)


def test_a_file_of_version_2_keeps_its_meaning():
    model, rows = balmer.load(VERSION_2), pd.DataFrame({"t [s]": [0.0, 2.5049882]})
    values, deviations = model.predict(rows, groups=["cold", "warm"], return_std=True)
    assert values == pytest.approx([2.0000318 + 0.25, 4.9859079 / np.e + 0.25])
    assert deviations[0] == pytest.approx(np.hypot(0.00734, 0.0036), rel=1e-3)
    assert model.constants_.unit.to_dict() == {"tau": "s", "a[cold]": "m", "a[warm]": "m"}


@given(formula=formulas())
def test_any_formula_comes_back_as_the_same_tree(formula, tmp_path_factory):
    path, count = tmp_path_factory.getbasetemp() / "any.json", len(free_constants(formula))
    result = replace(
        result_of("1", names=NAMES), equations=(Equation(formula, 1, 0),), covariance=np.eye(count)
    )
    write_model(path, Model((result,), "SymbolicRegressor", {}))
    assert read_model(path).results[0].formula() == formula


def test_awkward_names_and_unknown_errors_are_strict_json(tmp_path):
    result = awkward_result()
    result.covariance[0, 0] = np.nan
    write_model(tmp_path / "m", Model((result,), "SymbolicRegressor", {"time_limit": np.inf}))
    json.loads((tmp_path / "m").read_bytes(), parse_constant=pytest.fail)
    loaded = read_model(tmp_path / "m").results[0]
    assert (loaded.names, loaded.equations) == (result.names, result.equations)
    assert loaded.covariance[0, 0] == np.inf


def test_a_fit_survives_pipelines_pickles_and_files(tmp_path):
    X = np.random.default_rng(0).uniform(1, 5, (60, 2))
    y = 3 * X[:, 0] - X[:, 1]
    regressor = balmer.SymbolicRegressor(max_evals=300, n_jobs=1, random_state=np.int64(0))
    grid = {"symbolicregressor__max_size": [1, 15]}
    search = GridSearchCV(make_pipeline(StandardScaler(), regressor), grid, cv=2).fit(X, y)
    assert search.score(X, y) > 0.999
    model = search.best_estimator_[-1]
    model.save(tmp_path / "m.json")
    for other in balmer.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert (str(other), other.get_params()) == (str(model), model.get_params())
        pd.testing.assert_frame_equal(other.equations_, model.equations_, check_exact=True)
        np.testing.assert_array_equal(
            other.predict(X, return_std=True), model.predict(X, return_std=True)
        )


def test_an_evolved_formula_comes_back_with_its_options(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (30, 2)), columns=ROWS.columns)
    options = CAO | {"population_size": 50, "generations": 3, "random_state": 0}
    model = balmer.GeneticRegressor(**options).fit(X, X.prod(axis=1) + rng.normal(size=30))
    model.save(tmp_path / "m.json")
    loaded = balmer.load(tmp_path / "m.json")
    assert type(loaded) is balmer.GeneticRegressor
    assert loaded.equations_.equals(model.equations_)
    assert loaded.predict(ROWS).tolist() == model.predict(ROWS).tolist()
    target = X.sum(axis=1)
    assert loaded.fit(X, target).history_.equals(model.fit(X, target).history_)


def test_an_executor_is_shared_by_clones_and_left_out_of_pickles():
    with ThreadPoolExecutor(1) as pool:
        model = clone(balmer.SymbolicRegressor(executor=pool))
        assert model.executor is pool
        assert pickle.loads(pickle.dumps(model)).executor is None


def test_a_failed_save_spoils_no_earlier_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ValueError, match="No space left"):
        balmer.load(VERSION_1).save(tmp_path / "m.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "newer balmer"),
        ('"table"', '"field"', "newer balmer"),
        ('"balmer-model"', '"other"', "not a model file"),
        ('"search": {', '"search": ', "not JSON"),
        ('"chosen": 1', '"chosen": 2', "damaged: 'chosen'"),
        ("log('lambda')", "1.5", "damaged: 'covariance'"),
        ("log('lambda')", "log(other)", "damaged: .* not a column"),
        ("log('lambda')", "__import__('os').getcwd()", "damaged: .* cannot stand in a formula"),
    ],
)
def test_a_bad_file_is_refused(old, new, message, tmp_path):
    (tmp_path / "m").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        balmer.load(tmp_path / "m")


@pytest.mark.parametrize("whole", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_every_field_is_checked(whole, tmp_path):
    def spoilt(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            values = [0.5 if isinstance(node[key], str) else "wrong"]
            if isinstance(node[key], dict | list) and key != "options":
                values += spoilt(node[key])
            for value in values:
                changed = copy.copy(node)
                changed[key] = value
                yield changed

    for record in spoilt(json.loads(whole.read_text())):
        (tmp_path / "m").write_text(json.dumps(record))
        with pytest.raises(ValueError, match=r"damaged|not a model"):
            read_model(tmp_path / "m")


def test_predict_takes_columns_by_name_and_names_what_is_wrong():
    model = balmer.load(VERSION_1)
    expected = model.predict(ROWS)
    shuffled = ROWS.assign(remark="text").iloc[:, ::-1]
    for frame in (
        shuffled,
        ROWS.astype(int),
        ROWS.astype("Int64"),
        pl.DataFrame(ROWS.to_dict("list")),
    ):
        np.testing.assert_array_equal(model.predict(frame), expected)
    with pytest.raises(ValueError, match="lacks the column 'lambda'"):
        model.predict(ROWS[["wind speed"]])
    many = pd.concat([ROWS] * 10_000, ignore_index=True)
    many.loc[[1, 19_000], "lambda"] = -1
    with pytest.warns(RuntimeWarning, match="undefined on 2 of 20000") as warned:
        assert np.flatnonzero(np.isnan(model.predict(many))).tolist() == [1, 19_000]
    assert len(warned) == 1
    many.loc[18_000, "lambda"] = np.nan
    with pytest.raises(ValueError, match="'lambda' holds NaN in row 18000"):
        model.predict(many)
