"""An emulator at fixed points, as a model needs it: a mean and a covariance of y itself."""

from collections.abc import Callable

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.data import Data
from jeffreys.emulation.prediction import Emulated
from jeffreys.emulation.readout import Readout
from jeffreys.predictors import Curve, Prediction

type ScoresOf = Callable[[Values], tuple[Array, Array]]
FURTHEST = 5.0  # standard deviations of the emulator, within which it may explain a residual


def truth_curve(readout: Readout, scores_of: ScoresOf) -> Curve:
    """The moments that `Emulator.predict` gives."""
    transform = readout.transform
    if transform.is_linear:
        covariance = readout.covariance(transform.spread)

        def linear(values: Values) -> Prediction:
            scores, variances = scores_of(values)
            return Prediction(transform.backward(scores @ readout.basis), covariance(variances))

        return linear

    def curved(values: Values) -> Prediction:
        scores, variances = scores_of(values)
        emulated = Emulated(readout, scores, variances)
        return Prediction(emulated.mean, readout.covariance(emulated.slopes)(variances))

    return curved


def likelihood_curve(
    readout: Readout, scores_of: ScoresOf, data: Data, typical: tuple[Array, Array]
) -> Curve:
    """The transform replaced by its tangent where the true value lies, given the data.

    The tangent's slope is that at the data, so one factorisation serves every parameter set. The
    likelihood is then exact if either the emulator's errors or the data's are small, and it is
    always a density in y. `typical` are the scores and variances at points among the runs.
    """
    transform = readout.transform
    if transform.is_linear:
        return truth_curve(readout, scores_of)
    sd = np.sqrt(np.median(readout.variances(typical[1]), axis=0)) + 1e-100
    reached = typical[0] @ readout.basis
    # Data of the wrong sign, or far from all runs, have no useful slope. Take a nearer one.
    low, high = reached.min(axis=0) - 3 * sd - 1, reached.max(axis=0) + 3 * sd + 1
    floor = (0.1 - 1) * transform.centre / np.where(transform.spread > 0, transform.spread, np.inf)
    low = np.where(transform.powers == 0.5, np.maximum(low, np.minimum(floor, high)), low)
    with np.errstate(all="ignore"):
        measured = np.clip(np.nan_to_num(transform.forward(data.y), nan=-np.inf), low, high)
    slopes = transform.slope(transform.backward(measured))
    covariance, own = readout.covariance(slopes), (slopes * sd) ** 2
    stated = np.inf if data.sigma is None else np.nan_to_num(data.sigma, nan=np.inf)
    share = own / (own + np.square(stated) + 1e-300)

    def curve(values: Values) -> Prediction:
        scores, variances = scores_of(values)
        z = scores @ readout.basis
        error = share * (measured - z)
        error /= np.sqrt(1 + (error / (FURTHEST * sd)) ** 2)
        return Prediction(transform.backward(z + error) - slopes * error, covariance(variances))

    return curve
