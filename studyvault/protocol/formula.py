"""A small language for runnable models. Formulas are parsed and interpreted here, never executed.

A formula is a few lines of `name = expression`, and must set `score`, `call` or both.
Only `_HISTORY_FUNCTIONS` read other rows, and they read only earlier draws of the same subject.
"""

import ast
import re
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from analysis.serial.history import find_latest_values
from analysis.serial.peb import compute_peb_scores
from studyvault.errors import Refusal

MAX_LENGTH, MAX_NODES, MAX_DEPTH = 10_000, 2_000, 150


def _propagate_nan(operation: Callable[..., Any]) -> Callable[..., np.ndarray]:
    """Wrap `operation` so that it returns NaN, and not false, where any operand is NaN."""
    return lambda *values: np.where(reduce(np.logical_or, map(np.isnan, values)), np.nan, operation(*values))


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: _propagate_nan(np.power),
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: _propagate_nan(np.logical_not),
    ast.And: _propagate_nan(np.logical_and),
    ast.Or: _propagate_nan(np.logical_or),
    ast.Lt: _propagate_nan(np.less),
    ast.LtE: _propagate_nan(np.less_equal),
    ast.Gt: _propagate_nan(np.greater),
    ast.GtE: _propagate_nan(np.greater_equal),
    ast.Eq: _propagate_nan(np.equal),
    ast.NotEq: _propagate_nan(np.not_equal),
}
# Name -> (argument count, implementation). A count of None means two or more.
_FUNCTIONS: dict[str, tuple[int | None, Callable[..., Any]]] = {
    "ln": (1, np.log),
    "log": (1, np.log),
    "log2": (1, np.log2),
    "log10": (1, np.log10),
    "exp": (1, np.exp),
    "sqrt": (1, np.sqrt),
    "abs": (1, np.abs),
    "logistic": (1, lambda x: 1 / (1 + np.exp(-x))),
    "min": (None, lambda *values: reduce(np.minimum, values)),
    "max": (None, lambda *values: reduce(np.maximum, values)),
    "ifelse": (3, lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))),
}


def _get_previous_value(previous: np.ndarray, value: np.ndarray, default: np.ndarray) -> np.ndarray:
    latest = find_latest_values(value, previous)
    return np.where(np.isnan(latest), default, latest)


# As `_FUNCTIONS`, but an implementation first takes the row index of each row's previous draw.
_HISTORY_FUNCTIONS: dict[str, tuple[int | None, Callable[..., Any]]] = {
    "peb": (4, lambda previous, value, *parameters: compute_peb_scores(value, previous, *parameters)),
    "previous": (2, _get_previous_value),
}


