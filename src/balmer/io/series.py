"""Choose the time, the states and the inputs among files' columns, and say what was chosen."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from balmer.dynamics import clock
from balmer.dynamics.series import Series, Trajectory, UnorderedTimes, checked, describe_missing
from balmer.formula.arrays import Floats
from balmer.io.columns import find_column, listed, numeric_columns, why_unusable
from balmer.io.dates import holds_dates, read_times, with_whole_dates
from balmer.io.tables import read_table

_UNIT = r"(\s*[(\[/].*|[ _](n|m|u|µ)?s|[ _](sec|min|h|hr|d|yr|seconds|minutes|hours|days|years))?"
# T is a temperature and N a population, unless they count the rows.
_TIME = re.compile(
    r"((?-i:t)|time|timestamp|date|datetime|date[ _]time|elapsed|(year|month|week|day|hour|minute|"
    rf"second|step|generation|iteration)s?|zeit|datum|jahr|temps|tiempo|fecha){_UNIT}",
    re.I,
)
_COUNT = re.compile(r"[ijknt]|gen|iter|period|round|cycle", re.I)
_RUN = re.compile(r"(trajectory|traj|run|experiment|series|trial|replicate)([ _]?(id|no))?", re.I)
_STEP_TOLERANCE = 0.2  # months differ by a tenth


class Roles(NamedTuple):
    """As the user gave them."""

    time: str | None = None
    states: Sequence[str] | None = None
    inputs: Sequence[str] | None = None
    trajectory: str | None = None
    step: float | None = None
    date_format: str | None = None


class Piece(NamedTuple):
    """One trajectory's rows."""

    table: pd.DataFrame
    times: pd.Index
    where: str


def read_series(files: Sequence[str], kind: str, roles: Roles) -> tuple[Series, list[str]]:
    """Each file, and each label of the trajectory column, is one trajectory."""
    tables = [with_whole_dates(read_table(file)) for file in files]
    roles = find_roles(tables[0], kind, roles)
    pieces, notes = split(tables, files, roles)
    states, inputs, remarks = _states_and_inputs(tables[0], pieces, roles, kind)
    time = clock.name_for([piece.times for piece in pieces])
    time = time or roles.time or "t" + "_" * ("t" in (*states, *inputs))
    trajectories = [trajectory_of(piece, time, states, inputs) for piece in pieces]
    trajectories = [each for each in trajectories if len(each.t)]
    if kind == "map":
        trajectories = in_steps(trajectories, roles)
    series = Series(tuple(trajectories), tuple(states), tuple(inputs), time)

    given = sum(len(piece.table) for piece in pieces)
    source = f"in steps of {roles.step:g}" if roles.step else "with one step a row"
    if roles.time:
        source = f"against {roles.time!r}" + f" in {time}" * (kind == "ode" and time != roles.time)
    drivers = f", driven by {listed(inputs)}" * bool(inputs)
    runs = f" of {len(pieces)} trajectories" * (len(pieces) > 1)
    runs += f" by {roles.trajectory!r}" * bool(runs and roles.trajectory)
    first = f"Following {listed(states)} {source}{drivers}, on {given:,} rows{runs}."
    return series, [first, *notes, *remarks, *describe_missing(series, given)]


def find_roles(table: pd.DataFrame, kind: str, roles: Roles) -> Roles:
    """With the time and the trajectory column filled in, where the table shows them."""
    named = [*(roles.states or ()), *(roles.inputs or ()), roles.trajectory, roles.time]
    taken = [find_column(table, name) for name in named if name]
    if twice := [name for name in taken if taken.count(name) > 1]:
        raise ValueError(f"column {twice[0]!r} is asked for twice")
    if roles.step is not None and not 0 < roles.step < np.inf:
        raise ValueError(f"--step must be positive, not {roles.step:g}")
    free = [name for name in table if name not in taken]
    trajectory = roles.trajectory or next(filter(_RUN.fullmatch, free), None)
    time = roles.time or (None if roles.step else _default_time(table, free, kind))
    if kind == "ode" and not time and not roles.step:
        raise ValueError("no column looks like the time; name it with --time, or give --step")
    time, trajectory = (name and find_column(table, name) for name in (time, trajectory))
    return roles._replace(time=time, trajectory=trajectory)


