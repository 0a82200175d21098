import numpy as np
import pint
import pytest
import sympy

import balmer
from tests.fits import AMPLE, assert_law, fit, noise, uniform, values

REGISTRY = pint.UnitRegistry()


def units_of(model):
    return [REGISTRY.parse_units(unit) for unit in model.constants_.unit]


def test_one_dimensionless_constant_is_all_that_is_left_of_a_pendulum():
    X = uniform("l g m", rows=12)
    y = 2 * np.pi * np.sqrt(X.l / X.g) * (1 + 0.2 * noise(12))
    model = fit(X, y, 4000, X_units=["m", "m/s**2", "kg"], y_units="s")
    assert_law(model, "2*pi*sqrt(l/g)", X, rtol=0.15)
    assert not any(model.constants_.unit)


def test_groups_multiply_out_to_the_short_law():
    X, law = uniform("m v c", 1, 2).assign(c=lambda X: 3 * X.c), "m*v/sqrt(1 - v**2/c**2)"
    model = fit(
        X, values(law, X), AMPLE, X_units={"m": "kg", "v": "m/s", "c": "m/s"}, y_units="N*s"
    )
    assert_law(model, law, X)


def test_a_constant_carries_the_unit_that_is_missing(tmp_path):
    X = uniform(["a [kg]", "b [kg]", "r [m]"])
    y = (6.674e-11 * X.iloc[:, 0] * X.iloc[:, 1] / X.iloc[:, 2] ** 2).rename("F [N]")
    model = fit(X, y, AMPLE)
    assert model.constants_.value.tolist() == [6.674e-11]
    assert units_of(model) == [REGISTRY.parse_units("N*m**2/kg**2")]
    model.save(tmp_path / "m.json")
    assert str(balmer.load(tmp_path / "m.json")) == str(model)


def test_mixed_units_come_out_right():
    X = uniform("d v t")
    y = 1000 * X.d + 60 * X.v * X.t
    model = fit(X, y, AMPLE, X_units=["km", "m/s", "min"], y_units="m")
    assert_law(model, "1000*d + 60*v*t", X)


def test_degrees_celsius_are_counted_from_absolute_zero():
    X = uniform("E k T").assign(T=lambda X: 20 * X["T"], E=lambda X: 200 * X.E)
    law = "exp(-E/(k*(T + 273.15)))"
    model = fit(X, values(law, X), AMPLE, X_units=["J", "J/K", "degC"], y_units="")
    assert_law(model, law, X)


def test_a_coefficient_of_one_is_written_where_it_has_a_unit():
    X = uniform("x t")
    model = fit(X, X.x + X.t, AMPLE, X_units=["m", "s"], y_units="m")
    assert model.sympy() == sympy.Symbol("x") + 1.0 * sympy.Symbol("t")
    assert units_of(model) == [REGISTRY.parse_units("m/s")]


def test_a_templates_constants_get_their_units():
    X = uniform(["x [mm]"], -3, 9)
    y = (2 / 1.5 * np.exp(-(((X.iloc[:, 0] - 4) / 1.5) ** 2))).rename("y [V]")
    model = fit(X, y, template="area/w*exp(-((x - centre)/w)**2)")
    assert units_of(model) == list(map(REGISTRY.parse_units, ["V*mm", "mm", "mm"]))


def test_each_term_of_a_sum_gets_its_own_unit():
    X = uniform("t")
    model = fit(X, 4.9 * X.t**2 + 3 * X.t, AMPLE, X_units=["s"], y_units="m")
    assert dict(zip(model.constants_.value, units_of(model), strict=True)) == {
        4.9: REGISTRY.parse_units("m/s**2"),
        3: REGISTRY.parse_units("m/s"),
    }


def test_temperatures_keep_their_short_laws():
    X = uniform(["h [W/m2/K]", "a [°C]", "b [deg C]"], 5, 60)
    h, a, b = X.to_numpy().T
    assert fit(X, h * (a - b), AMPLE, y_units="W/m²").get_best().complexity == 5
    assert fit(X, 1.8 * a + 32, AMPLE, y_units="degF").get_best().complexity <= 7


def test_a_fixed_value_leaves_a_unit_open():
    X = uniform(["T [K]"], 300, 500)
    y = 4e3 * np.exp(-3e4 / (8.314 * X.iloc[:, 0]))
    model = fit(X, y, template="A*exp(-E/(R*T)); R = 8.314", y_units="1/s")
    assert model.constants_.unit.to_dict() == {"A": "1/s", "E": "?"}


def test_units_do_not_overrule_constraints():
    X, whole = uniform("area"), {"integer_exponents": True}
    model = fit(X, np.sqrt(X.area), 2000, X_units=["m**2"], y_units="m", constraints=whole)
    assert all(power.exp.is_Integer for power in model.sympy().atoms(sympy.Pow))


def test_a_header_that_is_no_unit_is_noted():
    X = uniform(["a [raw counts]"])
    with pytest.warns(UserWarning, match="'raw counts'"):
        assert fit(X, 2 * X.iloc[:, 0], AMPLE).verdict_ == "exact"


@pytest.mark.parametrize(
    ("units", "message"),
    [
        (["m", "metrs"], "'metrs' of 't'"),
        (["m", "m/"], "'m/' of 't'"),
        (["m", "m**9**9**9"], "of 't'"),
        (["m"], "1 units, for 2 columns"),
        ({"z": "m"}, "names 'z'"),
    ],
)
def test_a_bad_unit_is_refused(units, message):
    X = uniform("x t", rows=10)
    with pytest.raises(ValueError, match=message):
        fit(X, X.x, X_units=units, y_units="m")


@pytest.mark.parametrize("template", ["v*t*cos(angle)", "36*v*t*cos(pi*angle/180)/10"])
def test_a_curve_converts_units_unless_it_does_so_itself(template):
    X = uniform(["v [m/s]", "t [h]", "angle [deg]"], high=60)
    v, t, angle = X.to_numpy().T
    y = 3.6 * v * t * np.cos(np.radians(angle))
    assert fit(X, y, template=template, y_units="km").verdict_ == "exact"


def test_a_curve_that_adds_a_length_to_a_time_is_refused():
    X = uniform(["d [km]", "t [min]"])
    with pytest.raises(ValueError, match="do not balance"):
        fit(X, X.sum(axis=1), template="d + t", y_units="km")
