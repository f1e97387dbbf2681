"""Which names enter a formula linearly, and their exact coefficients."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from jeffreys.formulas.nodes import Call, Constant, Element, Name, Node, Picks, Product, Sum

type Terms = dict[tuple[str, int] | None, Node]
"""The coefficient of each (name, element), and under None the offset."""

ZERO, ONE = Constant.of(0.0), Constant.of(1.0)


def linear_names(root: Node, candidates: Sequence[str]) -> tuple[str, ...]:
    """Take each candidate in turn, if the formula stays jointly affine in those taken."""
    rivals: dict[str, set[str]] = defaultdict(set)
    _find_rivals(root, rivals)
    chosen: dict[str, None] = {}
    for name in candidates:
        if name not in rivals[name] and rivals[name].isdisjoint(chosen):
            chosen[name] = None
    return tuple(chosen)


def _linear_children(node: Node) -> Sequence[Node]:
    """The children in each of which the node is linear while the others are held."""
    match node:
        case Sum() | Call(function="-"):
            return node.children
        case Product(children, inverted):
            return [child for child, divides in zip(children, inverted, strict=True) if not divides]
        case Call(function="where"):
            return node.children[1:]
        case Element():
            return node.children[:1]
    return ()


def _find_rivals(node: Node, rivals: dict[str, set[str]]) -> None:
    """Record the names that multiply each other. A nonlinear name is its own rival."""
    linear = set(_linear_children(node))
    for child in node.children:
        if child in linear:
            _find_rivals(child, rivals)
        else:
            for name in child.names:
                rivals[name].add(name)
    if isinstance(node, Product):
        for factors in (node.children, node.children[::-1]):
            passed: set[str] = set()
            for factor in factors:
                for name in factor.names:
                    rivals[name] |= passed
                passed.update(factor.names)


def affine_terms(node: Node, sizes: Mapping[str, int | None]) -> Terms:
    """Expand a node that is affine in the names of `sizes`, where a scalar's size is None."""
    if not any(name in sizes for name in node.names):
        return {None: node}
    match node:
        case Name(name=name) if size := sizes[name]:
            return {(name, j): Constant.of(row) for j, row in enumerate(np.eye(size))}
        case Name(name=name):
            return {(name, 0): ONE}
        case Element(children, name):
            size = sizes[name] or 1
            return {(name, j): Picks(children[1:], name, j, size) for j in range(size)}
        case Sum(children, inverted):
            links = defaultdict(list)
            for child, minus in zip(children, inverted, strict=True):
                for key, term in affine_terms(child, sizes).items():
                    links[key].append((term, minus))
            return {key: Sum(*zip(*pairs, strict=True)) for key, pairs in links.items()}
        case Product(children, inverted):
            at = next(i for i, child in enumerate(children) if sizes.keys() & child.names)
            return {
                key: Product((*children[:at], term, *children[at + 1 :]), inverted)
                for key, term in affine_terms(children[at], sizes).items()
            }
        case Call((condition, first, second), "where"):
            yes, no = affine_terms(first, sizes), affine_terms(second, sizes)
            return {
                key: Call((condition, yes.get(key, ZERO), no.get(key, ZERO)), "where")
                for key in yes | no
            }
    negated = affine_terms(node.children[0], sizes)
    return {key: Call((term,), "-") for key, term in negated.items()}
