"""Score the front on the target itself, choose from it, and finish the chosen formula."""

import math
from dataclasses import replace

import numpy as np

from balmer.finish.coefficients import with_vague_freed
from balmer.finish.constants import Rounder
from balmer.finish.finalists import Finalist, Shortlist, obeys
from balmer.finish.front import SELECTIONS, Scored, equations, pareto
from balmer.finish.losses import Loss
from balmer.finish.probes import (
    between_rows,
    beyond_rows,
    explodes,
    on_columns,
    runs_wild,
)
from balmer.finish.refinement import (
    Covariances,
    count_constants,
    errors_of,
    extend_fit,
    misfit_of,
    refine,
)
from balmer.finish.result import Groups, Noise, Result
from balmer.finish.rivals import TIE, name_rival
from balmer.finish.sampling import CHECKED_ROWS, finishing_rows, streaming_seconds
from balmer.finish.verdict import judge
from balmer.formula.arrays import Floats
from balmer.formula.polynomials import is_plane
from balmer.formula.tree import Formula, columns
from balmer.problem.noise import ROUNDING, NoiseModel, likeliest, rms
from balmer.problem.rounding import rounding_errors
from balmer.problem.rows import Rows
from balmer.search.candidates.prices import pole_price

# Enough to outweigh what a spike gains by passing through an outlier at the edge of the data.
EXPLOSION = 30.0
# A plain curve fit keeps the digits that other programs would print.
_CURVE_CARE = 1e-4


class _Scorer:
    """Scores formulas on the rows that finishing has time for."""

    def __init__(self, shortlist: Shortlist) -> None:
        self.shortlist, self.table = shortlist, shortlist.problem.rows
        needed = streaming_seconds(self.table, shortlist.champion, shortlist.is_exact)
        self.streams = needed <= 2 * max(shortlist.spare_seconds, 0)
        self.places = finishing_rows(shortlist, self.streams)
        self.plain = plain = self.table.take(self.places)
        if len(shortlist.places) < len(self.table.y):
            defined = [
                c for c in shortlist.contenders if np.isfinite(plain.predict(c.formula)).all()
            ]
            self.shortlist = shortlist = replace(
                shortlist, contenders=defined or shortlist.contenders
            )
        self.rows, self.noise = _noise_of(shortlist, plain)
        self.order = np.random.default_rng(0).permutation(len(plain.y))[:CHECKED_ROWS]
        self.checked = checked = self.rows.take(self.order)
        formulas = [each.formula for each in (*shortlist.contenders, *shortlist.pinned)]
        used = sorted(set().union(*map(columns, formulas)))
        self.probes = on_columns(between_rows, checked.X, used)
        self.outskirts = on_columns(beyond_rows, checked.X, used)
        self.weights = self.noise.weights(checked, checked.predict(shortlist.champion))
        self.fine_rounder = Rounder(checked, self.weights, len(self.table.y), _CURVE_CARE)
        usual = Rounder(checked, self.weights, len(self.table.y))
        self.rounder = self.fine_rounder if shortlist.is_curve else usual
        self.allows = shortlist.problem.constraints.on_range(self.table.X)
        self.is_loss = isinstance(self.noise, Loss)

    def score(self, formula: Formula, price: float) -> Scored:
        (misfit, predicted), plain = misfit_of(formula, self.rows, self.noise), self.plain
        if misfit == math.inf or not self.allows(formula):
            return Scored(formula, price, math.inf, math.inf)
        if isinstance(loss := self.shortlist.problem.noise_models[0], Loss):
            return Scored(formula, price, loss.mean(plain, predicted), misfit + price)
        error = rms(plain.prior * (plain.y - predicted)) / rms(plain.prior)
        return Scored(formula, price, error * error, misfit + price)

    def contest(self, finalist: Finalist, untouched: bool) -> Scored:
        formula, y = finalist.formula, self.rows.y
        if self.noise.heavy and not untouched:
            # The search's weights came from its champion's residuals, and so favour it.
            formula = refine(formula, self.table.take(self.shortlist.places), self.noise)[0]
        if not untouched or finalist.length < math.inf:  # Those of the last fit stay as they are.
            formula = (self.fine_rounder if untouched else self.rounder).evenly(formula)
        price = finalist.price + pole_price(len(y)) * runs_wild(formula, self.probes, y)
        price += EXPLOSION * explodes(formula, self.outskirts, y)
        return self.score(formula, price + TIE * bool(columns(formula)))

    def _covariance(self, formula: Formula) -> Floats | None:
        errors = errors_of(formula, self.checked, self.noise)
        usable = obeys(formula, self.shortlist.problem) and not errors.open
        return errors.shared * len(self.checked.y) / len(self.table.y) if usable else None

    def polish(self, rough: Scored) -> tuple[Scored, Covariances]:
        formula, shortlist = rough.formula, self.shortlist
        thorough = shortlist.is_curve or self.is_loss
        effort = (200, 1e-9 if shortlist.is_curve else 1e-3) if thorough else (3, 0.05)
        if not (shortlist.is_exact or shortlist.has_form or shortlist.pinned or shortlist.labels):
            formula = with_vague_freed(formula, self._covariance, only_if_it_sways=True)
        formula = refine(formula, self.rows, self.noise, *effort)[0]
        extends = len(self.rows.y) < len(self.table.y) and self.streams and not shortlist.is_exact
        if extends and count_constants(formula) and not (self.is_loss or self.noise == ROUNDING):
            formula, errors = extend_fit(formula, self.rows, self.table, self.noise)
        else:
            errors = errors_of(formula, self.rows, self.noise)
        final = self.score(self.rounder.to_errors(formula, errors), rough.price)
        if errors.open:  # Rounding may have moved far along what the data leave open.
            errors = errors_of(final.formula, self.rows, self.noise)
        return replace(final, length=min(final.length, rough.length)), errors


