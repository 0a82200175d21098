"""Model files: JSON that holds formulas as text. docs/model-files.md describes the format."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from balmer.finish.result import Equation, Groups, Noise, Result, Verdict
from balmer.formula.custom import read_operators
from balmer.formula.operators import Operator
from balmer.formula.tree import fitted, per_group, size
from balmer.io.records import as_json_data, covariance, field, number, require, texts
from balmer.io.stored import definitions, restore, store
from balmer.io.writing import write_atomically

FORMAT, VERSION = "balmer-model", 2
KINDS = ("table", "ode", "map")


@dataclass(frozen=True)
class Model:
    results: tuple[Result, ...]  # one for each target or state, all in the same names
    estimator: str
    options: dict[str, Any]
    named: bool = True  # whether the inputs' names are the user's, or x0, x1, … by position
    kind: str = "table"
    order: int = 0  # of a differential equation, or a map's lags


def write_model(path: str | Path, model: Model) -> None:
    first = model.results[0]
    formulas = [equation.formula for result in model.results for equation in result.equations]
    record = {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.kind,
        "order": model.order,
        "inputs": [{"name": name} for name in first.inputs],
        "named": model.named,
        "groups": first.groups and {"name": first.names[-1], "labels": first.groups.labels},
        "operators": definitions(formulas),
        "outputs": [_output(result) for result in model.results],
        "search": {
            "estimator": model.estimator,
            "options": model.options,
            "seed": int(first.seed),
            "evaluations": int(first.evaluations),
        },
    }
    record = as_json_data(record)
    _model(record)  # What could not be loaded, such as too long a formula, is refused now.
    write_atomically(path, json.dumps(record, indent=2, ensure_ascii=False) + "\n")


def _output(result: Result) -> dict[str, Any]:
    return {
        "name": result.target,
        "equations": [
            store(equation.formula, result.names) | {"loss": equation.loss, "bits": equation.bits}
            for equation in result.equations
        ],
        "loss": result.loss,
        "chosen": result.chosen,
        "covariance": result.covariance,
        "group_covariances": result.groups.covariances if result.groups else [],
        "units": result.units,
        "undetermined": result.undetermined,
        "noise": asdict(result.noise),
        "verdict": result.verdict,
        "explanation": result.explanation,
    }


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
        version = field(record, "version", int)
        require(version > 0, "'version' is below 1")
        if version <= VERSION and field(record, "kind", str) in KINDS:
            return _model(_from_version_1(record) if version == 1 else record)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {str(error).rstrip('.')}.") from None
    raise ValueError(f"{path} was written by a newer balmer. Upgrade balmer to read it.")


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    for output in field(record, "outputs", list):
        for equation in field(output, "equations", list):
            field(equation, "formula", str)
            equation["constants"] = []
        output |= {"loss": "", "group_covariances": [], "units": [], "undetermined": []}
    return record | {"order": 0, "groups": None, "operators": []}


def _model(record: dict[str, Any]) -> Model:
    names = tuple(field(entry, "name", str) for entry in field(record, "inputs", list))
    require(bool(names), "'inputs' is empty")
    labels: tuple[str, ...] = ()
    if (groups := field(record, "groups", dict, type(None))) is not None:
        names, labels = (*names, field(groups, "name", str)), texts(groups, "labels")
        require(0 < len(labels) == len(set(labels)), "'labels' must be distinct")
    require(len(names) == len(set(names)), "'inputs' must be distinct")
    sources, search = texts(record, "operators"), field(record, "search", dict)
    operators = read_operators(sources) if sources else ()
    results = tuple(
        _result(output, names, labels, operators, search)
        for output in field(record, "outputs", list)
    )
    require(bool(results), "'outputs' is empty")
    kind, order = record["kind"], field(record, "order", int)
    states = order * len(results) + (kind == "ode")
    fits = order == 0 if kind == "table" else order > 0 and states <= len(names) and not labels
    require(fits, "'order' does not go with the kind and the inputs")
    estimator, options = field(search, "estimator", str), field(search, "options", dict)
    return Model(results, estimator, options, field(record, "named", bool), kind, order)


def _result(
    output: Any,
    names: tuple[str, ...],
    labels: tuple[str, ...],
    operators: tuple[Operator, ...],
    search: dict[str, Any],
) -> Result:
    equations = tuple(
        Equation(
            restore(entry, names, len(labels), operators),
            number(entry, "loss", least=0),
            number(entry, "bits"),
        )
        for entry in field(output, "equations", list)
    )
    sizes = [size(equation.formula) for equation in equations]
    require(sizes == sorted(set(sizes)), "'equations' must grow in size")
    chosen, verdict = field(output, "chosen", int), field(output, "verdict", str)
    require(0 <= chosen < len(equations), "'chosen' is not one of the equations")
    require(verdict in get_args(Verdict), f"{verdict!r} is not a verdict")
    shared = len(fitted(equations[chosen].formula))
    count = shared + len(per_group(equations[chosen].formula))
    by_group = field(output, "group_covariances", list)
    require(len(by_group) == len(labels), "'group_covariances' must have one matrix a group")
    by_group = np.array([covariance(rows, "group_covariances", count) for rows in by_group])
    noise, units = field(output, "noise", dict), texts(output, "units")
    require(len(units) in (0, count), "'units' must have one for each fitted constant")
    undetermined = field(output, "undetermined", list)
    values = range(shared + (count - shared) * len(labels))
    require(
        all(type(k) is int and k in values for k in undetermined),
        "'undetermined' names no constant",
    )
    return Result(
        names=names,
        target=field(output, "name", str),
        equations=equations,
        chosen=chosen,
        covariance=covariance(field(output, "covariance", list), "covariance", shared),
        noise=Noise(
            field(noise, "model", str), number(noise, "absolute"), number(noise, "relative")
        ),
        verdict=verdict,
        explanation=field(output, "explanation", str),
        evaluations=field(search, "evaluations", int),
        seed=field(search, "seed", int),
        loss=field(output, "loss", str),
        groups=Groups(labels, by_group) if labels else None,
        units=units,
        undetermined=tuple(undetermined),
    )
