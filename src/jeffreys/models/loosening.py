"""An emulator under a noise that has no joint density with correlated errors.

Its correlations are left out, and for counts its whole error. That is right where this error does
not move the likelihood, and a fit checks that it does not.
"""

import numpy as np

from jeffreys.arrays import Values
from jeffreys.covariance import Covariance
from jeffreys.noise import Binomial, Noise
from jeffreys.predictors import Curve, Prediction


def loosened(curve: Curve, noise: Noise) -> Curve:
    """The curve with only such an error as the noise can take."""

    def apart(values: Values) -> Prediction:
        prediction = curve(values)
        return Prediction(prediction.mean, Covariance.diagonal(prediction.cov.variances()))

    def counted(values: Values) -> Prediction:
        # An emulator may stray past zero where the simulator only comes near it.
        prediction = curve(values)
        margin = np.sqrt(prediction.cov.variances())
        if isinstance(noise, Binomial):
            margin = np.minimum(margin, 0.25)
            return Prediction(np.clip(prediction.mean, margin, 1 - margin))
        return Prediction(np.maximum(prediction.mean, margin))

    return counted if noise.discrete else apart
