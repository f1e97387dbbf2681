"""What a plan must warn of. Doubts make it unreliable; remarks do not."""

import numpy as np

from jeffreys.arrays import Array
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.candidates import Candidates
from jeffreys.planning.forecasts import Forecast
from jeffreys.planning.start import Start

ROUGH = 0.05  # the share of simulated results that may be unresolved
VAGUE = 0.25  # nats, in the error of a gain


def doubts_about(start: Start, beliefs: list[Belief], forecast: Forecast) -> list[str]:
    doubts = [] if start.reliable else ["The result that this plan starts from is not reliable."]
    for model, belief in zip(start.models, beliefs, strict=False):
        if belief.space and start.data is None:
            doubts += model.predictor.doubts(belief.values)
    if forecast.rough > ROUGH:
        doubts.append(
            f"{forecast.rough:.0%} of the simulated results were too sharp to resolve, so the "
            "chosen set's gain and forecasts are rough. The gains of single candidates are not "
            "affected. Plan fewer measurements at a time, and update in between."
        )
    elif not forecast.gain_error <= VAGUE:
        doubts.append(
            "The results would leave a posterior with more structure than the simulation resolves, "
            "so the chosen set's gain is rough, and more likely too low than too high. Plan fewer "
            "measurements at a time, and update in between."
        )
    return doubts


def remarks_on(start: Start, candidates: Candidates, flagged: Array, gain: Array) -> list[str]:
    remarks = []
    if len(flagged):
        listed = ", ".join(map(str, flagged[:8])) + ", …" * (len(flagged) > 8)
        remarks.append(
            f"Outside the range of the emulator or the mixture, and so left out: candidates "
            f"{listed} (from 0). Their gain is NaN."
        )
    if start.data and start.data.errors.x is not None and candidates.sigma_x is None:
        remarks.append(
            "The data have errors in x, but the new measurements are taken to have none. If they "
            "will, give sigma_x=."
        )
    if candidates.sigma_x is not None and not all(
        getattr(model.noise, "controlled_x", False) for model in start.models
    ):
        remarks.append(
            "A chosen x is set, and the true x scatters about it. For a fit to read the new data "
            "so, give the noise controlled_x=True."
        )
    if start.data and start.data.is_limit.any() and candidates.window is None:
        remarks.append(
            "The data hold limits, but every new result is taken to be a measured value. If some "
            "may be limits, give detection_limit= or saturation=."
        )
    if np.nanmax(gain) < 1e-6 and not start.remarks:
        remarks.append("No candidate says anything about the goal when it is measured alone.")
    return remarks
