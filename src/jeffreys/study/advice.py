"""What an emulator's runs rule out, and which runs to make next."""

from typing import Any

import numpy as np

import jeffreys as jf
from jeffreys.data import Data
from jeffreys.predictors import Caller

DRAWS = 200


def history_match(emulator: jf.Emulator, model: jf.Model, data: Data, seed: int) -> Any:
    """With the variance that the model's discrepancy and noise add, averaged over their priors."""
    values, caller = model.prior.sample(DRAWS, seed), Caller()
    whole = model.measurement_at(data.inputs, data.errors, caller)(values).variance
    own = emulator.at(data.inputs, model.prior, caller)(values).cov.variances()
    stated = 0.0 if data.sigma is None else data.sigma**2
    added = np.sqrt(np.maximum((whole - own - stated).mean(axis=0), 0))
    return jf.history_match(emulator, model.prior, data, discrepancy=added, seed=seed)


def suggest(emulator: jf.Emulator, model: jf.Model, data: Data, count: int, seed: int) -> Any:
    errors: dict[str, Any] = {"noise": model.noise, "discrepancy": model.discrepancy}
    return jf.suggest(emulator.runs, model.prior, data, count, seed=seed, **errors)