def _default_time(table: pd.DataFrame, names: list[str], kind: str) -> str | None:
    def steps(name: str) -> Floats:
        return np.diff(pd.to_numeric(table[name], errors="coerce").to_numpy())

    def counts(name: str) -> bool:
        return bool(_COUNT.fullmatch(name) and 2 * (steps(name) == 1).sum() >= len(table))

    def rises_evenly(name: str) -> bool:
        own = steps(name)
        return bool(len(own) and own.min() > 0 and np.ptp(own) < 0.02 * own.min())

    found = [name for name in names if _TIME.fullmatch(name) or holds_dates(table[name])]
    # Beside a date that repeats, the seconds or the day's number is the time.
    found.sort(key=lambda name: -table[name].nunique())
    found += filter(counts, names)
    if kind == "ode":
        found += filter(rises_evenly, [n for n in names if not why_unusable(table[n])][:1])
    return found[0] if found else None


def split(
    tables: Sequence[pd.DataFrame], files: Sequence[str], roles: Roles
) -> tuple[list[Piece], list[str]]:
    pieces, notes = [], []
    for table, file in zip(tables, files, strict=True):
        where, own = f" of {file}" * (len(files) > 1), list(table.attrs.get("notes", []))
        parts = [np.arange(len(table))]
        try:
            if roles.trajectory:
                labels = table[find_column(table, roles.trajectory)]
                if labels.isna().any():
                    raise ValueError(f"row {labels.isna().idxmax()} has no {roles.trajectory!r}")
                parts = list(labels.groupby(labels, sort=False).indices.values())
            if roles.time:
                times, remarks = read_times(
                    table[find_column(table, roles.time)], roles.date_format
                )
                own += remarks
        except ValueError as error:
            raise ValueError(f"{file}: {error}" if where else error) from None
        for rows in parts:
            even = pd.Index(np.arange(len(rows)) * (roles.step or 1.0))
            pieces.append(Piece(table.iloc[rows], times[rows] if roles.time else even, where))
        notes += [f"{file}: {note}" if where else note for note in own]
    return pieces, notes


def _states_and_inputs(
    first: pd.DataFrame, pieces: list[Piece], roles: Roles, kind: str
) -> tuple[list[str], list[str], list[str]]:
    states, inputs = (
        [find_column(first, n) for n in ns or ()] for ns in (roles.states, roles.inputs)
    )
    notes = []
    for name in first:
        if name in (*states, *inputs, roles.time, roles.trajectory):
            continue
        reason = "not asked for" if roles.states else why_unusable(first[name])
        if not reason and _TIME.fullmatch(name):
            reason = "it is another time"
        if not reason:
            distinct = [columns_of(piece, [name]).iloc[:, 0].dropna().unique() for piece in pieces]
            if kind == "ode" and max(map(len, distinct)) == 2 == len(set(np.concatenate(distinct))):
                inputs.append(name)
                notes.append(f"Took {name!r} for an input: it switches between two values.")
            elif max(map(len, distinct)) > 1:
                states.append(name)
            elif len(set(np.concatenate(distinct))) > 1:
                inputs.append(name)
                notes.append(f"Took {name!r} for a parameter: it is fixed in each trajectory.")
            else:
                reason = "it never changes"
        if reason:
            notes.append(f"Left out column {name!r}: {reason}.")
    if not states:
        raise ValueError("no numeric column that changes is left to be a state")
    return states, inputs, notes


def columns_of(piece: Piece, names: Sequence[str]) -> pd.DataFrame:
    try:
        return numeric_columns(piece.table, names, may_be_empty=True)
    except ValueError as error:
        raise ValueError(f"{error}{piece.where.replace(' of', ', in', 1)}") from None


def trajectory_of(
    piece: Piece, time: str, states: Sequence[str], inputs: Sequence[str]
) -> Trajectory:
    t, rows = clock.as_numbers(piece.times, time), piece.table.index.to_numpy()
    x, u = (columns_of(piece, names).to_numpy(dtype=float) for names in (states, inputs))
    try:
        return checked(Trajectory(t, x, u), piece.where, rows)
    except UnorderedTimes as error:
        advice = "Sort the rows, average replicates, or name a column of runs with --trajectory."
        raise ValueError(f"{error} {advice}") from None


def in_steps(trajectories: list[Trajectory], roles: Roles) -> list[Trajectory]:
    """With times that count a map's steps, so that an absent row leaves a gap."""
    gaps = [np.diff(each.t) for each in trajectories]
    if not roles.time or not sum(map(len, gaps)):
        return trajectories
    step = np.quantile(np.concatenate(gaps), 0.25, method="lower")
    counted = []
    for each, own in zip(trajectories, gaps, strict=True):
        steps = np.maximum((own / step).round(), 1)
        if (uneven := (np.abs(own / step - steps) > _STEP_TOLERANCE) & (steps < 3)).any():
            raise ValueError(
                f"A map needs even steps, but {roles.time!r} has steps of {step:g} and of "
                f"{own[uneven][0]:g}. balmer ode takes uneven ones."
            )
        counted.append(each._replace(t=np.concatenate([[0], steps.cumsum()])))
    return counted
