import numpy as np
import pandas as pd
import pytest

from balmer.io.columns import find_column, numeric_columns, select


def table(**columns):
    return pd.DataFrame(columns, index=[2, 3, 4])


X, Y, COUNTER = [0.5, 1.5, 4.0], [2.0, 3.0, 5.0], [1.0, 2.0, 3.0]


def test_names_match_in_any_case_but_an_exact_match_wins():
    data = table(T=X, t=X, Mass=Y)
    assert [find_column(data, name) for name in ("t", "T", "MASS")] == ["t", "T", "Mass"]


def test_what_is_left_out_is_reported():
    data = table(id=COUNTER, star=list("abc"), x=[1, np.nan, 3], y=Y, remarks=["ok", np.nan, "ok"])
    chosen = select(data)
    assert chosen.X.to_dict("list") == {"x": [1, 3]}
    assert (chosen.y.name, chosen.y.tolist()) == ("y", [2, 5])
    assert chosen.notes == [
        "Fitting 'y' from 'x' on 2 rows.",
        "Left out column 'id': it identifies the rows.",
        "Left out column 'star': it holds text, such as 'a'.",
        "Left out column 'remarks': it holds text, such as 'ok'.",
        "Left out row 3: missing values in 'x'.",
    ]


@pytest.mark.parametrize(
    ("name", "values", "used"),
    [
        ("n", COUNTER, True),
        ("year", [1900.0, 1901.0, 1902.0], True),
        ("index", [1.33, 1.5, 2.42], True),
        ("acid", COUNTER, True),
        ("Index", COUNTER, False),
        ("sample_id", [17.0, 4.0, 9.0], False),
        ("Unnamed: 0", COUNTER, False),
    ],
)
def test_only_identifiers_are_dropped(name, values, used):
    assert (name in select(table(**{name: values}, x=X, y=Y)).X) == used


def test_a_counter_is_used_when_alone_or_asked_for():
    assert list(select(table(index=COUNTER, y=Y)).X) == ["index"]
    assert list(select(table(id=COUNTER, x=X, y=Y), inputs=["X", "ID"]).X) == ["x", "id"]


def test_extra_columns_are_neither_inputs_nor_the_target():
    data = table(x=X, y=Y, sigma=[0.1, np.nan, 0.2], run=list("aab"))
    chosen = select(data, extra=["Sigma", "run"])
    assert (list(chosen.X), chosen.y.name) == (["x"], "y")
    assert {k: v.tolist() for k, v in chosen.extra.items()} == {
        "Sigma": [0.1, 0.2],
        "run": ["a", "b"],
    }


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (table(x=[1.0, "about 2", 3.0], y=Y), {}, "'x' has 'about 2' in row 3"),
        (table(x=["(2.3)", "(1)", 3.0], z=X, y=Y), {}, r"'x' has '\(2.3\)' in row 2"),
        (table(x=X, y=[1.0, 2.0, np.inf]), {}, "'y' is infinite in row 4"),
        (table(x=X, z=Y, y=["1 kg", "2 kg", "3 kg"]), {}, "'y' has '1 kg' in row 2"),
        (table(x=X, star=list("abc")), {"target": "star"}, "'star' has 'a' in row 2"),
        (table(x=X, z=Y, y=[np.nan] * 3), {}, "'y' has no values"),
        (table(x=X, period=Y), {"target": "peroid"}, "did you mean 'period'"),
        (table(x=X, y=Y), {"target": "mass"}, "the columns are 'x', 'y'"),
        (table(x=X, y=Y), {"target": "y", "inputs": ["Y"]}, "'y' is asked for twice"),
        (table(y=Y), {}, "no numeric column besides 'y'"),
        (table(x=[1, np.nan, np.nan], y=[np.nan, 1, 2]), {}, "no row is complete"),
    ],
)
def test_mistakes_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        select(data, **options)


def test_columns_for_prediction_keep_every_row():
    inputs = numeric_columns(table(B=[1, np.nan, 3], note=list("abc"), a=X), ["a", "b"])
    assert list(inputs) == ["a", "b"]
    np.testing.assert_array_equal(inputs["b"], [1, np.nan, 3])


def test_one_column_cannot_stand_for_two_variables():
    with pytest.raises(ValueError, match="twice"):
        numeric_columns(table(t=X), ["T", "t"])
