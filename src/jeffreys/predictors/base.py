"""What every predictor offers: for a batch of parameter sets, a mean and perhaps a covariance."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from jeffreys.arrays import Array, Values, count_sets
from jeffreys.covariance import Covariance
from jeffreys.data import Data, Inputs

if TYPE_CHECKING:
    from jeffreys.predictors.calling import Caller
    from jeffreys.priors import JointPrior


@dataclass(frozen=True)
class Prediction:
    """A theory's values at m points for n parameter sets, and its own uncertainty about them."""

    mean: Array  # (n, m)
    cov: Covariance = field(default_factory=Covariance)


type Curve = Callable[[Values], Prediction]
"""A predictor at fixed points. The values may hold more names than it needs."""


@dataclass(frozen=True)
class ErrorField:
    """An emulator's error as a function of the parameters: near sets have nearly the same."""

    identity: str  # equal for copies of one emulator
    points: Array  # some parameter sets, in its own coordinates
    correlation: Callable[[Array], Array]  # between its errors at any k such points, (k, k)


class Predictor(ABC):
    """A formula, a function, an emulator or a blend of them."""

    thread_safe = True
    """False for users' code, which runs serially unless they ask for workers."""

    approximates = False
    """Whether its covariance is the error of standing in for a simulator, which blurs ln Z.

    Any other covariance is part of the model, and ln Z is exact for it.
    """

    @property
    def interpolates(self) -> bool:
        """Whether it can predict between the data's points."""
        return True

    @property
    def name(self) -> str:
        """What to call it in a message."""
        return type(self).__name__

    @abstractmethod
    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        """Which of the names that have priors it depends on."""

    @abstractmethod
    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        """Fix the points. Work that depends on them alone is done here, once."""

    def near(self, data: Data, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        """As `at`, for values that the likelihood will compare with `data`."""
        return self.at(inputs, prior, caller)

    def against(self, data: Data, prior: JointPrior, caller: Caller) -> Curve:
        """As `near`, at the data's own points, where knowing y may allow a cheaper form."""
        return self.near(data, data.inputs, prior, caller)

    def covers(self, inputs: Inputs) -> Array:
        """Which of the points lie within its range."""
        return np.ones(inputs.size, bool)

    def error_field(self, values: Values) -> ErrorField:
        """If it `approximates`: how that error varies. By default it is the same everywhere."""
        places = np.zeros((count_sets(values), 0))
        return ErrorField(str(id(self)), places, lambda points: np.ones((len(points),) * 2))

    def check_new_points(self, inputs: Inputs, fitted: Inputs) -> None:  # noqa: B027
        """Refuse points that it could not tell from those to which it was `fitted`."""

    def doubts(self, values: Values) -> list[str]:
        """Reasons not to trust it at these draws. Any of them makes a fit unreliable."""
        return []

    def doubts_against(self, data: Data, values: Values) -> list[str]:
        """As `doubts`, for draws that were fitted to `data`."""
        return self.doubts(values)
