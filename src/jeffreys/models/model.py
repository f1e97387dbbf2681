"""`Model`: a prior, a predictor and a noise, with what the theory is known to leave out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from jeffreys.arguments import whole_number
from jeffreys.arrays import Array, Values
from jeffreys.data import Data, Inputs, StatedErrors
from jeffreys.errors import ModelError, OptionError
from jeffreys.models.derived import check_derived
from jeffreys.models.discrepancy import Discrepancy, GaussianProcess, TheoryError
from jeffreys.models.loosening import loosened
from jeffreys.models.positions import TrueX, averaged_over_x
from jeffreys.models.repeats import same_points, shared_within
from jeffreys.noise import (
    Continuous,
    Distribution,
    Gaussian,
    GaussianDistribution,
    Noise,
    measure_data,
    parse_noise,
)
from jeffreys.predictors import Caller, Curve, Prediction, Predictor, as_predictor
from jeffreys.priors import JointPrior


class Model:
    """A theory of the data.

    Args:
        predictor: A formula such as ``"a + b*x"``, a function ``f(x, a, b)``, or an emulator.
        priors: A prior for each parameter. A number fixes it.
        noise: How measurements scatter about the prediction, or its text, such as
            ``"student_t(dof=4)"``. By default, Gaussian.
        discrepancy: The theory's own error: a `GaussianProcess`, or a standard deviation given as
            a number, a formula or a function of x.
        constraints: Conditions such as ``"a < b"``. The prior is renormalised to them.
        derived: Formulas or functions of the parameters, stored with the draws.
        linear: Parameters in which a function is linear. A formula's are found automatically.
        vectorized: False if the function must never be tried on a batch.
    """

    def __init__(
        self,
        predictor: Predictor | str | Callable[..., Any],
        priors: JointPrior | Mapping[str, Any] | None = None,
        noise: Noise | str | None = None,
        *,
        discrepancy: Discrepancy | str | float | Callable[..., Any] | None = None,
        constraints: Sequence[str | Callable[..., Any]] = (),
        derived: Mapping[str, str | Callable[..., Any]] | None = None,
        linear: Sequence[str] = (),
        vectorized: bool | None = None,
    ) -> None:
        self.predictor = as_predictor(predictor, vectorized)
        if not isinstance(priors, JointPrior):
            priors = JointPrior(priors or {}, constraints)
        elif constraints:
            priors = priors.constrained_by(constraints)
        self.prior: JointPrior = priors
        self.noise = parse_noise(noise) if isinstance(noise, str) else noise or Gaussian()
        if not isinstance(self.noise, Noise):
            raise ModelError(f"noise is {noise!r}. Give a noise model, such as jf.Gaussian().")
        if discrepancy is not None and not isinstance(discrepancy, Discrepancy):
            discrepancy = TheoryError(as_predictor(discrepancy, vectorized))
        self.discrepancy = discrepancy
        self.derived = dict(derived or {})
        check_derived(self.derived, self.prior)
        self.linear = (linear,) if isinstance(linear, str) else tuple(linear)
        for name in set(self.linear) - set(self.predictor.parameters(self.prior.names)):
            raise ModelError(f"linear names {name!r}, which is not one of the model's parameters.")

    def saved_arguments(self) -> dict[str, Any]:
        """The arguments that build this model again."""
        same = ("predictor", "noise", "discrepancy", "derived", "linear")
        return {"priors": self.prior} | {name: getattr(self, name) for name in same}

    def replaced(self, **arguments: Any) -> Self:
        """The same model with some arguments changed, such as ``priors=`` or ``noise=``."""
        if isinstance(arguments.get("priors"), Mapping):
            arguments.setdefault("constraints", self.prior.constraints)
        return type(self)(**(self.saved_arguments() | arguments))

    def __repr__(self) -> str:
        return f"Model({self.predictor.name!r}, priors={self.prior.describe()})"

    @property
    def spread_parameters(self) -> tuple[str, ...]:
        """The parameters of the noise and the discrepancy."""
        names = set(self.noise.parameters(self.prior.names))
        if self.discrepancy:
            names.update(self.discrepancy.parameters(self.prior.names))
        return tuple(name for name in self.prior.names if name in names)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The parameters that the likelihood depends on, which hyperparameters are not among."""
        names = {*self.predictor.parameters(self.prior.names), *self.spread_parameters}
        return tuple(name for name in self.prior.names if name in names)

    @property
    def thread_safe(self) -> bool:
        """Whether it runs none of the user's own code."""
        return self.predictor.thread_safe and (not self.discrepancy or self.discrepancy.thread_safe)

    def shares_repeats(self, errors: StatedErrors, has_limits: bool | np.bool_ = False) -> bool:
        """Whether rows at one point share a stated theory error. That takes a joint normal."""
        noise = self.noise
        if not (isinstance(self.discrepancy, TheoryError) and isinstance(noise, Gaussian)):
            return False
        has_errors = errors.given or noise.scatter is not None
        return has_errors and errors.low is None and errors.x is None and not has_limits

    def loosens(
        self, errors: StatedErrors, has_limits: bool | np.bool_ = False, noise: Noise | None = None
    ) -> bool:
        """Whether it has an emulator whose covariance cannot all go with this noise."""
        noise = noise or self.noise
        is_joint = isinstance(noise, Gaussian) and errors.low is None and not has_limits
        # What a discrepancy adds is part of the model, and may not be dropped.
        is_refused = isinstance(
            self.discrepancy, Discrepancy if noise.discrete else GaussianProcess
        )
        return self.predictor.approximates and not (is_joint or is_refused)

    def _with_discrepancy(
        self, curve: Curve, inputs: Inputs, caller: Caller, repeats: bool
    ) -> Curve:
        if self.discrepancy is None:
            return curve
        covariance = self.discrepancy.at(inputs, self.prior, caller)
        if repeats and (labels := same_points(curve, inputs, self.prior, caller)) is not None:
            steady = not self.discrepancy.parameters(self.prior.free)
            covariance = shared_within(labels, covariance, steady)

        def widened(values: Values) -> Prediction:
            prediction = curve(values)
            return Prediction(prediction.mean, prediction.cov + covariance(values))

        return widened

    def truth_at(
        self, inputs: Inputs, caller: Caller, given: Data | None = None, repeats: bool = False
    ) -> Curve:
        """The true values at `inputs`, with the emulator's error and the discrepancy.

        `given` are the data that were fitted, from which a Gaussian process learns its shape.
        With `repeats`, rows at one point share a stated theory error.
        """
        if given is not None:
            self.predictor.check_new_points(inputs, given.inputs)
        curve = self.predictor.at(inputs, self.prior, caller)
        if given is None or not isinstance(self.discrepancy, GaussianProcess):
            return self._with_discrepancy(curve, inputs, caller, repeats)
        learn = self.discrepancy.conditioned(inputs, given, self.prior)
        measurement = self.measurement_of(given, caller)

        def corrected(values: Values) -> Prediction:
            theory, shift = curve(values), learn(values, measurement(values))
            return Prediction(theory.mean + shift.mean, theory.cov + shift.cov)

        return corrected

    def truth_distribution_at(
        self, inputs: Inputs, caller: Caller, given: Data | None = None
    ) -> Callable[[Values], Distribution]:
        """As `truth_at`, in a form that can be sampled."""
        truth = self.truth_at(inputs, caller, given)

        def distribution(values: Values) -> Distribution:
            prediction = truth(values)
            return GaussianDistribution(prediction.mean, prediction.cov)

        return distribution

    def measurement_at(
        self,
        inputs: Inputs,
        errors: StatedErrors,
        caller: Caller,
        given: Data | None = None,
        noise: Noise | None = None,
    ) -> Callable[[Values], Distribution]:
        """The distribution of new measurements at `inputs`, made with `errors` and `noise`."""
        measure = (noise or self.noise).at(inputs, errors, self.prior)
        if errors.x is None:
            curve = self.truth_at(inputs, caller, given, self.shares_repeats(errors))
        else:
            curve = self._over_x(partial(self.truth_at, caller=caller, given=given), inputs, errors)
        if self.loosens(errors, noise=noise):
            curve = loosened(curve, noise or self.noise)
        return lambda values: measure(curve(values), values)

    def curve_of(self, data: Data, caller: Caller) -> Curve:
        """What the noise is put about, in the likelihood of `data`."""
        has_limits = data.is_limit.any()
        at = partial(self.predictor.near, data, prior=self.prior, caller=caller)
        loose = self.loosens(data.errors, has_limits)
        if data.errors.x is not None:
            curve = self._over_x(at, data.inputs, data.errors, has_limits)
        else:
            curve = at(data.inputs) if loose else self.predictor.against(data, self.prior, caller)
        repeats = self.shares_repeats(data.errors, has_limits)
        curve = self._with_discrepancy(curve, data.inputs, caller, repeats)
        return loosened(curve, self.noise) if loose else curve

    def measurement_of(self, data: Data, caller: Caller) -> Callable[[Values], Distribution]:
        """The distribution whose density at ``data.y`` is the likelihood."""
        measure, curve = measure_data(self.noise, data, self.prior), self.curve_of(data, caller)
        return lambda values: measure(curve(values), values)

    def _over_x(
        self,
        curve_at: Callable[[Inputs], Curve],
        inputs: Inputs,
        errors: StatedErrors,
        has_limits: bool | np.bool_ = False,
    ) -> Curve:
        correlated = isinstance(self.noise, Gaussian) and errors.low is None and not has_limits
        true = self.true_x(inputs, np.asarray(errors.x))
        return averaged_over_x(curve_at, inputs, true, correlated)

    def true_x(self, inputs: Inputs, sigma_x: Array) -> TrueX:
        """Where the true x lie, given their errors."""
        if not self.predictor.interpolates:
            raise ModelError(
                "Errors in x (sigma_x) need a model that has values between the data's points. "
                "Give the emulator's runs an x, or leave sigma_x out."
            )
        controlled = isinstance(self.noise, Continuous) and self.noise.controlled_x
        return TrueX.of(inputs.column("x").ravel(), sigma_x, controlled)


def polynomial(
    degree: int,
    prior: Any = None,
    *,
    priors: Mapping[str, Any] | None = None,
    **options: Any,
) -> Model:
    """a0 + a1·x + … + aM·xᴹ, with `prior` on every coefficient.

    `priors` holds the priors of any other parameters, and overrides those of single coefficients.
    The naturalness prior of effective field theory is
    ``polynomial(3, Normal(0, "abar"), priors={"abar": LogUniform(0.1, 10)})``.
    Other options are those of `Model`.
    """
    degree = whole_number(degree, "degree", least=0)
    if prior is None:
        raise OptionError(
            "An evidence needs a prior for the coefficients: give prior=Normal(0, 5)."
        )
    terms = ["a0", "a1*x", *(f"a{power}*x^{power}" for power in range(2, degree + 1))]
    coefficients = {f"a{power}": prior for power in range(degree + 1)}
    return Model(" + ".join(terms[: degree + 1]), coefficients | dict(priors or {}), **options)
