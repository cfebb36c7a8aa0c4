"""The agent's tools: plain functions, which unit tests can cover with no model."""

import ast
import operator

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
}
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}
_MAX_EXPRESSION_CHARS = 200


def calculate(expression: str) -> str:
    """Walks the syntax tree, since filtering characters for eval would still let 9**9**9 in."""
    if len(expression) > _MAX_EXPRESSION_CHARS or set(expression) - set("0123456789+-*/.() "):
        raise ValueError("use only numbers, + - * / and brackets")
    return str(_value(ast.parse(expression.strip(), mode="eval").body))


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand))
    raise ValueError("use only numbers, + - * / and brackets")


def format_money(amount: float, currency: str) -> str:
    return f"{_SYMBOLS.get(currency, currency)}{amount:,.2f}"
