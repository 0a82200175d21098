"""Given one form for all groups, decide which of its constants differ between them."""

import math

import numpy as np

from balmer.finish.refinement import errors_of
from balmer.formula.operators import Operator
from balmer.formula.tree import (
    Constant,
    Formula,
    PerGroup,
    fitted,
    per_group,
    rewrite,
)
from balmer.knowledge.curves.restarts import fit_each_group
from balmer.knowledge.rounds.fits import Fit, Objective

_MOST_CONSTANTS = 8
_CERTAIN = 30.0  # a chi-square per group above which a constant surely differs
_SPARE_ROWS = 2  # a group needs this many beyond its own constants


class Sharing:
    def __init__(
        self, objective: Objective, hole: Operator, groups: int, rng: np.random.Generator
    ) -> None:
        self.objective, self.hole, self.groups, self.rng = objective, hole, groups, rng
        self.column = objective.rows.X.shape[1] - 1

    def differing(self, fit: Fit) -> Fit:
        """Start with all of the form's constants differing, if the rows allow that."""
        body, price = fit.bodies[self.hole], fit.prices[self.hole]
        names = [leaf.name for leaf in fitted(body)]
        roomy = len(self.objective.rows.y) >= self.groups * (len(names) + _SPARE_ROWS)
        for name in names if roomy and len(names) <= _MOST_CONSTANTS else ():
            body = self._toggled(body, name)
        return self.improved(self._settled(fit.with_body(self.hole, body, price)))

    def improved(self, fit: Fit) -> Fit:
        """Let each constant in turn be shared or differ, the likeliest to be shared first."""
        body = fit.bodies[self.hole]
        untried = [leaf.name for leaf in fitted(body)] + [leaf.name for leaf in per_group(body)]
        if fit.length == math.inf or len(untried) > _MOST_CONSTANTS:
            return fit
        evidence = self._evidence(fit)
        while untried:
            name = min(untried, key=lambda name: evidence.get(name, _CERTAIN))
            if evidence.get(name, 0.0) > _CERTAIN:
                break
            untried.remove(name)
            body = self._toggled(fit.bodies[self.hole], name)
            trial = self._settled(fit.with_body(self.hole, body, fit.prices[self.hole]))
            if trial.length < fit.length:
                fit, evidence = trial, self._evidence(trial)
        return self.objective.prune(fit)

    def _toggled(self, body: Formula, name: str) -> Formula:
        def change(node: Formula) -> Formula:
            if isinstance(node, PerGroup) and node.name == name:
                return Constant(float(np.median(node.values)), True, name)
            if isinstance(node, Constant) and node.name == name:
                return PerGroup(self.column, name, (node.value,) * self.groups)
            return node

        return rewrite(body, change)

    def _settled(self, fit: Fit) -> Fit:
        if any(len(set(leaf.values)) == 1 for leaf in per_group(fit.formula)):
            fit = fit.bound_to(fit_each_group(fit.formula, self.objective.rows, self.rng))
        return self.objective.refit(fit, steps=10)

    @np.errstate(all="ignore")
    def _evidence(self, fit: Fit) -> dict[str, float]:
        """For each constant that differs, the mean chi-square of its differences."""
        errors = errors_of(fit.formula, self.objective.rows, self.objective.noise)
        variances = np.sum(errors.within**2, axis=2).T + 1e-300
        return {
            leaf.name: float(
                np.mean(np.subtract(leaf.values, np.median(leaf.values)) ** 2 / variance)
            )
            for leaf, variance in zip(per_group(fit.formula), variances, strict=True)
        }
