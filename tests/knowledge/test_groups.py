import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import least_squares

import balmer
from tests.fits import AMPLE, fit, noise


def experiments(count, rows, high=5):
    rng = np.random.default_rng(count)
    group = np.repeat(np.arange(count), rows)
    return pd.DataFrame({"t": rng.uniform(0.1, high, count * rows)}), group, rng


def by_group(model, name):
    constants = model.constants_
    return constants[constants.index.str.startswith(f"{name}[")]


def test_a_grouped_curve_is_scipys():
    X, group, rng = experiments(6, 15)
    X, group = X[11:], group[11:]
    truth = np.append(rng.uniform(1, 9, 6), [0.8, 0.4])

    def errors(p):
        return p[group] * np.exp(-p[6] * X.t) + p[7] - y

    y = 0
    y = errors(truth) + 0.02 * noise(len(X))
    model = fit(X, y, template="a[group]*exp(-k*t) + b", groups=group)
    best = least_squares(errors, truth, xtol=1e-14)
    deviations = np.sqrt(
        np.diag(np.linalg.inv(best.jac.T @ best.jac)) * 2 * best.cost / (len(X) - 8)
    )
    found = model.constants_.loc[[*(f"a[{g}]" for g in range(6)), "k", "b"]]
    np.testing.assert_allclose(found.value, best.x, rtol=1e-5)
    np.testing.assert_allclose(found.stderr, deviations, rtol=1e-3)
    np.testing.assert_allclose(model.predict(X, groups=group), errors(best.x) + y, rtol=1e-5)


def test_each_group_finds_its_own_frequency():
    X, group, rng = experiments(12, 60)
    rates = rng.uniform(1, 9, 12)
    model = fit(X, 2 * np.cos(rates[group] * X.t), template="A*cos(w[group]*t)", groups=group)
    np.testing.assert_allclose(by_group(model, "w").value.abs(), rates, rtol=1e-8)


def test_one_function_serves_all_groups(tmp_path):
    X, group, rng = experiments(5, 30)
    labels = pd.Series(np.array(["ä", "b c", "=d", "4", "e"])[group], name="batch")
    y = rng.uniform(1, 3, 5)[group] * X.t * np.exp(-0.7 * X.t) + 0.4
    model = fit(X, y, AMPLE, template="a[group]*f(t) + b", groups=labels)
    a, t = sympy.symbols("a t")
    assert sympy.nsimplify(model.sympy()) == sympy.nsimplify(a * t * sympy.exp(-0.7 * t) + 0.4)
    model.save(tmp_path / "m.json")
    loaded = balmer.load(tmp_path / "m.json")
    np.testing.assert_allclose(loaded.predict(X[::-1], groups=labels[::-1]), y[::-1])
    pd.testing.assert_frame_equal(loaded.constants_, model.constants_)
    with pytest.raises(ValueError, match="no constants for the group 'z'"):
        loaded.predict(X, groups="z")
    with pytest.raises(ValueError, match="fitted with groups"):
        loaded.predict(X)


@pytest.mark.parametrize("level", [0, 0.01])
@pytest.mark.parametrize(
    ("law", "differing"),
    [
        (lambda t, p, q: p * np.exp(-0.6 * t) + 0.7, 1),
        (lambda t, p, q: 4.3 * t / (p + t), 1),
        (lambda t, p, q: p * np.exp(-q * t / 3), 2),
        (lambda t, p, q: 1.7 * t**2 + 0 * p, 0),
    ],
)
def test_it_decides_which_constants_differ(law, differing, level):
    X, group, rng = experiments(8, 25)
    p, q = rng.uniform(1, 4, (2, 8))[:, group]
    model = fit(X, law(X.t, p, q) + level * noise(200), 15_000, groups=group)
    assert model.constants_.index.str.endswith("]").sum() == 8 * differing, str(model)
    far = pd.DataFrame({"t": 1.5 * X.t})
    np.testing.assert_allclose(
        model.predict(far, groups=group), law(far.t, p, q), atol=5 * level + 1e-9
    )


def test_many_small_groups_pool_their_evidence():
    X, group, rng = experiments(50, 4)
    y = rng.uniform(2, 4, 50)[group] * X.t**1.5
    model = fit(X, y + 0.02 * noise(200), 15_000, groups=group)
    a, t = sympy.symbols("a t")
    assert sympy.nsimplify(model.sympy()) == a * t ** sympy.Rational(3, 2)


def test_a_thousand_groups_get_the_form_that_some_of_them_show():
    X, group, rng = experiments(1000, 6)
    rates = rng.uniform(0.2, 2, 1000)
    y = 3.3 * np.exp(-rates[group] * X.t)
    model = fit(X, y, AMPLE, groups=group)
    assert (model.verdict_, len(model.constants_)) == ("exact", 1001)
    np.testing.assert_allclose(by_group(model, "a").value.abs(), rates)


def test_a_group_of_one_row_leaves_only_its_own_constants_open():
    X, group, _ = experiments(3, 10)
    y = (1 + group) * X.t + 0.01 * noise(30)
    constants = fit(X, y, template="a[group]*t + b[group]", groups=[9, *group[1:]]).constants_
    assert list(constants.index[np.isinf(constants.stderr)]) == ["a[9]", "b[9]"]


def test_a_pattern_within_groups_is_seen():
    X, group, _ = experiments(4, 50)
    y = (group - 1.5) * X.t + 0.05 * noise(200)
    assert fit(X, y, template="a[group] + b*t", groups=group).verdict_ == "approximate"


def test_groups_may_be_a_column_of_dates():
    X, group, _ = experiments(2, 10)
    X["day"] = pd.to_datetime(["2020-01-01", "2020-03-05"])[group]
    model = fit(X, (2 + group) * X.t, template="a[day]*t", groups="day")
    assert model.predict(X[["t"]][:1], groups="2020-03-05") == pytest.approx(3 * X.t[0])
    np.testing.assert_allclose(model.predict(X, groups="day"), (2 + group) * X.t)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1, 2]}, "there are 20 rows"),
        ({"groups": "batch"}, "or a column of X"),
        ({"groups": [None] * 20}, "no label in row 0"),
        ({"groups": [1, 2] * 10, "template": "a*t"}, "which constants"),
        ({"groups": [1, 2] * 10, "template": "a[group]*t + a"}, "with and without"),
    ],
)
def test_bad_groups_are_refused(options, message):
    X = experiments(2, 10)[0]
    with pytest.raises(ValueError, match=message):
        fit(X, X.t, **options)


def test_the_column_of_groups_is_read_again_to_predict_and_score():
    X, group, _ = experiments(3, 20)
    X, y = X.assign(batch=group), (1.3 + group) * X.t
    assert fit(X, y, template="a[group]*t", groups="batch").score(X, y) == pytest.approx(1)
