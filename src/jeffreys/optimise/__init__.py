"""Local optimisers and derivatives.

Where gradients come from differences, the function takes a batch, and every start moves at once.
"""

from jeffreys.optimise.bounded import minimise_within
from jeffreys.optimise.differences import Curvature, curvature, jacobian
from jeffreys.optimise.marquardt import least_squares
from jeffreys.optimise.newton import WalledNewton
from jeffreys.optimise.quasi_newton import Optima, maximise

__all__ = [
    "Curvature",
    "Optima",
    "WalledNewton",
    "curvature",
    "jacobian",
    "least_squares",
    "maximise",
    "minimise_within",
]