class Formula:
    """A parsed formula. `inputs` lists the columns that it reads. Raises Refusal for text outside the language."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise Refusal(
                f"The formula is longer than {MAX_LENGTH:,} characters.",
                code="formula_too_long",
                max_length=MAX_LENGTH,
            )
        self._quoted_names: dict[str, str] = {}
        self._assignments: list[tuple[str, ast.expr]] = []
        self.inputs: list[str] = []
        self._previous = np.full(1, -1)
        source = re.sub(r"`([^`\n]+)`", self._replace_quoted_name, text).replace("^", "**")
        try:
            module = ast.parse("\n".join(line.strip() for line in source.splitlines()))
        except SyntaxError as error:
            line_number = error.lineno or 1
            raise Refusal(
                f"The formula cannot be read at line {line_number}.",
                code="formula_syntax_error",
                line=line_number,
            ) from None
        except ValueError, RecursionError, MemoryError:
            raise Refusal("The formula cannot be read.", code="formula_unreadable") from None
        if sum(1 for _ in ast.walk(module)) > MAX_NODES:
            raise Refusal(
                f"The formula has more than {MAX_NODES:,} parts.",
                code="formula_too_large",
                max_nodes=MAX_NODES,
            )

        self.uses_history = any(
            isinstance(node, ast.Call) and getattr(node.func, "id", "") in _HISTORY_FUNCTIONS
            for node in ast.walk(module)
        )
        values: dict[str, np.ndarray] = {}
        for line in module.body:
            match line:
                case ast.Assign(targets=[ast.Name(id=name)], value=expression):
                    # Evaluating with placeholder inputs validates the expression and records its inputs.
                    values[name] = self._evaluate_node(expression, values, self._record_input, 0)
                    self._assignments.append((name, expression))
                case _:
                    raise Refusal(
                        f"Line {line.lineno} of the formula must have the form: name = expression",
                        code="formula_not_assignment",
                        line=line.lineno,
                    )
        self.outputs = [name for name in ("score", "call") if name in values]
        if not self.outputs:
            raise Refusal("The formula must set “score”, “call” or both.", code="formula_output_missing")

    def evaluate(
        self, columns: Mapping[str, np.ndarray], row_count: int, previous: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Return whichever of `score` and `call` the formula sets, with NaN where an input is missing.

        `previous` has the row index of each row's previous draw, or -1. By default every row is a first draw.
        """
        self._previous = np.full(row_count, -1) if previous is None else previous
        values: dict[str, np.ndarray] = {}
        for name, expression in self._assignments:
            values[name] = self._evaluate_node(expression, values, columns.__getitem__, 0)
        return {name: np.broadcast_to(values[name], row_count) for name in self.outputs}

    def _apply_history_function(self, function: Callable[..., Any], *operands: np.ndarray) -> np.ndarray:
        return function(*np.broadcast_arrays(self._previous, *operands))

    def _replace_quoted_name(self, match: re.Match[str]) -> str:
        name = f"__quoted_{len(self._quoted_names)}"
        self._quoted_names[name] = match[1]
        return f" {name} "

    def _record_input(self, name: str) -> np.ndarray:
        if name not in self.inputs:
            self.inputs.append(name)
        return np.ones(1)

    def _evaluate_node(
        self,
        node: ast.expr,
        values: Mapping[str, np.ndarray],
        get_column: Callable[[str], np.ndarray],
        depth: int,
    ) -> np.ndarray:
        if depth > MAX_DEPTH:
            raise Refusal(
                f"The formula nests more than {MAX_DEPTH} deep. Split it over several lines.",
                code="formula_too_deep",
                max_depth=MAX_DEPTH,
            )

        def apply_operation(operation: Callable[..., Any], *operands: ast.expr) -> np.ndarray:
            with np.errstate(all="ignore"):
                return np.asarray(
                    operation(
                        *(self._evaluate_node(part, values, get_column, depth + 1) for part in operands)
                    ),
                    float,
                )

        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e308:
                return np.asarray(number, float)
            case ast.Name(id=name):
                return values[name] if name in values else get_column(self._quoted_names.get(name, name))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return apply_operation(_OPERATORS[type(op)], left, right)
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return apply_operation(_OPERATORS[type(op)], operand)
            case ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return apply_operation(_OPERATORS[type(op)], left, right)
            case ast.BoolOp(op, operands):
                return apply_operation(lambda *tests: reduce(_OPERATORS[type(op)], tests), *operands)
            case ast.Call(ast.Name(id=name), operands, []) if name in _FUNCTIONS | _HISTORY_FUNCTIONS:
                arity, function = (_FUNCTIONS | _HISTORY_FUNCTIONS)[name]
                if name in _HISTORY_FUNCTIONS:
                    function = partial(self._apply_history_function, function)
                if len(operands) != (arity or max(2, len(operands))):
                    raise Refusal(
                        f"Line {node.lineno} of the formula: {name} takes {arity or 'two or more'} values.",
                        code="formula_argument_count",
                        line=node.lineno,
                        function=name,
                    )
                return apply_operation(function, *operands)
        raise Refusal(
            f"Line {node.lineno} of the formula uses something outside the language, which has numbers, columns, "
            f"+ - * / ^, comparisons, and, or, not, and the functions {', '.join(_FUNCTIONS | _HISTORY_FUNCTIONS)}.",
            code="formula_unsupported_syntax",
            line=node.lineno,
        )
