"""Prior knowledge about a right-hand side."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares, minimize

import balmer
from balmer import SymbolicMap, SymbolicODE

T = np.linspace(0, 30, 120)
SIR = ["-beta*S*I", "beta*S*I - gamma*I"]


def epidemic(beta, gamma, *start):
    def rates(_, x):
        return [-beta * x[0] * x[1], (beta * x[0] - gamma) * x[1]]

    return solve_ivp(rates, T[[0, -1]], start, t_eval=T, rtol=1e-11, atol=1e-13).y.T


def noisy(values, scale, *names):
    noise = np.random.default_rng(0).normal(0, scale, np.shape(values))
    return pd.DataFrame(values + noise, columns=names)


def fit(data, t=T, **options):
    return SymbolicODE(**{"random_state": 0, "n_jobs": 1, "max_evals": 8000} | options).fit(data, t)


OUTBREAK = noisy(epidemic(0.517, 0.137, 0.98, 0.02), 0.005, "S", "I")
DECAY = noisy(5 * np.exp(-0.137 * T), 0.01, "x")


def test_a_name_in_two_templates_is_one_constant_with_the_errors_of_a_joint_fit():
    reference = least_squares(
        lambda p: (epidemic(*p) - OUTBREAK.to_numpy()).ravel(), [0.5, 0.1, 1, 0.02]
    )
    errors = 0.005 * np.sqrt(np.diag(np.linalg.inv(reference.jac.T @ reference.jac)))[:2]
    first, second = fit(OUTBREAK, template=SIR).constants_
    assert first.loc["beta"].tolist() == second.loc["beta"].tolist()
    assert (np.abs(second.value - reference.x[:2]) < 0.5 * errors).all()
    assert second.stderr.tolist() == pytest.approx(errors, rel=0.2)


def test_a_bound_holds_and_the_other_constants_make_up_for_it():
    bounded = fit(DECAY, template="-k*x + b; k <= 0.135").constants_[0].value
    fixed = fit(DECAY, template="-k*x + b; k = 0.135").constants_[0]
    assert bounded["k"] == 0.135
    assert bounded["b"] == pytest.approx(fixed.value["b"], abs=fixed.stderr["b"])


def test_bounds_that_contradict_each_other_are_named():
    with pytest.raises(ValueError, match="give beta bounds"):
        fit(OUTBREAK, template=[f"{SIR[0]}; beta < 0.3", f"{SIR[1]}; beta > 0.4"])


def test_a_constant_that_the_series_cannot_determine_is_flagged():
    model = fit(DECAY, template="-a*b*x")
    assert np.isinf(model.constants_[0].stderr).all()
    assert "do not determine a, b" in str(model)


def test_an_unknown_function_is_found_in_a_second_order_equation():
    def pendulum(_, x):
        return [x[1], -2.3 * np.sin(x[0]) - 0.17 * x[1]]

    x = solve_ivp(pendulum, [0, 30], [2.5, 0], t_eval=T, rtol=1e-11, atol=1e-13).y[0]
    model = fit(noisy(x, 0.002, "x"), order=2, template="f(x) - c*x_t")
    assert model.constants_[0].value["c"] == pytest.approx(0.17, rel=0.01)
    assert model.predict([2.0, 0.0]) == pytest.approx(-2.3 * np.sin(2), rel=0.01)


@pytest.mark.parametrize(
    "known", [{"template": "-k*x + A*cos(w*t)"}, {"guesses": ["-0.5*x + 1.0*cos(2.0*t)"]}]
)
def test_a_template_or_a_guess_brings_in_time(known):
    x = solve_ivp(lambda t, x: 1.5 * np.cos(2.1 * t) - 0.7 * x, [0, 30], [1], t_eval=T, rtol=1e-10)
    model = fit(noisy(x.y[0], 0.002, "x"), max_evals=2000, **known)
    assert model.predict([2.0], t=40) == pytest.approx(1.5 * np.cos(84) - 1.4, rel=0.02)


def test_a_loss_sets_the_constants():
    def pinball(p):
        errors = x.x - p[0] * np.exp(-p[1] * T)
        return np.sum(errors * (0.9 - (errors < 0)))

    x = noisy(5 * np.exp(-0.137 * T), 0.2, "x")
    reference = minimize(pinball, [5, 0.137], method="Nelder-Mead").x[1]
    k = fit(x, template="-k*x", loss="quantile(0.9)").constants_[0].value["k"]
    assert abs(k - reference) < 0.2 * abs(0.137 - reference)


def test_a_custom_operator_is_found_and_saved(tmp_path):
    x = solve_ivp(lambda _, x: np.exp(-(x**2)), [0, 30], [-1.7], t_eval=T, rtol=1e-11, atol=1e-13)
    fit(x.y[0], operators=["+", "*", "gauss(u) = exp(-u**2)"]).save(tmp_path / "model.json")
    assert balmer.load(tmp_path / "model.json").get_best()[0].equation == "gauss(x0)"


def test_constraints_hold_or_the_fit_says_that_they_cannot():
    required = fit(OUTBREAK.assign(x=DECAY.x), constraints={"required": ["S"]}, max_evals=15_000)
    assert all("S" in map(str, each.free_symbols) for each in required.sympy())
    with pytest.raises(ValueError, match="meets the constraints"):
        fit(DECAY, template="-k*x; k > 0.1", constraints={"positive": True})


def test_constants_get_their_units_from_the_headers():
    data = DECAY.rename(columns={"x": "x [mol/l]"}).assign(**{"t [min]": T})
    assert fit(data, "t [min]").constants_[0].unit.tolist() == ["1/min"]


def test_a_warm_start_counts_on_and_keeps_the_law():
    model = fit(OUTBREAK, warm_start=True)
    before, spent = model.predict([0.5, 0.3]), model.n_evals_
    model.set_params(max_evals=50).fit(OUTBREAK, T)
    assert model.predict([0.5, 0.3]) == pytest.approx(before, rel=0.01)
    assert model.n_evals_ == spent + 50


def test_a_map_takes_a_template_and_units():
    x = [0.3]
    for _ in range(20):
        x.append(3.7 * x[-1] * (1 - x[-1] / 1.3))
    model = SymbolicMap(template="r*x*(1 - x/K)").fit(pd.DataFrame({"x [kg]": x}))
    assert model.constants_[0].value.to_dict() == {"r": 3.7, "K": 1.3}
    assert model.constants_[0].unit["K"] == "kg"


@pytest.mark.parametrize("left", ["I_t", "I'", "dI/dt"])
def test_a_left_side_says_which_state_is_meant(left):
    first, second = fit(OUTBREAK, template=[f"{left} = {SIR[1]}", f"S_t = {SIR[0]}"]).constants_
    assert (list(first.index), list(second.index)) == (["beta"], ["beta", "gamma"])


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("R_t = k*I", "left side in template is 'R_t'"),
        (["S_t = k*I", "S' = k*S"], "two formulas for 'S_t'"),
        ({"S": "I_t = k*I"}, "gives 'S_t' a formula for 'I_t'"),
        ([f"{SIR[0]}; beta = 0.4", f"{SIR[1]}; beta = 0.6"], "say of beta"),
        ("S = exp(-k*t)", "write S_t on the left"),
        (" = k*S", "left side in template is ''"),
        ("k*S_t", "with order=2"),
    ],
)
def test_templates_that_cannot_be_meant_are_refused(template, message):
    with pytest.raises(ValueError, match=message):
        fit(OUTBREAK, template=template)


def test_a_value_that_one_template_gives_holds_in_all():
    model = fit(OUTBREAK, template=[f"{SIR[0]}; beta = 0.45", SIR[1]])
    assert model.get_best()[1].equation.startswith("0.45*S*I")


def test_a_rate_may_be_constant_and_time_answers_to_t():
    data = noisy(np.column_stack([3 - 0.37 * T, 0 * T + 2, 0.13 * T**2]), 0.01, "v", "m", "z")
    model = fit(data.assign(hour=T), "hour", template=["-g", "0", "a*t"])
    assert model.predict([1, 1, 1], t=10) == pytest.approx([-0.37, 0, 2.6], rel=0.01)


def test_the_squared_loss_is_that_of_one_whole_simulation():
    def gompertz(p):
        return p[1] * np.exp(p[2] * np.exp(-p[0] * T)) - counts.N

    counts = noisy(1000 / (1 + 49 * np.exp(-0.4 * T)), 3, "N")
    model = fit(counts, template="r*N*log(K/N)", loss="squared")
    reference = least_squares(gompertz, [0.3, 1000, -4]).x[:2]
    assert model.constants_[0].value.tolist() == pytest.approx(reference, rel=0.005)
    assert "drifts from the data" in str(model)


def test_a_rate_is_not_called_exactly_one_on_loose_evidence():
    model = fit(noisy(5 * np.exp(-1.02 * T / 6), 0.3, "x"), T / 6)
    (value, error), *others = model.constants_[0].to_numpy()
    assert not others and abs(value + 1.02) < 3 * error


def test_a_switched_input_is_held_in_the_fit_and_in_the_simulation():
    t = np.arange(100.0)
    V, y = 5.0 * (t // 20 % 2), [0.0]
    for held in V[:-1]:
        y.append(2 * held + (y[-1] - 2 * held) * np.exp(-1 / 4))
    model = SymbolicODE(template="(G*u0 - y)/tau").fit(noisy(y, 0.01, "y"), t, V)
    assert model.simulate([0], t, V)[:, 0] == pytest.approx(y, abs=0.03)
    step = model.simulate([0], t, lambda t: 5.0 * (t >= 20))
    assert step[:41, 0] == pytest.approx(y[:41], abs=0.03)
