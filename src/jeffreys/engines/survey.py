"""The first look: draws from the prior, as many as it takes to see the likelihood vary."""

from dataclasses import dataclass

import numpy as np

from jeffreys.densities import log_sum
from jeffreys.engines.meter import Meter
from jeffreys.engines.weighted import Cloud, Estimate, effective_size, shares
from jeffreys.errors import ModelError

ENOUGH = 60  # points above the floor
REPEATS = 8


@dataclass
class Survey:
    """The draws at which the likelihood is not zero, out of `tried`."""

    meter: Meter
    cloud: Cloud | None = None
    tried: int = 0
    is_fair: bool = True
    """False if the draws did not come from the prior itself, and so give no volume."""

    @property
    def log_volume(self) -> float:
        """ln of the share of the prior in which the likelihood is not zero."""
        return float(np.log(len(self.found.points) / self.tried))

    @property
    def found(self) -> Cloud:
        if self.cloud is None:
            raise ModelError(
                f"The likelihood is zero at all {self.tried:,} points tried. Check that the priors "
                "and constraints allow what the data need, and narrow them to where it is not zero."
            )
        return self.cloud

    @property
    def is_flat(self) -> bool:
        return not np.ptp(self.found.log_likelihood)

    def run(self, count: int, rng: np.random.Generator) -> None:
        """Draw `count` points, and more while nearly all are forbidden or on one plateau."""
        dim, patience = self.meter.dim, 20_000 if self.meter.frugal else 300_000
        while self.tried < count or self._wants_more(count, patience):
            size = max(self.meter.next_piece, self.tried // 3)
            self._add(rng.standard_normal((min(size, 8192), dim)))
        # Room that the prior's own draws miss is most often in a corner or in one ordering.
        for scale, order in ((1, 1), (1, -1), (2, 0), (3, 0), (3, 0), (3, 0)):
            if self.cloud is None:
                self.is_fair = False
                points = scale * rng.standard_normal((patience // 10, dim))
                self._add(np.sort(points, axis=1)[:, ::order] if order else points)

    def _wants_more(self, count: int, patience: int) -> bool:
        values = np.empty(0) if self.cloud is None else self.cloud.log_likelihood
        if len(values) < max(ENOUGH, 4 * self.meter.dim):
            return self.tried < patience
        above = int((values > values.min()).sum())
        return above < ENOUGH // 6 and len(values) < 12 * count and self.tried < patience

    def _add(self, points: np.ndarray) -> None:
        values = self.meter(points)
        self.tried += len(points)
        if (alive := values > -np.inf).any():
            parts = [
                *([self.cloud] if self.cloud else []),
                Cloud.even(points[alive], values[alive]),
            ]
            whole = Cloud.join(parts)
            self.cloud = Cloud.even(whole.points, whole.log_likelihood)

    def estimate(self) -> Estimate:
        """The mean of L over the draws. If a few carry it, ln Z may be as far off as they vary."""
        cloud = self.found
        values, weights = cloud.log_likelihood, shares(cloud.log_likelihood)
        ess = effective_size(weights)
        error = np.sqrt(max(1 / ess - 1 / self.tried, self.tried**-2.0))
        if ess < 10:
            error += min(values.max() - np.median(values), 1e100)
        log_z = log_sum(values) - np.log(self.tried)
        return Estimate(Cloud(cloud.points, values, weights), float(log_z), float(error), ess)


def randomness(meter: Meter, cloud: Cloud) -> float:
    """The standard deviation of ln L between calls at the same points, beyond rounding."""
    rows = np.argsort(cloud.log_likelihood)[-REPEATS:]
    before = cloud.log_likelihood[rows]
    first, second = meter(cloud.points[rows]), meter(cloud.points[rows])
    both = np.isfinite(first) & np.isfinite(second)
    if not both.all():
        return np.inf
    change = np.abs(first - second)
    return float(
        np.sqrt(np.mean(np.where(change > 1e-6 + 1e-6 * np.abs(before), change, 0) ** 2) / 2)
    )
