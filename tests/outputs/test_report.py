import html
import io
import json
import re
import shutil
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import balmer
from balmer.formula.arrays import evaluate
from balmer.io.models import Model, write_model
from balmer.report.evidence import FOLDS, held_out, sample
from balmer.report.page import report_page
from tests.outputs.samples import AWKWARD, awkward_result, result_of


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
    page = report_page(result, X, y, None, [], "")
    assert len(page.encode()) < 500_000
    assert ">77.25<" in page
    assert "1,000 rows drawn at random from 200,000" in page


PROBE = """<script>
const look = () => ({
  formula: byId("formula").textContent, code: byId("code").textContent,
  verdict: !byId("about-chosen").hidden, points: document.querySelectorAll("#fit circle").length,
  effects: [...byId("effects").children]
    .map((svg) => [...svg.querySelectorAll("text")].at(-2).textContent),
});
const seen = [look()];
document.querySelector("#front circle").dispatchEvent(new Event("click"));
[...byId("languages").children].find((button) => button.textContent === "C").click();
seen.push(look(), document.title, performance.getEntriesByType("resource").length);
document.body.textContent = JSON.stringify(seen);
</script></body>"""


def test_the_page_works_in_a_browser_and_names_stay_text(tmp_path):
    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    result, path = awkward_result(), tmp_path / "report.html"
    page = report_page(result, *rows_for(result, 40), None, AWKWARD, AWKWARD[0])
    path.write_text(page.replace("</body>", PROBE), encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    body = html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1])
    chosen, clicked, title, fetched = json.loads(body)
    assert (title, fetched) == (f"A formula for {result.target}", 0)
    assert (chosen["verdict"], chosen["points"], chosen["effects"]) == (True, 40, list(AWKWARD))
    assert AWKWARD[0] in chosen["formula"]
    assert (clicked["verdict"], clicked["formula"]) == (False, f"{result.target}=2")
    assert "return 2.0;" in clicked["code"]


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
