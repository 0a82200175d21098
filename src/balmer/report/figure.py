"""A result as a Matplotlib figure."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from balmer.finish.result import Result
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import columns, size
from balmer.report.evidence import sample

_MOST_POINTS = 5000


def draw(result: Result, index: int | None, data: tuple[Floats, Floats] | None) -> Figure:
    formula, panels = result.formula(index), 1 if data is None else 3
    # Names are text, even those with dollar signs.
    target = result.target.replace("$", r"\$")
    figure, [[front, *others]] = plt.subplots(
        1, panels, figsize=(1 + 3.6 * panels, 3.6), layout="constrained", squeeze=False
    )
    _draw_front(front, result, result.chosen if index is None else index)
    title = f"{result.target} = {result.text(index)}".replace("$", r"\$")
    figure.suptitle(title, fontsize="medium", wrap=True)
    if data is None:
        return figure

    rows = sample(len(data[1]), _MOST_POINTS)
    X, y, (fit, residuals) = data[0][rows], data[1][rows], others
    across = predicted = evaluate(formula, X)
    label = f"predicted {target}"
    if len(used := columns(formula)) == 1:
        across, label = X[:, used[0]], result.names[used[0]].replace("$", r"\$")
        steps = np.linspace(X.min(axis=0), X.max(axis=0), 400)
        fit.plot(steps[:, used[0]], evaluate(formula, steps), color="C1")
    else:
        fit.plot([y.min(), y.max()], [y.min(), y.max()], color="C1")
    fit.plot(across, y, ".", alpha=0.6)
    fit.set(xlabel=label, ylabel=target)
    residuals.axhline(0, color="C1")
    residuals.plot(across, y - predicted, ".", alpha=0.6)
    residuals.set(xlabel=label, ylabel="measured − predicted")
    return figure


def _draw_front(axes: Axes, result: Result, marked: int) -> None:
    sizes = [size(equation.formula) for equation in result.equations]
    errors = np.sqrt([equation.loss for equation in result.equations])
    if errors.any():
        axes.set_yscale("log")
        # An error of exactly 0 is drawn at the precision of a float.
        errors = np.where(errors > 0, errors, errors.max() * np.finfo(float).eps)
    axes.plot(sizes, errors, "o-", drawstyle="steps-post", markersize=4)
    axes.plot(sizes[marked], errors[marked], "o", markersize=9, color="C1")
    axes.set(xlabel="size", ylabel="RMS error")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
