"""What to say near runs whose wild values were set aside."""

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data import Data
from jeffreys.emulation.prediction import Emulated
from jeffreys.emulation.readout import Readout
from jeffreys.emulation.region import TOLERATED, listed
from jeffreys.emulation.response import Response

WILD_REMEDY = "If they are failures, mark them as NaN; if they are real, add runs near them."
RESEMBLING = 0.1  # the share of the way to a wild value at which a measurement speaks for it


def wild_rows(response: Response, chosen: Array, readout: Readout) -> str:
    """Those of the `chosen` runs, among the ones set aside, that are wild in these outputs."""
    if readout.wild is None:
        return ""
    rows = np.sort(response.set_aside[chosen & readout.wild.any(axis=1)])
    return f"the runs in rows {listed(rows.astype(str))} (from 0)" if len(rows) else ""


def wild_doubts(
    response: Response, draws: Array, readout: Readout, data: Data | None = None
) -> list[str]:
    """The likelihood lacks any narrow feature, so look for draws near one, or data like it."""
    if readout.wild is None:
        return []
    # Draws spread over the whole design meet each run's surroundings by chance.
    chance = 10 / len(response.region.design)
    shares = (response.nearness(draws) > 0).mean(axis=0)
    said = []
    if rows := wild_rows(response, shares > max(TOLERATED, min(chance, 0.3)), readout):
        said.append(
            f"The draws lie next to {rows}, whose wild values the emulator has set aside. "
            + WILD_REMEDY
        )
    if data is not None:
        scores, variances = response.scores.predict(response.region.unit(draws[::10]))
        emulated = Emulated(readout, scores, variances)
        misses = data.y - emulated.mean.mean(axis=0)
        stated = 0 if data.sigma is None else np.nan_to_num(data.sigma)
        far = np.abs(misses) > 3 * np.hypot(stated, emulated.sd.mean(axis=0))
        like = (misses * readout.wild > RESEMBLING * readout.wild**2) & far
        if rows := wild_rows(response, like.any(axis=1), readout):
            said.append(
                f"The data stray from the emulator towards the wild values of {rows}, which it "
                "has set aside. The answer may lie in a narrow feature there: add runs near it."
            )
    return said
