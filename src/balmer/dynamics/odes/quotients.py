"""Divide a formula by a variable, term by term. Its constants keep their order."""

from balmer.formula.tree import Call, Constant, Formula, Variable, call, integer


def divided(formula: Formula, variable: Variable) -> Formula:
    if isinstance(formula, Call) and formula.operator.name in ("add", "sub", "neg"):
        return Call(formula.operator, tuple(divided(term, variable) for term in formula.operands))
    return _cancelled(formula, variable) or call("div", formula, variable)


def _cancelled(product: Formula, variable: Variable) -> Formula | None:
    """None unless the variable is among the factors."""
    if not isinstance(product, Call):
        return integer(1) if product == variable else None
    name, first, last = product.operator.name, product.operands[0], product.operands[-1]
    if name == "pow" and first == variable and isinstance(last, Constant) and last.is_integer:
        return variable if last.value == 2 else call("pow", variable, integer(last.value - 1))
    if name == "mul" and variable in (first, last):
        return first if last == variable else last
    if name in ("mul", "div", "neg") and (rest := _cancelled(first, variable)):
        return Call(product.operator, (rest, *product.operands[1:]))
    if name == "mul" and (rest := _cancelled(last, variable)):
        return call("mul", first, rest)
    return None
