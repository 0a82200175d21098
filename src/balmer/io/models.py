"""Model files: JSON that holds formulas as text. docs/outputs.md describes the format."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from balmer.finish.result import Equation, Noise, Result, Verdict
from balmer.formula.operators import Operator
from balmer.formula.text import parse, print_with, to_text
from balmer.formula.tree import Call, Constant, Formula, Variable, fold, free_constants, size
from balmer.io.writing import write_atomically

FORMAT, VERSION = "balmer-model", 1


@dataclass(frozen=True)
class Model:
    result: Result
    estimator: str
    options: dict[str, Any]
    named: bool = True  # whether the inputs' names are the user's, or x0, x1, … by position


def write_model(path: str | Path, model: Model) -> None:
    result = model.result
    output = {
        "name": result.target,
        "equations": [
            {
                "formula": _lossless_text(equation.formula, result.names),
                "loss": equation.loss,
                "bits": equation.bits,
            }
            for equation in result.equations
        ],
        "chosen": int(result.chosen),
        "covariance": result.covariance.tolist(),
        "noise": {
            "model": result.noise.model,
            "absolute": result.noise.absolute,
            "relative": result.noise.relative,
        },
        "verdict": result.verdict,
        "explanation": result.explanation,
    }
    record = {
        "format": FORMAT,
        "version": VERSION,
        "kind": "table",
        "inputs": [{"name": name} for name in result.names],
        "named": model.named,
        "outputs": [output],
        "search": {
            "estimator": model.estimator,
            "options": model.options,
            "seed": int(result.seed),
            "evaluations": int(result.evaluations),
        },
    }
    text = json.dumps(record, indent=2, ensure_ascii=False, default=_plain_option)
    # JSON has no spelling for infinity or NaN, so they become null.
    record = json.loads(text, parse_constant=lambda _: None)
    write_atomically(path, json.dumps(record, indent=2, ensure_ascii=False) + "\n")


def _plain_option(value: Any) -> Any:
    """Objects that are not data, such as a random generator, are left out."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return sorted(value) if isinstance(value, set | frozenset) else None


def _lossless_text(formula: Formula, names: tuple[str, ...]) -> str:
    """The usual notation, with calls for what would read back as another tree: x**2 and -(2)."""
    atoms = [to_text(Variable(column), names) for column in range(len(names))]

    def apply(operator: Operator, operands: list[Formula]) -> Formula:
        negated_number = operator.name == "neg" and isinstance(operands[0], Constant)
        if operator.name not in ("square", "cube") and not negated_number:
            return Call(operator, tuple(operands))
        atoms.append(f"{operator.name}({print_with(operands[0], atoms.__getitem__)})")
        return Variable(len(atoms) - 1)

    text = print_with(fold(formula, lambda leaf: leaf, lambda leaf: leaf, apply), atoms.__getitem__)
    parse(text, names)  # A formula too long to load is refused now.
    return text


def read_model(path: str | Path) -> Model:
    """Raises ValueError, with one line that names the file, unless the model is whole."""
    try:
        record = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise ValueError(f"{path} is not a model file, or is damaged: it is not JSON.") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f"{path} is not a model file. `balmer fit --save` writes one.")
    try:
        version = _field(record, "version", int)
        if version <= VERSION and _field(record, "kind", str) == "table":
            _require(version > 0, "'version' is below 1")
            outputs = _field(record, "outputs", list)
            if len(outputs) <= 1:
                _require(bool(outputs), "'outputs' is empty")
                return _model(record, outputs[0])
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {str(error).rstrip('.')}.") from None
    raise ValueError(f"{path} was written by a newer balmer. Upgrade balmer to read it.")


def _model(record: dict[str, Any], output: Any) -> Model:
    names = tuple(_field(entry, "name", str) for entry in _field(record, "inputs", list))
    _require(0 < len(names) == len(set(names)), "'inputs' must be distinct, and at least one")
    equations = tuple(
        Equation(
            parse(_field(entry, "formula", str), names),
            _number(entry, "loss", least=0),
            _number(entry, "bits"),
        )
        for entry in _field(output, "equations", list)
    )
    sizes = [size(equation.formula) for equation in equations]
    _require(sizes == sorted(set(sizes)), "'equations' must grow in size")
    chosen, verdict = _field(output, "chosen", int), _field(output, "verdict", str)
    _require(0 <= chosen < len(equations), "'chosen' is not one of the equations")
    _require(verdict in get_args(Verdict), f"{verdict!r} is not a verdict")
    count, rows = len(free_constants(equations[chosen].formula)), _field(output, "covariance", list)
    square = len(rows) == count and all(type(row) is list and len(row) == count for row in rows)
    _require(square, "'covariance' must have a row and a column for each fitted constant")
    cells = [_number({"covariance": cell}, "covariance") for row in rows for cell in row]
    noise, search = _field(output, "noise", dict), _field(record, "search", dict)
    result = Result(
        names=names,
        target=_field(output, "name", str),
        equations=equations,
        chosen=chosen,
        covariance=np.array(cells).reshape(count, count),
        noise=Noise(
            _field(noise, "model", str), _number(noise, "absolute"), _number(noise, "relative")
        ),
        verdict=verdict,
        explanation=_field(output, "explanation", str),
        evaluations=_field(search, "evaluations", int),
        seed=_field(search, "seed", int),
    )
    estimator, options = _field(search, "estimator", str), _field(search, "options", dict)
    return Model(result, estimator, options, _field(record, "named", bool))


def _field(record: Any, key: str, *kinds: type) -> Any:
    _require(isinstance(record, dict) and key in record, f"{key!r} is missing")
    _require(type(record[key]) in kinds, f"{key!r} holds the wrong kind of value")
    return record[key]


def _number(record: Any, key: str, least: float = -math.inf) -> float:
    value = _field(record, key, int, float, type(None))
    _require(value is None or value >= least, f"{key!r} is out of range")
    return math.inf if value is None else float(value)


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
