"""The formulas of calculated characteristics: arithmetic on codes and numbers, in `Decimal`."""

import ast
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from frame.records.refusals import Refused

OPERATORS: dict[type[ast.AST], Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}
FUNCTIONS: dict[str, Callable[[list[Decimal]], Any]] = {
    "min": min,
    "max": max,
    "sum": sum,
    "mean": lambda values: sum(values) / len(values),
}
UNARY_FUNCTIONS: dict[str, Callable[[Decimal], Decimal]] = {
    "abs": abs,
    "sqrt": Decimal.sqrt,
    "ln": Decimal.ln,
    "log10": Decimal.log10,
}
Calculation = Callable[[Mapping[str, Decimal]], Decimal]


class Formula:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self.inputs: set[str] = set()
        """The codes that it reads, in lower case."""
        try:
            self._calculation = self._compile(ast.parse(self.text, mode="eval").body)
        except (SyntaxError, RecursionError, ArithmeticError) as error:
            raise Refused(_("This is not a formula such as “impurity_a + impurity_b”.")) from error

    def __call__(self, values: Mapping[str, Decimal]) -> Decimal:
        """Calculate from unrounded values, keyed by code in lower case. It may raise `ArithmeticError`."""
        result = self._calculation(values)
        if not result.is_finite():
            raise ArithmeticError
        return result

    def _compile(self, node: ast.expr) -> Calculation:
        match node:
            case ast.Constant(value=int() | float()):
                number = Decimal(ast.get_source_segment(self.text, node) or "")
                return lambda values: number
            case ast.Name(id=code):
                self.inputs.add(code.lower())
                return operator.itemgetter(code.lower())
            case ast.BinOp(left, operation, right) if type(operation) in OPERATORS:
                return self._apply(OPERATORS[type(operation)], [left, right])
            case ast.UnaryOp(operation, operand) if type(operation) in OPERATORS:
                return self._apply(OPERATORS[type(operation)], [operand])
            case ast.Call(ast.Name(id=name), [argument], []) if name in UNARY_FUNCTIONS:
                return self._apply(UNARY_FUNCTIONS[name], [argument])
            case ast.Call(ast.Name(id=name), arguments, []) if name in FUNCTIONS and arguments:
                return self._apply(lambda *values: FUNCTIONS[name](list(values)), arguments)
        raise Refused(
            _(
                "A formula may hold codes, numbers, + - * / **, brackets and %(functions)s, but not “%(part)s”."
            )
            % {"functions": ", ".join([*FUNCTIONS, *UNARY_FUNCTIONS]), "part": ast.unparse(node)}
        )

    def _apply(self, function: Callable[..., Decimal], operands: list[ast.expr]) -> Calculation:
        parts = [self._compile(operand) for operand in operands]
        return lambda values: function(*(part(values) for part in parts))


parse_formula = lru_cache(maxsize=1024)(Formula)
