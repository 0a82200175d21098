"""The best fit of each size, and the noise model or loss by which they are compared."""

import math
from dataclasses import replace

import numpy as np

from balmer.finish.losses import Loss
from balmer.finish.refinement import misfit_of
from balmer.formula.tree import size
from balmer.knowledge.rounds.fits import Fit, Objective
from balmer.knowledge.units import Units
from balmer.problem.constraints import FORBIDDEN
from balmer.problem.noise import MIXED, NoiseModel, likeliest, rms
from balmer.problem.rows import Rows
from balmer.problem.statement import Problem

# Under this relative error all losses agree, and least squares is the quickest to finish.
_PRECISE = 1e-6
_PLAIN, _ROBUST = NoiseModel("additive"), NoiseModel("additive", heavy=True)
_SHRINKAGES = (0.9, 0.6, 0.2)


class Standings:
    def __init__(self, problem: Problem, rows: Rows, units: Units | None) -> None:
        self._models, first = problem.noise_models, problem.noise_models[0]
        self._allows = problem.constraints.on_range(problem.rows.X)
        self._by_size: dict[int, Fit] = {}
        # A start must be defined before a loss can judge it, and Huber's needs residuals.
        # A robust fit to coin tosses would be a step.
        opening = _PLAIN if first.kind == "logistic" else _ROBUST
        self.objective = Objective(rows, opening if isinstance(first, Loss) else first, units)

    @property
    def ranked(self) -> list[Fit]:
        return sorted(self._by_size.values(), key=lambda fit: fit.length)

    @property
    def champion(self) -> Fit:
        return self.ranked[0]

    def enter(self, fit: Fit) -> None:
        if not self._allows(fit.formula):
            fit = replace(fit, length=fit.length + FORBIDDEN)
        rival = self._by_size.setdefault(size(fit.formula), fit)
        if fit.length < rival.length:
            self._by_size[size(fit.formula)] = fit

    def adapt(self, rows: Rows) -> None:
        """Judge on these rows, by what the champion's residuals show, and score all fits again."""
        self._enter_domain(rows)
        noise = self._noise(rows)
        if noise != self.objective.noise or rows is not self.objective.rows:
            fits, self._by_size = self.ranked, {}
            self.objective = replace(self.objective, rows=rows, noise=noise)
            for rank, fit in enumerate(fits):
                self.enter(
                    self.objective.refit(
                        fit, steps=6 if rank < 4 or rows.windows is not None else 0
                    )
                )

    def _enter_domain(self, rows: Rows) -> None:
        """A fit to counts may dip below zero. One to flattened counts gives the loss a start."""
        loss = self._models[0]
        if not isinstance(loss, Loss) or isinstance(self.objective.noise, Loss):
            return
        fit, mean = self.champion, rows.y.mean()
        for share in _SHRINKAGES:
            if np.isfinite(loss.values(rows.y, rows.predict(fit.formula))).all():
                break
            flatter = rows._replace(y=mean + share * (rows.y - mean))
            fit = replace(self.objective, rows=flatter, noise=_PLAIN).refit(fit, steps=30)
        if fit is not self.champion:
            self._by_size = {size(fit.formula): fit}

    def _noise(self, rows: Rows) -> NoiseModel:
        formula, first = self.champion.formula, self._models[0]
        predicted, weights = rows.predict(formula), MIXED.inverse_scales(rows.y)
        if not np.isfinite(predicted).all():
            return self.objective.noise
        if rms(weights * (rows.y - predicted)) < _PRECISE * rms(weights * rows.y):
            return MIXED if isinstance(first, Loss) else first
        if not isinstance(first, Loss):
            return likeliest(self._models, rows, predicted)
        loss = first.adapted(rows, predicted)
        return loss if misfit_of(formula, rows, loss)[0] < math.inf else _ROBUST
