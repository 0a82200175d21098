import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from sklearn.utils.estimator_checks import parametrize_with_checks

from balmer import SymbolicRegressor, load
from tests.fits import AMPLE, fit, noise, uniform

X = uniform("a b", rows=30)
Y = (X.a * X.b).rename("area")


@parametrize_with_checks(
    [SymbolicRegressor(max_evals=400, n_jobs=1, random_state=0)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "A weight is a precision, not a count."
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def spoiled(table, value):
    table = table.astype(type(value) if isinstance(value, float) else object)
    table.iloc[(7, 1) if table.ndim == 2 else 7] = value
    return table


@pytest.mark.parametrize(
    ("inputs", "target", "message"),
    [
        (X.a.to_numpy(), Y, r"X is flat.*reshape\(-1, 1\)"),
        (X.to_numpy().T, Y, "transposed"),
        (X, Y[1:], "X has 30 rows but y has 29"),
        (X[:0], Y[:0], "0 sample"),
        (spoiled(X, np.nan), Y, "'b' holds NaN in row 7"),
        (spoiled(X, np.inf), Y, "'b' holds infinity in row 7"),
        (spoiled(X, "n/a"), Y, "'b' holds 'n/a' in row 7"),
        (X, spoiled(Y, np.nan), "'area' holds NaN in row 7"),
        (X, spoiled(Y, "big"), "'area' holds 'big' in row 7"),
        (X, 1e200 * Y, "'area' reaches .* rescale"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused(inputs, target, message):
    with pytest.raises(ValueError, match=message):
        fit(inputs, target)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": [1, 2]}, "there are 30 rows"),
        ({"sample_weight": -np.eye(30)[4]}, "must not be negative, but is -1 in row 4"),
        ({"sample_weight": np.zeros(30)}, "Every sample_weight is zero"),
        ({"operators": ["+", "expo"]}, "Did you mean 'exp'"),
        ({"time_limit": -1}, "time_limit"),
        ({"time_limit": np.nan}, "time_limit"),
        ({"max_evals": 0}, "max_evals"),
        ({"max_size": 1000}, "max_size"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "seed"),
        ({"model_selection": "worst"}, "'best', 'accuracy', 'score'"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, Y, **options)


@pytest.mark.parametrize(
    "names", [["N", "P", "exec"], ["E", "I", "S"], ["lambda", "gamma", "pi"], ["T (K)", "%", "a b"]]
)
def test_any_name_is_a_plain_symbol(names):
    table, (first, second, third) = uniform(names), map(sympy.Symbol, names)
    y = table[names[0]] * table[names[1]] + table[names[2]]
    model = fit(table, y, AMPLE)
    assert model.sympy() == first * second + third
    np.testing.assert_allclose(model.predict(table[names[::-1]]), y)
    with pytest.raises(ValueError, match="lacks the column") as error:
        model.predict(table[names[1:]])
    assert names[0] in str(error.value)


def test_a_polars_frame_gives_its_names():
    frame = pl.DataFrame(X.to_dict("list"))
    model = fit(frame, pl.Series("area", Y.to_numpy()), AMPLE)
    assert "area = a*b" in str(model)
    np.testing.assert_allclose(model.predict(frame["b", "a"]), Y)


def test_an_undefined_row_is_nan_with_one_warning():
    model = fit(X[["a"]], np.log(X.a), AMPLE)
    with pytest.warns(RuntimeWarning, match="undefined on 1 of 3 rows") as warned:
        predicted = model.predict(pd.DataFrame({"a": [1, -1, np.e]}))
    np.testing.assert_allclose(predicted, [0, np.nan, 1])
    assert len(warned) == 1


def test_a_fitted_model_loads_in_a_new_process(tmp_path):
    model = fit(X, Y + 0.1 * noise(30), 2000)
    model.save(tmp_path / "model.json")
    script = (
        "import balmer, pickle, sys; pickled, X = pickle.load(sys.stdin.buffer);"
        "models = pickled, balmer.load(sys.argv[1]);"
        "pickle.dump([(m.equations_, m.predict(X)) for m in models], sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", script, tmp_path / "model.json"]
    output = subprocess.check_output(command, input=pickle.dumps((model, X)))
    for equations, predicted in pickle.loads(output):
        assert equations.equals(model.equations_)
        assert predicted.tolist() == model.predict(X).tolist()


def test_a_file_does_not_say_where_a_later_fit_sends_or_writes(tmp_path):
    X = uniform("x")
    model = fit(X, 2 * X.x).set_params(executor="tcp://127.0.0.1:1", checkpoint="theirs.ckpt")
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.executor, loaded.checkpoint, loaded.random_state) == (None, None, 0)
