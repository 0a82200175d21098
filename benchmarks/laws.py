"""The suites of laws, and the tables drawn from them."""

import itertools
import json
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sympy

from benchmarks import judge, random_laws
from benchmarks.parametric import evaluate

PUBLISHED = ("feynman", "srsd", "classic")
APPLIED = {
    "applied": slice(None),
    "applied-tune": slice(0, None, 2),
    "applied-test": slice(1, None, 2),
}
RANDOM_LAWS = 100


@dataclass(frozen=True)
class Variable:
    name: str
    low: float
    high: float
    scale: str = "linear"
    sign: str = "+"
    integer: bool = False
    unit: str | None = None
    factor: float = 1.0

    def draw(self, rng, rows):
        if self.scale == "log":
            values = np.exp(rng.uniform(np.log(self.low), np.log(self.high), rows))
        else:
            values = rng.uniform(self.low, self.high, rows)
        signs = rng.choice([float(sign + "1") for sign in self.sign], rows)
        return self.factor * signs * (values.round() if self.integer else values)


@dataclass(frozen=True)
class Law:
    name: str
    formula: sympy.Expr  # in x0, x1, ..., one for each variable
    variables: tuple[Variable, ...]
    unit: str | None = None

    @classmethod
    def from_record(cls, record):
        variables = tuple(Variable(**variable) for variable in record["variables"])
        symbols = {variable.name: _symbol(i) for i, variable in enumerate(variables)}
        formula = sympy.sympify(record["formula"], locals=symbols)
        return cls(record["name"], formula, variables, record.get("unit"))

    def inputs(self, rows, *stream):
        # Each variable has its own stream, so a variant's columns hold the same draws.
        columns = [v.draw(_rng(self.name, v.name, *stream), rows) for v in self.variables]
        return np.column_stack(columns)

    def clean_rows(self, rows, *stream):
        """X and y with exactly `rows` rows, all finite."""
        for batch in range(100):
            X = self.inputs(rows * (batch + 1), *stream)
            y = evaluate(self.formula, X)
            finite = np.flatnonzero(np.isfinite(y))[:rows]
            if len(finite) == rows:
                return X[finite], y[finite]
        raise ValueError(f"{self.name} is undefined on nearly all of its range")


def _option(default, text):
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class Variant:
    """How a table departs from 500 clean rows."""

    rows: int = _option(500, "number of rows")
    noise: float = _option(0.0, "Gaussian noise, as a share of the target's root mean square")
    outliers: float = _option(0.0, "share of targets moved by 3 to 10 root mean squares")
    irrelevant: int = _option(0, "columns that the law ignores, shuffled among the real ones")
    rescale: float = _option(1.0, "multiply one of the law's columns by this, such as 1e20")
    reorder: bool = _option(False, "reorder the columns")
    shuffle: bool = _option(False, "shuffle the rows")
    digits: int = _option(0, "round inputs and target to this many significant digits")
    float32: bool = _option(False, "store inputs and target as float32")
    units: bool = _option(False, "tell balmer the units of the columns")


class Problem(NamedTuple):
    """A table, with the law behind it restated in the table's columns."""

    X: np.ndarray
    y: np.ndarray
    law: Law
    noise: float  # Gaussian or from rounding, as a share of the target's root mean square
    seed: int

    def judge(self, formula, as_returned=True):
        """The rule that `formula` breaks on fresh rows, or None if it is just the law."""
        X, y = self.law.clean_rows(judge.ROWS, "judge", self.seed)
        return judge.judge(
            formula, self.law.formula, X, y, noise=self.noise, as_returned=as_returned
        )


def load(suite, data=None):
    """A suite's laws. `random-1`, `random-2`, ... are further draws like `random`."""
    if suite in APPLIED:
        return _read(Path(__file__).with_name("applied.jsonl"))[APPLIED[suite]]
    if suite in PUBLISHED:
        if data is None:
            raise ValueError(f"the suite {suite} needs the data folder: pass --data DIR")
        return _read(Path(data) / f"{suite}.jsonl")
    if suite.partition("-")[0] == "random":
        return [random_law(f"{suite}.{i}") for i in range(RANDOM_LAWS)]
    raise ValueError(f"unknown suite {suite}: try {', '.join([*PUBLISHED, *APPLIED])} or random")


def random_law(name):
    """The random law that `name` seeds."""
    for attempt in itertools.count():
        law = Law.from_record({"name": name, **random_laws.propose(_rng(name, attempt))})
        if not random_laws.is_degenerate(law.formula, law.inputs(judge.ROWS, "vetting")):
            return law


def sample(law, seed=0, **options):
    """Draw a table from a law. The options are the fields of `Variant`."""
    variant = Variant(**options)
    law = _vary_columns(law, variant, _rng(law.name, "columns", seed))
    X, clean = law.clean_rows(variant.rows, "table", seed)
    rng, scale = _rng(law.name, "errors", seed), judge.rms(clean)
    y = clean + variant.noise * scale * rng.standard_normal(len(clean))
    spoilt = rng.choice(len(y), round(variant.outliers * len(y)), replace=False)
    y[spoilt] += scale * rng.uniform(3, 10, len(spoilt)) * rng.choice([-1, 1], len(spoilt))

    X, y = _store(X, variant), _store(y, variant)
    rounding = _store(clean, variant) - evaluate(law.formula, X.astype(float))
    noise = max(variant.noise, judge.rms(rounding[np.isfinite(rounding)]) / scale)
    rows = np.flatnonzero(np.isfinite(y) & np.isfinite(X).all(axis=1))
    if variant.shuffle:
        rng.shuffle(rows)
    return Problem(X[rows], y[rows], law, float(noise), seed)


def _vary_columns(law, variant, rng):
    variables, formula = list(law.variables), law.formula
    if variant.rescale != 1:
        i = rng.choice([i for i in range(len(variables)) if formula.has(_symbol(i))])
        variables[i] = replace(variables[i], factor=variant.rescale)
        formula = formula.xreplace({_symbol(i): _symbol(i) / variant.rescale})
    # Decoys borrow real ranges, so that their values do not give them away.
    for i in range(variant.irrelevant):
        variables.append(replace(rng.choice(law.variables), name=f"irrelevant {i}"))
    order = np.arange(len(variables))
    if variant.irrelevant or variant.reorder:
        while len(order) > 1 and (np.diff(order) > 0).all():
            rng.shuffle(order)
    formula = formula.xreplace({_symbol(old): _symbol(new) for new, old in enumerate(order)})
    return Law(law.name, formula, tuple(variables[i] for i in order), law.unit)


def _store(values, variant):
    if variant.digits:
        values = np.char.mod(f"%.{variant.digits}g", values).astype(float)
    with np.errstate(over="ignore"):
        return values.astype(np.float32) if variant.float32 else values


def _read(path):
    return [Law.from_record(json.loads(line)) for line in path.read_text().splitlines()]


def _symbol(column):
    return sympy.Symbol(f"x{column}")


def _rng(*names):
    return np.random.default_rng([zlib.crc32(str(name).encode()) for name in names])
