"""Carry a population from the prior to the posterior through prior × L^β, and a little beyond.

This finds where the mass lies and gives a rough ln Z. Going on past β = 1 squeezes the population
onto the top, where a narrow peak on a broad one shows itself.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array
from jeffreys.densities import log_sum
from jeffreys.engines.chains import Chains, Pace
from jeffreys.engines.learning import refit, split
from jeffreys.engines.meter import Meter
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.weighted import Cloud, Estimate, effective_size, pick, shares, thin

KEPT = 0.3  # the share of the effective sample that survives a rise in β
KEPT_BEYOND = 0.1
RISES_BEYOND = 3
FORGOTTEN = 0.4
WORTH = 0.6  # of a point in a population that holds two states of each chain
CRAWL = 20  # rises. If so many have hardly raised β, the chains are only creeping uphill


@dataclass(frozen=True)
class Annealed:
    """The rough posterior, a mixture fitted to it, and the points met on the way and at the top."""

    estimate: Estimate
    mixture: Mixture
    trail: Cloud
    summit: Cloud


def next_rise(values: Array, kept: float) -> float:
    """The rise in β that keeps this share of the effective sample; infinite on a plateau."""
    falls = np.sort(values.max() - values)[:: 1 + len(values) // 1000]
    wanted = kept * len(falls)
    if falls[int(wanted)] == 0:
        return np.inf
    low, high = (
        0.02 / falls[int((1 + kept) / 2 * len(falls))],
        10 / falls[int(wanted / 2) :].clip(1e-300),
    )
    high = float(high[high < 1e300][0])
    with np.errstate(over="ignore"):
        while high > 1.08 * low:
            middle = np.sqrt(low) * np.sqrt(high)
            enough = effective_size(np.exp(-np.minimum(middle * falls, 100))) > wanted
            low, high = (middle, high) if enough else (low, middle)
    return float(low)


class _Population:
    def __init__(self, meter: Meter, start: Cloud, size: int, rng: np.random.Generator) -> None:
        self.meter, self.cloud, self.size, self.rng = meter, start, size, rng
        self.mixture = Mixture.standard(meter.dim)
        self.beta, self.pace, self.memory = 0.0, Pace.first(meter.dim), 0.0

    def learn(self, weights: Array) -> None:
        """Bring the mixture up to date. It may grow only while its own draws are often refused."""
        rows, weights = thin(weights, 2 * self.size, self.rng)
        points = self.cloud.points[rows]
        self.mixture = refit(self.mixture, points, weights, WORTH, 1 + (len(self.mixture) > 1))
        if self.pace.leap_rate < 0.5:
            most = 4 + self.size // (12 + 6 * self.meter.dim)
            self.mixture = split(self.mixture, points, weights, WORTH, most, self.rng)

    def advance(self, beta: float, weights: Array, most_steps: int) -> None:
        """Resample by `weights`, and move at `beta` until the copies have drifted apart."""
        self.beta = beta
        start = self.cloud.take(pick(weights, self.size, self.rng))
        labels = self.mixture.owners(start.points, self.rng)
        chains = Chains(self.meter, self.mixture, start, labels, self.pace, beta=beta, roaming=True)
        chains.step(self.rng)
        earlier = chains.snapshot()
        while chains.steps < 2 or (chains.memory > FORGOTTEN and chains.steps < most_steps):
            if chains.memory > (1 + FORGOTTEN) / 2 and chains.steps <= most_steps // 2:
                earlier = chains.snapshot()
            chains.step(self.rng)
        self.cloud = Cloud.join([earlier, chains.snapshot()])
        self.pace, self.memory = chains.pace, chains.memory


def anneal(
    meter: Meter,
    start: Cloud,
    log_volume: float,
    size: int,
    most_steps: int,
    rng: np.random.Generator,
    report: Callable[[Estimate], None],
) -> Annealed:
    """Anneal `size` chains from `start`, which are draws from e^log_volume of the prior."""
    population = _Population(meter, start, size, rng)
    log_z, variance = log_volume, 0.0
    betas: list[float] = []
    trail: list[Cloud] = []
    # Too few draws to describe the allowed region are first spread over it.
    for _ in range(6 if len(start.points) < size else 0):
        population.learn(population.cloud.weights)
        population.advance(1e-300, population.cloud.weights, most_steps)
        if population.memory < FORGOTTEN and len(start.points) > size // 10:
            break
    while True:
        values = population.cloud.log_likelihood
        top, left = values.max(), 1 - population.beta
        crawling = len(betas) > CRAWL and betas[-1] < betas[-CRAWL] * np.exp(10 / meter.dim**0.5)
        rise = left if crawling else min(next_rise(values, KEPT), left)
        weights = shares(rise * (values - top))
        if rise < left:
            report(_leap_to_the_end(population, log_z, variance))
        log_z += rise * top + log_sum(rise * (values - top)) - np.log(len(values))
        variance += (len(values) / effective_size(weights) - 1) / size / (1.05 - population.memory)
        population.learn(weights)
        beta = 1.0 if rise == left else population.beta + rise
        population.advance(beta, weights, most_steps)
        trail.append(population.cloud.take(rng.integers(2 * size, size=size // 4)))
        betas.append(beta)
        first = betas[0]
        meter.bar.at("annealing", 0.6 - 0.55 * (np.log(beta) / np.log(first) if first < 1 else 0))
        if beta == 1:
            break
    population.learn(population.cloud.weights)
    estimate = Estimate(
        population.cloud, float(log_z), float(2 * np.sqrt(variance + 1 / size)), size / 2
    )
    report(estimate)
    mixture, population.size = population.mixture, size // 2
    for _ in range(RISES_BEYOND):
        values = population.cloud.log_likelihood
        rise = next_rise(values, KEPT_BEYOND)
        if rise > 1e100:
            break
        weights = shares(rise * (values - values.max()))
        population.learn(weights)
        population.advance(population.beta + rise, weights, min(most_steps, 6))
    return Annealed(estimate, mixture, Cloud.join(trail), population.cloud)


def _leap_to_the_end(population: _Population, log_z: float, variance: float) -> Estimate:
    """What to say if stopped now. What is left of the climb is at most about the spread of ln L."""
    cloud, left = population.cloud, 1 - population.beta
    logs = left * cloud.log_likelihood
    weights = shares(logs)
    ess = effective_size(weights) / 2
    unseen = min(logs.max() - np.median(logs), 1e100) if ess < 20 else 2 / np.sqrt(ess)
    return Estimate(
        Cloud(cloud.points, cloud.log_likelihood, weights),
        float(log_z + log_sum(logs) - np.log(len(logs))),
        float(2 * np.sqrt(variance) + unseen),
        ess,
    )
