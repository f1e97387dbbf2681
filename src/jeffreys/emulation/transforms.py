"""The scale on which outputs are emulated: a power or the logarithm, then standardised."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from jeffreys.arrays import Array

POWERS = {"none": 1.0, "sqrt": 0.5, "log": 0.0}


def _raised(y: Array, powers: Array) -> Array:
    raised = np.array(y, dtype=float)
    for power, function in (0, np.log), (0.5, np.sqrt):
        if (chosen := powers == power).any():
            function(raised, out=raised, where=bool(chosen.all()) or chosen)
    return raised


def one_signed(outputs: Array) -> Array:
    """+1 or −1 for each output that keeps that sign in every run, and otherwise 0."""
    return 1.0 * (np.fmin.reduce(outputs) > 0) - (np.fmax.reduce(outputs) < 0)


@dataclass(frozen=True, eq=False)
class Transform:
    """z = (g(sign · (y − origin)) − centre)/spread, where g is a power; 0 stands for ln."""

    powers: Array
    signs: Array
    origins: Array
    centre: Array
    spread: Array  # zero for an output that is constant

    @classmethod
    def fitted(cls, outputs: Array, powers: Array, origins: Array | float = 0.0) -> Self:
        """With zero mean and unit variance over these runs. An output of NaN alone stays NaN."""
        origins = np.where(powers == 1, 0.0, origins)
        shifted = outputs - origins
        signs = np.where(powers == 1, 1.0, one_signed(shifted))
        raised = _raised(signs * shifted, powers)
        low, high = np.fmin.reduce(raised), np.fmax.reduce(raised)
        varies = high - low > 4 * np.spacing(np.fmax(np.abs(high), 0))
        span = np.where(varies, high - low, 1)
        # In units whose square neither overflows nor underflows.
        counts = np.maximum((known := ~np.isnan(raised)).sum(axis=0), 1)
        unit = np.fmax((raised - low) / span, 0) * varies
        mean = unit.sum(axis=0) / counts
        offsets = (unit - mean) * known
        sd = np.sqrt(np.einsum("ij,ij->j", offsets, offsets) / counts)
        return cls(powers, signs, origins, low + span * mean, span * sd)

    @property
    def is_linear(self) -> bool:
        return bool((self.powers == 1).all())

    def take(self, columns: Array) -> Transform:
        return Transform(*(getattr(self, field.name)[columns] for field in fields(self)))

    def forward(self, y: Array) -> Array:
        raised = _raised(self.signs * (y - self.origins), self.powers)
        return (raised - self.centre) / np.where(self.spread > 0, self.spread, np.inf)

    def backward(self, z: Array) -> Array:
        y = z * self.spread + self.centre
        if self.is_linear:
            return y
        if (logs := self.powers == 0).any():
            np.exp(
                np.minimum(y, np.clip(self.centre + 300, 300, 700)), out=y, where=logs.all() or logs
            )
        if (roots := self.powers == 0.5).any():
            np.multiply(y, np.abs(y), out=y, where=roots.all() or roots)
        return y * self.signs + self.origins

    def slope(self, y: Array) -> Array:
        """dy/dz."""
        size = np.abs(y - self.origins)
        slope = np.where(self.powers == 1, 1.0, np.where(self.powers == 0, size, 2 * np.sqrt(size)))
        return self.signs * self.spread * slope

    def moments(self, z: Array, sd: Array) -> tuple[Array, Array]:
        """The mean and the signed sd of y, by the two-point Gauss–Hermite rule in z ± sd."""
        if self.is_linear:
            return self.backward(z), self.spread * sd
        up, down = self.backward(z + sd), self.backward(z - sd)
        # The tangent is never the steeper, and keeps the digits that a tiny difference loses.
        tangent = np.abs(self.slope(self.backward(z))) * sd
        secant = np.where((self.powers == 1) | (sd < 1e-3), 0, np.abs(up - down) / 2)
        if (sd > 1).any():  # so wide a guess says little of the skew, which would run away
            up, down = (self.backward(z + way * np.minimum(sd, 1)) for way in (1, -1))
        return up / 2 + down / 2, self.signs * np.maximum(tangent, secant)

    def noise(self, y: Array, sd: Array) -> Array:
        """The variance of z for a standard deviation of y."""
        return (sd / np.where(self.spread > 0, self.slope(y), np.inf)) ** 2


def spread_of(outputs: Array) -> Array:
    """Each output's standard deviation, which is exactly zero for a constant."""
    return Transform.fitted(outputs, np.ones(outputs.shape[1])).spread


def originals(outputs: Array) -> tuple[Array, Array]:
    """For each output, the one that it repeats in other units, and its value where that one is 0.

    Of several copies, the original is the one whose mean is nearest to zero on its own scale.
    """
    n, m = outputs.shape
    plain = Transform.fitted(outputs, np.ones(m))
    z = np.nan_to_num(plain.forward(outputs))
    keys = np.cos(np.arange(1.0, n + 1) ** 2) @ z
    order = np.argsort(np.abs(keys), kind="stable")
    turns = np.where(keys < 0, -1.0, 1.0)
    differs = np.abs(np.diff((z * turns)[:, order], axis=1)).max(axis=0) > 1e-7
    offsets = plain.centre / np.where(plain.spread > 0, plain.spread, np.nan)
    original, origins = np.arange(m), np.zeros(m)
    for copies in np.split(order, 1 + np.flatnonzero(differs)):
        if len(copies) > 1 and plain.spread[copies].all():
            original[copies] = first = copies[np.abs(offsets[copies]).argmin()]
            zeros = offsets[copies] - turns[copies] * turns[first] * offsets[first]
            origins[copies] = zeros * plain.spread[copies]
    return original, origins
