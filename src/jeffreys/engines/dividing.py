"""Wall off a hard posterior's modes from one another, so that each can have its own coordinates.

The walls are planes midway between the modes' means, as in linear discriminant analysis. A mode's
known extent does not shape them, since it may go on much farther.
"""

from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array
from jeffreys.covariance import triangular_root
from jeffreys.engines.learning import reweighed
from jeffreys.engines.modes import grouped
from jeffreys.engines.rounds import Picture, Round
from jeffreys.engines.weighted import Cloud

LIGHTEST = 1e-4  # a mode that fits badly may be far heavier than it seems
CLEAR, CLOSE = 1.0, 0.25  # from a wall, in a mode's own widths: at the outset, and at the end
CROWDED = 2e-3  # the share of its mass that may lie so close, or beyond


@dataclass(frozen=True)
class Region:
    """Where every one of `normals @ point + offsets` is positive, in the latent space."""

    normals: Array
    offsets: Array

    def holds(self, latent: Array) -> Array:
        return np.asarray((latent @ self.normals.T + self.offsets >= 0).all(axis=1))

    def crowding(self, latent: Cloud, reach: float) -> Array:
        """The share of these points within `reach` of each wall."""
        gaps, weights = latent.points @ self.normals.T + self.offsets, latent.weights
        return weights @ (gaps < reach * np.sqrt(weights @ (gaps - weights @ gaps) ** 2))

    def cuts(self, last: Round) -> bool:
        """Whether the posterior reaches a wall. What lies just beyond may not be measured."""
        return bool(self.crowding(last.space.to_latent(last.alive), CLOSE).max() > CROWDED)


@dataclass(frozen=True)
class Part:
    """A region, with the posterior in it and its share, as far as they are known."""

    region: Region
    picture: Picture
    mass: float


def divided(last: Round, peaks: Cloud) -> list[Part]:
    """A part for each mode, or set of modes, that a plane clearly parts from the others."""
    alive = last.alive
    cloud = last.space.to_latent(alive)
    _, group = grouped(last, peaks, LIGHTEST)
    owners = last.mixture.responsibilities(alive.points).argmax(axis=0)
    while len(names := np.unique(group[owners])) > 1:
        modes = [cloud.only(cloud.weights * (group[owners] == name)) for name in names]
        regions = _regions(modes)
        crowding = np.array([r.crowding(m, CLEAR) for r, m in zip(regions, modes, strict=True)])
        if crowding.max() <= CROWDED:
            pairs = zip(regions, names, strict=True)
            return [_part(last, alive, cloud, region, group == name) for region, name in pairs]
        one, other = np.unravel_index(crowding.argmax(), crowding.shape)
        group[group == names[other]] = names[one]
    return []


def _regions(modes: list[Cloud]) -> list[Region]:
    means = np.array([mode.weights @ mode.points for mode in modes])
    spreads = [(m.points - m.weights @ m.points) * np.sqrt(m.weights)[:, None] for m in modes]
    frame = np.linalg.pinv(triangular_root(np.vstack(spreads)))
    normals = (means[:, None] - means) @ frame @ frame.T
    offsets = -np.vecdot(normals, (means[:, None] + means) / 2)
    return [Region(*pair) for pair in zip(normals, offsets, strict=True)]


def _part(last: Round, cloud: Cloud, latent: Cloud, region: Region, members: Array) -> Part:
    weights = cloud.weights * region.holds(latent.points)
    mixture = reweighed(last.mixture.take(members), last.masses[members] + 1e-9)
    return Part(region, Picture(last.space, mixture, cloud.only(weights)), float(weights.sum()))
