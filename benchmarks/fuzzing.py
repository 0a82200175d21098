"""Generated inputs, and what must hold for each: a usable result, or one clear ValueError.

A trial takes a `random.Random`. The tests run a few hundred, and `benchmarks.scale` very many.
"""

import copy
import functools
import json
import math
import warnings
from contextlib import contextmanager

import numpy as np

import balmer
from balmer.formula.arrays import evaluate
from balmer.formula.operators import OPERATORS
from balmer.formula.text import parse, to_text

NAMES = ("a", "wind speed", "lambda", "µ")
_ATOMS = ("a", "'wind speed'", "'lambda'", "µ", "pi", "0", "2", "-3", "0.5", "1e308", "5e-324")
_JUNK = (
    *"()[]{},;:.=+-*/^%@~!<>'\"\\#\n\t\r\0\x0c πμ\ud800\U0001f600",
    *("**", "1e999", "9" * 5000, "0x1f", "1j", "1_0", "None", "True", "...", "b''", "f'{a}'"),
    *("c[0]", "c[-1]", "c[True]", "lambda: a", "a if a else a", "*a", "a=1", "__import__('os')"),
    *("(" * 300, "-" * 3000, "+a" * 3000, "**a" * 300, "sin(" * 150, "[a for a in a]", "()"),
)
_VALUES = (
    *(None, True, False, 0, 1, -1, 2, 10**9, 10**400, 0.5, -0.0, 1e308, math.inf, math.nan),
    *("", "a", "ode", "map", "exact", "\ud800", "x" * 20_000, "f(u) = u**u", "f(u) = f(u)"),
    *([], {}, [[]], [None], [[1.0]], ["a", "a"], {"name": "a"}, {"name": "k", "values": [1, 2]}),
)
_EXTREMES = (0.0, -0.0, 1.0, -1.0, 5e-324, 1e-300, 1e-140, 1e99, 1e140, 1e300, -1.7e308)


@contextmanager
def _result_or_refusal(given):
    try:
        with warnings.catch_warnings(action="error"):
            yield
    except Exception as error:
        # A subclass or a library's wording is an accident, and ours ends with a full stop.
        ours = type(error) is ValueError and str(error).endswith((".", "?"))
        if not ours or "\n" in str(error):
            error.add_note(f"Input: {ascii(given)[:3000]}")
            raise


def _formula(random, depth=4):
    if depth == 0 or random.random() < 0.25:
        return random.choice(_ATOMS)
    operator = random.choice(OPERATORS[: random.choice([5, len(OPERATORS)])])
    operands = [_formula(random, depth - 1) for _ in range(operator.arity)]
    if operator.symbol:
        return f"({operator.symbol.join(operands)})"
    return f"{operator.name}({', '.join(operands)})"


def _garbled(random, text):
    for _ in range(random.choice([0, 1, 1, 2, 5])):
        start = random.randint(0, len(text))
        stop = start + random.choice([0, 0, 1, 3, 20])
        text = text[:start] + random.choice([random.choice(_JUNK), ""]) + text[stop:]
    return text


def try_formula(random):
    """Returns whether the text was accepted."""
    text, formula = _garbled(random, _formula(random)), None
    with _result_or_refusal(text):
        formula = parse(text, NAMES)
    if formula is not None:
        X = np.full((1, len(NAMES)), 0.7)
        again = parse(to_text(formula, NAMES), NAMES)
        # cube(a) reads back as a**3, which rounds otherwise, and a cosine can magnify that.
        np.testing.assert_allclose(evaluate(again, X), evaluate(formula, X), 1e-5, err_msg=text)
    return formula is not None


@functools.cache
def _saved_model(path):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (50, 2))
    y = 2.3 * X[:, 0] / X[:, 1] + 0.7 + 0.01 * rng.standard_normal(50)
    balmer.SymbolicRegressor(max_evals=500, random_state=0, n_jobs=1).fit(X, y).save(path)
    return json.loads(path.read_text(encoding="utf-8"))


def _places(record):
    for key, value in record.items() if isinstance(record, dict) else enumerate(record):
        yield record, key
        if isinstance(value, dict | list):
            yield from _places(value)


def try_model(random, path):
    """Change a few values of a good file, and perhaps its text. Returns whether it was accepted."""
    record, changes = copy.deepcopy(_saved_model(path)), []
    for _ in range(random.choice([1, 1, 2, 4])):
        holder, key = random.choice(list(_places(record)))
        if random.random() < 0.15:
            changes.append((key, "removed"))
            del holder[key]
            continue
        garbles = isinstance(holder[key], str) and random.random() < 0.7
        holder[key] = _garbled(random, holder[key]) if garbles else random.choice(_VALUES)
        holder[key] = copy.deepcopy(holder[key])
        changes.append((key, holder[key]))
    text = _garbled(random, json.dumps(record)) if random.random() < 0.1 else json.dumps(record)
    path.write_bytes(text.encode(errors="surrogatepass"))
    with _result_or_refusal(changes):
        model = balmer.load(path)
        warnings.filterwarnings("ignore", "The formula is undefined|X does not have valid feature")
        model.predict(np.full((2, model.n_features_in_), 0.7), return_std=True)
        return bool(str(model) and model.export("python"))
    return False


def _column(rng, rows):
    ordinary = rng.uniform(rng.choice([-2, 1]), 2, rows)
    rare = rng.random(rows) < rng.choice([2 / rows, 0.3])
    return rng.choice(
        [
            ordinary,
            ordinary.round(),
            ordinary * 10.0 ** rng.choice([-300, -90, -30, 30, 90, 300]),
            ordinary + 1e15,
            10 ** (rng.choice([20, 45, 150]) * ordinary),
            np.where(rare, rng.choice(_EXTREMES, rows), ordinary),
            np.where(rare, ordinary, rng.choice(_EXTREMES)),
        ]
    )


def try_table(random):
    """Extreme values in short, long and wide tables. Returns whether the table was accepted."""
    seed = random.randrange(2**32)
    rng = np.random.default_rng(seed)
    rows = rng.choice([2, 3, 16, 65, 300, 17_000], p=[0.15, 0.15, 0.2, 0.25, 0.2, 0.05])
    X = np.column_stack([_column(rng, rows) for _ in range(rng.choice([1, 2, 5, 40]))])
    y = rng.choice([_column(rng, rows), X[:, 0] * rng.choice([1, 0.37]), np.tanh(X[:, -1])])
    y = np.where(rng.random(rows) < rng.choice([0, 2 / rows]), _column(rng, rows), y)
    errors = np.abs(_column(rng, rows))
    weights = rng.choice([{}, {}, {"sample_weight": errors}, {"sigma": errors}])
    evaluations = int(rng.choice([800, 800, 800, 6000]))
    model = balmer.SymbolicRegressor(max_evals=evaluations, random_state=seed, n_jobs=1)
    with _result_or_refusal(f"the table of seed {seed}"):
        model.fit(X, y, **weights)
        counted = X[errors > 0] if weights else X
        assert np.isfinite(model.predict(counted)).all() and "nan" not in str(model)
        return True
    return False