@np.errstate(all="ignore")
def finish(shortlist: Shortlist, selection: str, sigma: Floats | None) -> Result:
    scorer, problem = _Scorer(shortlist), shortlist.problem
    pinned = [scorer.contest(finalist, untouched=True) for finalist in shortlist.pinned]

    def stands(entry: Scored) -> bool:
        return entry.loss < math.inf and not any(other.beats(entry) for other in pinned)

    scored = [scorer.contest(finalist, untouched=False) for finalist in scorer.shortlist.contenders]
    if not (scored := list(filter(stands, scored + pinned))):
        raise none_allowed(problem.target, shortlist.is_curve)
    scored = _break_ties(scored, shortlist.is_exact)
    front = pareto(scored, min(scored, key=lambda entry: entry.length))
    rough = front[SELECTIONS[selection](equations(front))]
    final, errors = scorer.polish(rough)
    if not stands(final):
        final, errors = rough, errors_of(rough.formula, scorer.rows, scorer.noise)
    front = pareto([final if entry is rough else entry for entry in front], final)
    chosen, formula, checked = front.index(final), final.formula, scorer.checked

    noise = _describe_noise(
        scorer.noise, checked.y, checked.predict(formula), count_constants(formula)
    )
    sigma = None if sigma is None else sigma[scorer.places]
    verdict, explanation = judge(
        formula, scorer.plain, scorer.order, scorer.noise, scorer.weights, sigma
    )
    if verdict == "within noise":
        explanation += name_rival(problem, front, chosen, scorer.probes, noise)
    if not scorer.streams:
        counts = f"{len(scorer.rows.y):,} of {len(scorer.table.y):,}"
        explanation += f" There was time to check only {counts} rows."
    by_group = (
        np.broadcast_to(errors.by_group, (len(shortlist.labels), *errors.by_group.shape[1:]))
        if shortlist.labels
        else None
    )
    loss = problem.noise_models[0]
    result = Result(
        problem.names,
        problem.target,
        equations(front),
        chosen,
        errors.shared,
        noise,
        verdict,
        explanation,
        loss=str(loss) if isinstance(loss, Loss) else "",
        groups=None if by_group is None else Groups(shortlist.labels, by_group),
    )
    return result.leaving_open(errors.open)


def none_allowed(target: str, is_curve: bool) -> ValueError:
    advice = "bound its constants" if is_curve else "search for longer"
    return ValueError(
        f"No formula that was found for {target!r} is defined on every row and meets the "
        f"constraints. Loosen them, or {advice}."
    )


def _break_ties(scored: list[Scored], is_exact: bool) -> list[Scored]:
    """A plane wins a near tie, and so does a shorter spelling of what fits as well."""
    best = min(scored, key=lambda entry: entry.length)
    if not columns(best.formula):
        return scored

    def length(entry: Scored) -> float:
        # Of all the curves that were tried, one is likely to bend with the noise of a few rows.
        if is_plane(entry.formula) and not is_exact:
            return entry.length - TIE
        as_good = entry.length - entry.price < best.length - best.price + 0.1
        near = entry.size < best.size and as_good and entry.length < best.length + TIE
        return best.length - 0.01 * (best.size - entry.size) if near else entry.length

    return [replace(entry, length=length(entry)) for entry in scored]


def _noise_of(shortlist: Shortlist, rows: Rows) -> tuple[Rows, NoiseModel]:
    """The likeliest noise model, and the rows with the prior that goes with it."""
    champion, models = shortlist.champion, shortlist.problem.noise_models
    if shortlist.noise == ROUNDING:
        return rows._replace(prior=rows.prior / rounding_errors(champion, rows.X, rows.y)), ROUNDING
    if isinstance(models[0], Loss):
        return rows, shortlist.noise
    if shortlist.is_exact:
        return rows, models[0]
    return rows, likeliest(models, rows, rows.predict(champion))


def _describe_noise(model: NoiseModel, y: Floats, predicted: Floats, constants: int) -> Noise:
    shape = Noise(
        model.kind if isinstance(model, Loss) else str(model), *model.scale_terms(predicted)
    )
    spread = rms((y - predicted) / np.maximum(shape.at(predicted), np.finfo(float).tiny))
    spread *= math.sqrt(len(y) / max(len(y) - constants, 1))
    return Noise(shape.model, spread * shape.absolute, spread * shape.relative)
