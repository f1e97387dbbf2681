"""Families of weights: from parameters and points to each model's share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values, spans
from jeffreys.priors import Dirichlet, Normal, Uniform

type LogShares = Callable[[Values], Array]
"""ln(weight) as (models, n, m), up to a constant at each point."""

TINY = 1e-200  # the least weight, which counts where no other model covers a point


@dataclass(frozen=True, eq=False)
class Switch(ABC):
    """Weights for `models` models. `points` (n, k) are the data's, which scale the priors."""

    models: int
    points: Array

    @abstractmethod
    def priors(self) -> dict[str, Any]:
        """Its parameters' default priors."""

    @abstractmethod
    def at(self, points: Array) -> LogShares:
        """Fix the points, (m, k)."""

    @property
    def suffixes(self) -> list[str]:
        """What ends the parameters' names for each model but the last."""
        return [""] if self.models == 2 else [f"_{index}" for index in range(1, self.models)]

    @property
    def span(self) -> Array:
        return spans(self.points)


def _against_last(logits: list[Array]) -> Array:
    return np.stack([*logits, np.zeros_like(logits[0])])


def _in_turn(splits: list[tuple[Array, Array]]) -> Array:
    """From ln(taken) and ln(left) for each model's split of what the earlier ones have left."""
    shares, rest = [], np.zeros_like(splits[0][0])
    for taken, left in splits:
        shares.append(rest + taken)
        rest = rest + left
    return np.stack([*shares, rest])


class Constant(Switch):
    """The same weights everywhere, uniform on the simplex."""

    def priors(self) -> dict[str, Any]:
        return {"weights": Dirichlet(1, size=self.models)}

    def at(self, points: Array) -> LogShares:
        return lambda values: np.log(values["weights"].T)[..., None] + np.zeros(len(points))


class Logistic(Switch):
    """wₖ ∝ exp(b0 + b1·x₁ + b2·x₂ + …), with zeros for the last model."""

    def priors(self) -> dict[str, Any]:
        """At the middle of the data the line is N(0, 5), and over their range it moves N(0, 16)."""
        middle, priors = (self.points.min(axis=0) + self.points.max(axis=0)) / 2, {}
        for end in self.suffixes:
            slopes = [f"b{j}{end}" for j in range(1, len(middle) + 1)]
            terms = (f"({-at!r}) * {b}" for b, at in zip(slopes, middle.tolist(), strict=True))
            priors[f"b0{end}"] = Normal(" + ".join(terms), 5)
            priors |= {b: Normal(0, 16 / span) for b, span in zip(slopes, self.span, strict=True)}
        return priors

    def _combine(self, lines: list[Array]) -> Array:
        return _against_last(lines)

    def at(self, points: Array) -> LogShares:
        columns = np.vstack([np.ones(len(points)), points.T])

        def line(values: Values, end: str) -> Array:
            return np.column_stack([values[f"b{j}{end}"] for j in range(len(columns))]) @ columns

        return lambda values: self._combine([line(values, end) for end in self.suffixes])


class Probit(Logistic):
    """Each model in turn takes the share Φ(b0 + b1·x₁ + …) of what is left."""

    def _combine(self, lines: list[Array]) -> Array:
        splits = []
        for line in lines:
            small = special.log_ndtr(-np.abs(line))
            large, rising = np.log1p(-np.exp(np.maximum(small, -700))), line > 0
            splits.append((np.where(rising, large, small), np.where(rising, small, large)))
        return _in_turn(splits)


class Cosine(Switch):
    """Each model in turn takes a share that falls as half a cosine, from 1 at start to 0 at end."""

    def priors(self) -> dict[str, Any]:
        low, span = self.points.min(), self.span[0]
        anywhere = Uniform(low - span / 4, low + 5 * span / 4)
        return {name + end: anywhere for end in self.suffixes for name in ("start", "end")}

    def at(self, points: Array) -> LogShares:
        def split(values: Values, suffix: str) -> tuple[Array, Array]:
            start, end = (values[name + suffix][:, None] for name in ("start", "end"))
            along = np.clip(np.nan_to_num((points[:, 0] - start) / (end - start), nan=0.5), 0, 1)
            share = (1 + np.cos(np.pi * along)) / 2
            return np.log(share + TINY), np.log(1 - share + TINY)

        return lambda values: _in_turn([split(values, suffix) for suffix in self.suffixes])


class Radial(Switch):
    """wₖ ∝ exp(Σⱼ cₖⱼ φⱼ(x)), with Gaussian bumps φ that add up to one, spread over the data."""

    @property
    def bumps(self) -> int:
        return min(1 + 4 * self.points.shape[1], 13, len(self.points))

    def priors(self) -> dict[str, Any]:
        return {f"c{end}": Normal(0, 6, size=self.bumps) for end in self.suffixes}

    def at(self, points: Array) -> LogShares:
        known = self.points / self.span
        centres = known[spread_out(known, self.bumps)]
        squares = ((points[:, None] / self.span - centres) ** 2).sum(axis=-1)
        bumps = special.softmax(-2 * squares * self.bumps ** (2 / points.shape[1]), axis=1).T
        return lambda values: _against_last([values[f"c{end}"] @ bumps for end in self.suffixes])


def spread_out(points: Array, count: int) -> Array:
    """The rows of `count` points, each as far as can be from those before it."""
    chosen = [int(((points - points.mean(axis=0)) ** 2).sum(axis=1).argmax())]
    nearest = np.full(len(points), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(nearest.argmax()))
    return np.array(chosen)


SWITCHES: dict[str, type[Switch]] = {
    "constant": Constant,
    "logistic": Logistic,
    "probit": Probit,
    "cosine": Cosine,
    "radial": Radial,
}
