"""Stand in for an expensive simulator with Gaussian processes on its principal components.

`runs` holds the input. `response` learns from it, by way of `replicates`, `transforms`, `pilot`,
`gaps`, `components`, `scores` and `remainder`. `emulator` is what users hold; `matching` and
`curves` make it a model's predictor; `region`, `cliffs` and `wild` tell where it is not to be
trusted. `validation`, `sensitivity` and `history` ask questions of it.
"""

from jeffreys.emulation.emulator import Emulator, emulate
from jeffreys.emulation.history import HistoryMatch, history_match
from jeffreys.emulation.prediction import Emulated
from jeffreys.emulation.runs import Runs
from jeffreys.emulation.sensitivity import Sensitivity
from jeffreys.emulation.validation import Validation

__all__ = [
    "Emulated",
    "Emulator",
    "HistoryMatch",
    "Runs",
    "Sensitivity",
    "Validation",
    "emulate",
    "history_match",
]
