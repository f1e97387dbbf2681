"""From text to a tree, through Python's parser and a list of the syntax that is allowed."""

import ast
from collections.abc import Iterable

from jeffreys.errors import FormulaError, did_you_mean
from jeffreys.formulas import nodes
from jeffreys.formulas.functions import FUNCTIONS
from jeffreys.formulas.nodes import Node
from jeffreys.formulas.tokens import tokenise

MAX_DEPTH = 100
MAX_TERMS = 2_000

_TOO_DEEP = (
    f"It is too intricate: the limits are {MAX_DEPTH} levels of nesting and {MAX_TERMS:,} terms in "
    "one sum or product. Use a vector parameter or a Python function."
)
_COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}


def parse(text: str) -> Node:
    """The tree of a formula."""
    source = tokenise(text)
    try:
        tree = ast.parse(source.code, mode="eval")
    except RecursionError, MemoryError:
        raise FormulaError(_TOO_DEEP) from None
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise FormulaError(_TOO_DEEP) from None
        raise FormulaError(
            "Check that its brackets pair up, and that every operator has a value on each side."
        ) from None
    return _Reader(source.leaves).read(tree.body, 0)


class _Reader:
    """Turns the syntax that is arithmetic into nodes, and refuses the rest."""

    def __init__(self, leaves: dict[str, Node]) -> None:
        self.leaves = leaves

    def read(self, syntax: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise FormulaError(_TOO_DEEP)
        match syntax:
            case ast.Name(placeholder):
                return self.leaves[placeholder]
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return nodes.Sum(*self.chain(syntax, ast.Add, ast.Sub, depth))
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                return nodes.Product(*self.chain(syntax, ast.Mult, ast.Div, depth))
            case ast.BinOp(left, ast.Pow(), right):
                return nodes.Power(self.each([left, right], depth))
            case ast.BinOp(left, ast.Mod() | ast.FloorDiv() as operator, right):
                symbol = "%" if isinstance(operator, ast.Mod) else "//"
                return nodes.Call(self.each([left, right], depth), symbol)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand, depth + 1)
            case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
                symbol = "-" if isinstance(sign, ast.USub) else "not"
                return nodes.Call(self.each([operand], depth), symbol)
            case ast.BoolOp(word, operands):
                symbol = "and" if isinstance(word, ast.And) else "or"
                return nodes.Call(self.each(operands, depth), symbol)
            case ast.Compare(left, [ast.In() | ast.NotIn() as test], [choices]):
                member = self.membership(left, choices, depth)
                return member if isinstance(test, ast.In) else nodes.Call((member,), "not")
            case ast.Compare(left, tests, others) if all(type(t) in _COMPARISONS for t in tests):
                symbols = tuple(_COMPARISONS[type(test)] for test in tests)
                return nodes.Comparison(self.each([left, *others], depth), symbols)
            case ast.Call(ast.Name(placeholder), arguments, []):
                return self.call(self.name(placeholder, "("), self.each(arguments, depth))
            case ast.Subscript(ast.Name(placeholder), index):
                vector = self.name(placeholder, "[")
                position = nodes.Position(self.each([index], depth), vector)
                return nodes.Element((self.leaves[placeholder], position), vector)
        raise FormulaError(
            "A formula can only do arithmetic. Group with round brackets, write decimals with a "
            "point, and keep square brackets for one element of a vector, as in theta[group]."
        )

    def each(self, parts: Iterable[ast.expr], depth: int) -> tuple[Node, ...]:
        return tuple(self.read(part, depth + 1) for part in parts)

    def chain(
        self, syntax: ast.expr, plain: type, inverse: type, depth: int
    ) -> tuple[tuple[Node, ...], tuple[bool, ...]]:
        parts, inverted = [], []
        while isinstance(syntax, ast.BinOp) and isinstance(syntax.op, (plain, inverse)):
            parts.append(syntax.right)
            inverted.append(isinstance(syntax.op, inverse))
            syntax = syntax.left
        if len(parts) >= MAX_TERMS:
            raise FormulaError(_TOO_DEEP)
        return self.each([syntax, *reversed(parts)], depth), (False, *reversed(inverted))

    def membership(self, item: ast.expr, choices: ast.expr, depth: int) -> Node:
        if not isinstance(choices, ast.Tuple | ast.List) or not choices.elts:
            raise FormulaError("After 'in', list the choices, as in band in ['g', 'r'].")
        left, *options = self.each([item, *choices.elts], depth)
        tests = tuple(nodes.Comparison((left, option), ("==",)) for option in options)
        return nodes.Call(tests, "or")

    def name(self, placeholder: str, bracket: str) -> str:
        leaf = self.leaves[placeholder]
        if not isinstance(leaf, nodes.Name):
            raise FormulaError(f"A constant stands before {bracket!r}. To multiply, write *(…).")
        return leaf.name

    def call(self, name: str, arguments: tuple[Node, ...]) -> Node:
        if name not in FUNCTIONS:
            raise FormulaError(
                f"{name!r} is not a function. To multiply, write {name}*(…). "
                + did_you_mean(name, FUNCTIONS)
            )
        function = FUNCTIONS[name]
        if not function.fewest <= len(arguments) <= function.most:
            wanted = f"{function.fewest}{' or more' if function.most > function.fewest else ''}"
            raise FormulaError(f"{name}() takes {wanted} argument(s), not {len(arguments)}.")
        return nodes.Call(arguments, name)
