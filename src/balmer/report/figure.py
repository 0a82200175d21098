"""A result as a Matplotlib figure."""

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from balmer.dynamics.series import Trajectory
from balmer.dynamics.system import System
from balmer.finish.result import Result
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import size
from balmer.report.courses import courses
from balmer.report.evidence import effect, plain_columns, sample, typical_rows

_MOST_POINTS = 5000


class CellFigure(Figure):
    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """As a cell's value it is being shown, and a notebook would show an open figure again."""
        if plt.get_backend().endswith("inline"):
            plt.close(self)
        return {}


def draw(result: Result, index: int | None, data: tuple[Floats, Floats] | None) -> Figure:
    formula, target = result.formula(index), _text(result.target)
    figure, [front, *others] = _panels(1 if data is None else 3)
    _draw_front(front, result, result.chosen if index is None else index)
    figure.suptitle(_title(result, index), fontsize="medium", wrap=True)
    if data is None:
        return figure

    rows = sample(len(data[1]), _MOST_POINTS)
    X, y, (fit, residuals) = data[0][rows], data[1][rows], others
    across = predicted = evaluate(formula, X)
    label, typical = f"predicted {target}", typical_rows(result, index, X)
    labels = result.groups.labels if result.groups and len(typical) > 1 else ()
    members = [X[:, -1] == row[-1] for row in typical] if labels else [np.full(len(y), True)]
    if len(used := plain_columns(result, index)) == 1:
        across, label = X[:, used[0]], _text(result.names[used[0]])
        for k, (row, member) in enumerate(zip(typical, members, strict=True)):
            steps = np.linspace(across[member].min(), across[member].max(), 400)
            fit.plot(steps, effect(formula, row, used[0], steps), color=f"C{k if labels else 1}")
    else:
        fit.plot([y.min(), y.max()], [y.min(), y.max()], color="gray" if labels else "C1")
    residuals.axhline(0, color="gray" if labels else "C1")
    rest = ~np.any(members, axis=0)
    for axes, up in (fit, y), (residuals, y - predicted):
        axes.plot(across[rest], up[rest], ".", alpha=0.4, color="lightgray")
        dots = [
            axes.plot(across[member], up[member], ".", alpha=0.6, color=f"C{k}")[0]
            for k, member in enumerate(members)
        ]
    if labels:
        names = [_text(labels[int(row[-1])]) for row in typical]
        figure.legend(dots, names, title=_text(result.names[-1]), loc="outside right center")
    fit.set(xlabel=label, ylabel=target)
    residuals.set(xlabel=label, ylabel="measured − predicted")
    return figure


def draw_fronts(results: Sequence[Result]) -> Figure:
    figure, panels = _panels(len(results))
    for axes, result in zip(panels, results, strict=True):
        _draw_front(axes, result, result.chosen)
        axes.set_title(_text(result.target))
    figure.suptitle("\n".join(map(_title, results)), fontsize="medium", wrap=True)
    return figure


def draw_dynamics(system: System, trajectories: Sequence[Trajectory]) -> Figure:
    """Dots are measured, and lines or crosses are simulated."""
    in_time, in_phase, remarks = courses(system, trajectories)
    figure, panels = _panels(len(in_time) + len(in_phase))
    for axes, panel in zip(panels, in_time + in_phase, strict=True):
        for k, (measured, simulated) in enumerate(
            zip(panel.measured, panel.simulated, strict=True)
        ):
            axes.plot(*measured, ".", alpha=0.6, color=f"C{k}", label="measured")
            color = f"C{k if panel.measured[1:] else 1}"
            axes.plot(*simulated, "-" if panel.joined else "x", color=color, label="simulated")
        axes.set(xlabel=_text(panel.across), ylabel=_text(panel.up))
    panels[0].legend(handles=panels[0].lines[:2], fontsize="small")
    figure.suptitle("\n".join(map(_title, system.results)), fontsize="medium", wrap=True)
    figure.supxlabel(_text(" ".join(remarks)), fontsize="small", wrap=True)
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    across = min(count, 3) if count != 4 else 2
    down = math.ceil(count / across)
    figure = plt.figure(
        figsize=(1 + 3.6 * across, 0.6 + 3 * down), layout="constrained", FigureClass=CellFigure
    )
    panels = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    return figure, panels


def _text(name: str) -> str:
    """Names are text, even those with dollar signs."""
    return name.replace("$", r"\$")


def _title(result: Result, index: int | None = None) -> str:
    return _text(f"{result.target} = {result.text(index)}")


def _draw_front(axes: Axes, result: Result, marked: int) -> None:
    sizes = [size(equation.formula) for equation in result.equations]
    errors = np.array([result.error(index) for index in range(len(sizes))])
    if errors.any() and errors.min() >= 0:
        axes.set_yscale("log")
        # An error of exactly 0 is drawn at the precision of a float.
        errors = np.where(errors > 0, errors, errors.max() * np.finfo(float).eps)
    axes.plot(sizes, errors, "o-", drawstyle="steps-post", markersize=4)
    axes.plot(sizes[marked], errors[marked], "o", markersize=9, color="C1")
    axes.set(xlabel="size", ylabel=_text(result.measure))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
