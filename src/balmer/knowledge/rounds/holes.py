"""The table that one hole of a template must fit, while the rest of the formula is held."""

import numpy as np

from balmer.finish.losses import working
from balmer.formula.arrays import evaluate, input_slopes
from balmer.formula.operators import Operator
from balmer.formula.tree import Call, Formula, Variable, call, rewrite, substitute
from balmer.knowledge.curves.restarts import pooled
from balmer.knowledge.rounds.fits import Fit, Objective
from balmer.knowledge.template import fill
from balmer.problem.noise import NoiseModel
from balmer.problem.rows import Rows

# A row says nothing of a hole whose value has under this share of its largest effect there.
_FAINT = 1e-9


@np.errstate(all="ignore")
def hole_rows(fit: Fit, hole: Operator, objective: Objective, group: int | None = None) -> Rows:
    """By a Gauss-Newton step: the hole's values, plus the residuals over the formula's slope.

    Where the hole's own constants differ between groups, rows are carried over to a typical group,
    unless only those of one `group` are wanted.
    """
    rows, body = objective.rows, pooled(fit.bodies[hole], group)
    noise = NoiseModel(objective.noise.kind) if objective.noise.heavy else objective.noise
    if group is not None:
        rows = rows.take(rows.X[:, -1] == group)
    residuals, weights = working(noise, rows, rows.predict(fit.formula))
    width, calls = rows.X.shape[1], []

    def nudged(node: Formula) -> Formula:
        """Add a column of zeros to each call, whose slope is then the call's."""
        if not (isinstance(node, Call) and node.operator is hole):
            return node
        calls.append([fill(operand, fit.bodies) for operand in node.operands])
        return call(
            "add", substitute(fit.bodies[hole], node.operands), Variable(width + len(calls) - 1)
        )

    formula = fill(rewrite(fit.skeleton, nudged), fit.bodies)
    X = np.pad(rows.X, ((0, 0), (0, len(calls))))
    slopes = np.nan_to_num(input_slopes(formula, X)[:, width:], posinf=0, neginf=0)
    operands = np.array([[evaluate(operand, X) for operand in each] for each in calls])
    points = operands.transpose(2, 0, 1).reshape(-1, hole.arity)
    values = evaluate(body, points)
    if len(calls) == 1 and rows.windows is None:
        effects = np.abs(weights * slopes[:, 0])
        if not effects.any():
            slopes, effects = slopes + 1, weights
        table = Rows(points, values + residuals / slopes[:, 0], effects / effects.max())
        return table.take(table.prior > _FAINT)
    from scipy import sparse

    places = np.arange(slopes.size)
    windows = rows.observe(sparse.csr_array((slopes.ravel(), (places // len(calls), places))))
    return Rows(
        points, windows @ values + residuals, weights / weights.max(), sparse.csr_array(windows)
    )
