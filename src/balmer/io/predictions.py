"""A model's answers for a file's rows, beside the columns that it used, with notes on the gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from balmer.dynamics import clock
from balmer.dynamics.series import Trajectory, with_lags
from balmer.dynamics.simulation import simulate
from balmer.dynamics.system import System
from balmer.finish.result import Result
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import columns
from balmer.io.columns import describe_rows, find_column, listed, numeric_columns
from balmer.io.series import Piece, Roles, find_roles, in_steps, split, trajectory_of
from balmer.knowledge.units import spellings
from balmer.labels import places_of

Picks = Sequence[tuple[Result, int | None]]
Answer = tuple[pd.DataFrame, list[str]]


def for_rows(picks: Picks, table: pd.DataFrame, std: bool = False) -> Answer:
    first = picks[0][0]
    used = sorted({column for result, index in picks for column in columns(result.formula(index))})
    plain = [column for column in used if column < len(first.inputs)]
    shown = numeric_columns(table, [first.names[column] for column in plain])
    X = np.zeros((len(table), len(first.names)), order="F")
    X[:, plain] = shown.to_numpy()
    if first.groups and plain != used:
        labels = table[find_column(table, first.names[-1])]
        known = labels.notna().to_numpy()
        X[known, -1] = places_of(labels[known], first.groups.labels, known.sum())
        shown[first.names[-1]] = pd.Series(
            np.take(first.groups.labels, X[:, -1].astype(int)), table.index
        ).where(known)
    return _beside(shown, picks, X, shown.isna().any(axis=1).to_numpy(), std)


def for_states(system: System, table: pd.DataFrame, roles: Roles) -> Answer:
    """Each row's derivatives, or next states. Lags come from the rows before."""
    picks, used = [(result, None) for result in system.results], system.used()
    _require_derivatives(system, table, used, "in every row")
    timed = system.kind == "ode" and len(system.names) - 1 in used
    if not timed and (system.kind == "ode" or system.order == 1):
        return for_rows(picks, table)
    pieces, roles = _pieces(system, table, roles)
    X = np.zeros((len(table), len(system.names)))
    if timed:
        shown = numeric_columns(table, [system.names[column] for column in used[:-1]])
        X[:, used[:-1]] = shown.to_numpy()
    else:
        shown = numeric_columns(table, [*system.states, *system.inputs])
    for piece in pieces:
        rows = table.index.get_indexer(piece.table.index)
        if timed:
            X[rows, -1] = _numbers(piece, roles, system.names[-1])
        else:
            x, u = np.hsplit(shown.to_numpy()[rows], [len(system.states)])
            X[rows] = with_lags(Trajectory(_times(system, piece, roles), x, u), system.order)
    shown = pd.concat([_keys(table, roles), shown], axis=1)
    return _beside(shown, picks, X, np.isnan(X[:, used]).any(axis=1), std=False)


def simulated(system: System, table: pd.DataFrame, roles: Roles) -> Answer:
    """Each trajectory from its first row, or a map's first `lags` rows."""
    _require_derivatives(system, table, range(system.width), "in the first row of each trajectory")
    pieces, roles = _pieces(system, table, roles)
    needed = system.names[: system.width] if system.kind == "ode" else system.states
    x, notes = np.full((len(table), len(system.states)), np.nan), []
    for piece in pieces:
        t, first = _times(system, piece, roles), piece.table.index[0]
        lead = piece.table.iloc[: 1 if system.kind == "ode" else system.order]
        start = numeric_columns(lead, needed, may_be_empty=True).to_numpy()
        if start.size != system.width or np.isnan(start).any():
            rows = describe_rows(lead.index.tolist())
            raise ValueError(f"A simulation starts from {listed(list(needed))} in {rows}.")
        u = numeric_columns(piece.table, system.inputs).interpolate(limit_direction="both")
        steps = np.arange(t[-1] + 1) if system.kind == "map" else t
        forcing = u.to_numpy(dtype=float)[np.searchsorted(t, steps, side="right") - 1]
        run = simulate(system, start.reshape(system.order, -1), steps, forcing)
        places = np.searchsorted(steps, t)
        reached = places < len(run.x)
        x[table.index.get_indexer(piece.table.index)[reached]] = run.x[places[reached]]
        notes += [f"From row {first}: {run.failure}"] * bool(run.failure)
    values = pd.DataFrame(x, table.index, [f"simulated {state}" for state in system.states])
    return pd.concat([_keys(table, roles), values], axis=1), notes


def _require_derivatives(
    system: System, table: pd.DataFrame, used: Sequence[int], where: str
) -> None:
    lower = range(len(system.states), system.width if system.kind == "ode" else 0)
    given = {name.casefold() for name in spellings(list(table))}
    for name in (system.names[place] for place in used if place in lower):
        if name.casefold() not in given:
            raise ValueError(
                f"An equation of order {system.order} also needs the derivative {name!r}: add a "
                f"column of that name, with a value {where}."
            )


def _pieces(system: System, table: pd.DataFrame, roles: Roles) -> tuple[list[Piece], Roles]:
    def present(names: Sequence[str]) -> list[str]:
        folded = {name.casefold(): name for name in table}
        found = (name if name in table else folded.get(name.casefold()) for name in names)
        return [name for name in found if name]

    states = present((*system.states, *system.inputs))
    own = [name for name in present(system.names[-1:]) if name not in states]
    if system.kind == "ode" and own and not (roles.time or roles.step):
        roles = roles._replace(time=own[0])
    roles = find_roles(table, system.kind, roles._replace(states=states))
    return split([table], [""], roles)[0], roles


def _times(system: System, piece: Piece, roles: Roles) -> Floats:
    time = system.names[-1] if system.kind == "ode" else clock.name_for([piece.times]) or ""
    if piece.times.hasnans:
        raise ValueError(f"Row {piece.table.index[piece.times.isna()][0]} has no time.")
    bare = trajectory_of(piece, time, [], [])
    return _numbers(piece, roles, time) if system.kind == "ode" else in_steps([bare], roles)[0].t


def _numbers(piece: Piece, roles: Roles, time: str) -> Floats:
    """The piece's times in the unit of the model's."""
    numbers = clock.as_numbers(piece.times, time)
    is_plain = roles.time and piece.times.dtype.kind not in "mM"
    return numbers * clock.conversion(str(roles.time), time) if is_plain else numbers


def _keys(table: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    return table[[name for name in (roles.trajectory, roles.time) if name]]


def _beside(shown: pd.DataFrame, picks: Picks, X: Floats, gaps: Any, std: bool) -> Answer:
    outputs, undefined = {}, np.zeros(len(X), dtype=bool)
    for result, index in picks:
        values = evaluate(result.formula(index), X)
        own = gaps | ~np.isfinite(values)
        undefined |= own & ~gaps
        outputs[f"predicted {result.target}"] = np.where(own, np.nan, values)
        if std:
            with np.errstate(all="ignore"):
                name = f"std {result.target}" if picks[1:] else "std"
                outputs[name] = np.where(own, np.nan, result.deviations(X))
    reasons = (gaps, "an input is missing"), (undefined, "the formula is undefined")
    notes = [
        f"No prediction in {describe_rows(shown.index[rows].tolist())}: {reason}."
        for rows, reason in reasons
        if rows.any()
    ]
    return pd.concat([shown, pd.DataFrame(outputs, index=shown.index)], axis=1), notes
