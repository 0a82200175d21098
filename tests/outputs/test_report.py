import html
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import balmer
from balmer.discovery import Table
from balmer.dynamics.series import Series, Trajectory
from balmer.formula.arrays import evaluate
from balmer.io.models import Model, write_model
from balmer.report.courses import courses
from balmer.report.evidence import FOLDS, held_out, sample
from balmer.report.page import report_page, system_page
from tests.outputs.samples import (
    AWKWARD,
    LABELS,
    awkward_result,
    grouped_result,
    result_of,
    system_of,
)


def rows_for(result, count):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (count, len(result.names)))
    return X, evaluate(result.formula(), X) + rng.normal(0, 0.1, count)


@pytest.mark.parametrize("weighted", [False, True])
def test_held_out_rows_play_no_part_in_the_constants_that_predict_them(weighted):
    result = result_of("2.0*a + 1.0")
    X, y = rows_for(result, 20)
    sigma, order, errors = X[:, 1] ** weighted, sample(20, 20), []
    for fold in range(FOLDS):
        out = order[fold::FOLDS]
        rest = np.setdiff1d(order, out)
        line = np.polyfit(X[rest, 0], y[rest], 1, w=1 / sigma[rest])
        errors += list(y[out] - np.polyval(line, X[out, 0]))
    score = held_out(result, X, y, sigma if weighted else None)
    assert score.error == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert held_out(result, X[:10], y[:10], None) is None


def test_the_page_stays_small_but_its_ranges_cover_all_rows():
    result = result_of(*(" + ".join(["1.5*sin(a*b)"] * count) for count in range(1, 11)))
    X, y = rows_for(result, 200_000)
    X[123, 0] = 77.25
    page = report_page([result], Table(X, {"y": y}, result.names), [], "")
    assert len(page.encode()) < 500_000
    assert ">77.25<" in page
    assert "1,000 rows drawn at random from 200,000" in page


PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const press = (text) => all("button").find((button) => button.textContent === text).click();
const axes = (id) => all(`#${id} svg`).map((svg) => [...svg.querySelectorAll("text")].at(-2));
const look = () => ({
  formula: byId("formula").textContent, code: byId("code").textContent,
  verdict: byId("about-chosen").checkVisibility() && byId("about-chosen").innerText,
  points: all("#fit circle").length, curves: all("#fit path").length,
  legend: byId("legend").textContent, simulated: all("#in-time path").length,
  effects: axes("effects").map((label) => label.textContent),
  phase: axes("in-phase").map((label) => label.textContent),
});
const seen = [look()];
%s;
seen.push(look(), document.title, performance.getEntriesByType("resource").length);
document.body.textContent = JSON.stringify(seen);
</script></body>"""


def browse(page, clicks, folder):
    """What the page shows before and after the clicks, its title, and how much it fetched."""
    browser, path = shutil.which("chromium") or pytest.skip("needs chromium"), folder / "page.html"
    path.write_text(page.replace("</body>", PROBE % clicks), encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = [browser, *flags, f"--user-data-dir={folder / 'profile'}", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))


def test_the_page_works_in_a_browser_and_names_stay_text(tmp_path):
    result = awkward_result()
    X, y = rows_for(result, 40)
    page = report_page([result], Table(X, {result.target: y}, AWKWARD), AWKWARD, AWKWARD[0])
    clicks = 'all("#front circle")[0].dispatchEvent(new Event("click")); press("C")'
    chosen, clicked, title, fetched = browse(page, clicks, tmp_path)
    assert (title, fetched) == (f"A formula for {result.target}", 0)
    assert (chosen["points"], chosen["effects"]) == (40, list(AWKWARD))
    assert AWKWARD[0] in chosen["formula"]
    assert "within noise" in chosen["verdict"]
    assert (clicked["verdict"], clicked["formula"]) == (False, f"{result.target}=2")
    assert "return 2.0;" in clicked["code"]


def grouped_rows(count):
    X, _ = rows_for(result_of("a"), count)
    X[:, 1] = np.arange(count) % len(LABELS)
    noise = np.random.default_rng(1).normal(0, 0.1, count)
    return X, evaluate(grouped_result().formula(), X) + noise


def test_held_out_rows_play_no_part_in_their_own_groups_constants():
    X, y = grouped_rows(60)
    score = held_out(grouped_result(), X, y, None)
    assert 0.07 < score.error < 0.13
    wrong = held_out(grouped_result(slopes=(9.0, 9.0, 9.0)), X, y, None)
    assert wrong.error == pytest.approx(score.error)
    assert held_out(grouped_result(), X[:12], y[:12], None) is None


def test_one_page_shows_several_targets_with_groups_units_and_losses(tmp_path):
    first = replace(grouped_result(), units=("meter", "meter / second"))
    second = replace(grouped_result(), target="z", loss="absolute")
    X, y = grouped_rows(60)
    labels = np.take(LABELS, X[:, 1].astype(int))
    page = report_page(
        [first, second], Table(X[:, :1], {"y": y, "z": y}, ("t",), groups=labels), [], ""
    )
    before, after, title, _ = browse(page, 'press("z"); press("C")', tmp_path)
    assert (title, before["formula"]) == ("Formulas for y, z", "y=k[batch]t+0.5")
    assert (before["curves"], before["legend"].split()[1::2]) == (3, list(LABELS))
    assert "meter / second" in before["verdict"]
    assert "R²" in before["verdict"]
    assert "cannot refit constants under the absolute loss" in after["verdict"]
    assert "double formula_z(double t, double k)" in after["code"]


def test_a_system_is_simulated_from_the_start_that_fits_its_noisy_samples(tmp_path):
    system, t = system_of("ode", ("x", "x_t", "t"), "-4.0*x", order=2), np.linspace(0, 10, 200)
    x = np.sin(2 * t + 1) + np.random.default_rng(0).normal(0, 0.05, len(t))
    x[0] = np.nan
    runs = tuple(Trajectory(t, size * x[:, None], np.zeros((len(t), 0))) for size in (1, 2))
    times, values = courses(system, runs).in_time[0].simulated[1]
    assert (times[-1], values) == (10, pytest.approx(2 * np.sin(2 * times + 1), abs=0.06))
    page = system_page(system, Series(runs, ("x",)), [], "")
    seen, clicked, *_ = browse(page, 'press("R")', tmp_path)
    assert (seen["formula"][:4], seen["simulated"], seen["phase"]) == ("x′′=", 2, ["x"])
    assert "deSolve" in clicked["code"]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_model_shows_itself_in_a_notebook(tmp_path):
    result = awkward_result()
    write_model(tmp_path / "m", Model((result,), "SymbolicRegressor", {}))
    model, (X, y) = balmer.load(tmp_path / "m"), rows_for(result, 30)
    shown = model._repr_mimebundle_()["text/html"]
    assert "<math" in shown
    assert "script>" not in shown
    assert "text/html" in balmer.SymbolicRegressor()._repr_mimebundle_()

    plt.switch_backend("agg")
    figure = model.plot(pd.DataFrame(X, columns=AWKWARD), y)
    figure.savefig(io.BytesIO())
    residuals = figure.axes[2].lines[-1].get_ydata()
    assert sorted(residuals) == pytest.approx(sorted(y - evaluate(result.formula(), X)))
    assert len(model.plot().axes) == 1
    plt.close("all")


def test_a_figure_has_a_curve_for_each_group(tmp_path):
    write_model(tmp_path / "m", Model((grouped_result(),), "SymbolicRegressor", {}, named=False))
    model, (X, y) = balmer.load(tmp_path / "m"), grouped_rows(30)
    plt.switch_backend("agg")
    figure = model.plot(X[:, :1], y, groups=np.take(LABELS, X[:, 1].astype(int)))
    figure.savefig(io.BytesIO())
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in figure.axes[1].lines[:3]]
    assert slopes == pytest.approx([1, 2, 4])
    assert "[batch]" in model._repr_mimebundle_()["text/html"]
    plt.close("all")
