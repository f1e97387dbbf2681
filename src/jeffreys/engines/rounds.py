"""One measurement of ln Z under a frozen mixture.

The mixture's responsibilities divide the posterior into strata, and each stratum is bridged on its
own, between fresh draws from its component and chains that stay in it. So the chains never have to
cross between modes, and a light stratum gets enough points to show whether it is really light.
"""

from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array
from jeffreys.densities import log_phi_of_rows, log_sum
from jeffreys.engines.bridge import bridge
from jeffreys.engines.chains import Chains, Pace
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.space import Space
from jeffreys.engines.weighted import Cloud, Estimate, pick, shares

FORGOTTEN = 0.18
STATES = 3  # kept of each chain
KEPT_CELLS = 2_000_000  # coordinates of draws. Beyond these only their weights are kept
LARGEST_BATCH = 20_000
TRUST = 100
"""About how many independent points the chains count for, unless they are leant on. Chains may lag
but fresh draws cannot, so the chains only speak for what the draws would seldom reach."""


@dataclass(frozen=True)
class Picture:
    """The posterior as far as it is known: a mixture and weighted points, in some coordinates."""

    space: Space
    mixture: Mixture
    cloud: Cloud


def allot(masses: Array, total: float, least: int) -> Array:
    """How many points each stratum gets: by its mass, with more than its due for a light one."""
    fair = 0.65 * masses / masses.sum() + 0.35 * np.sqrt(masses) / np.sqrt(masses).sum()
    return np.maximum(total * fair, least).astype(int)


class Round:
    """Runs `n_chains` chains from the picture's points. `draw` then gives the estimate.

    With `leaning`, the chains run all their steps and count in full.
    """

    def __init__(
        self,
        picture: Picture,
        n_chains: int,
        most_steps: int,
        pace: Pace,
        leaning: bool,
        rng: np.random.Generator,
    ) -> None:
        mixture, cloud = picture.mixture, picture.cloud
        self.space, self.mixture, self._rng = picture.space, mixture, rng
        own = mixture.responsibilities(cloud.points) * cloud.weights
        self.masses = self._expected = own.sum(axis=1) / own.sum()
        counts = allot(self.masses, n_chains, 10 + mixture.dim)
        self._trust = np.inf if leaning else allot(self.masses, 0.6 * TRUST, 3 + mixture.dim // 2)
        rows = np.concatenate([pick(w, n, rng) for w, n in zip(own, counts, strict=True)])
        labels = np.arange(len(mixture)).repeat(counts)
        self.chains = chains = Chains(self.space, mixture, cloud.take(rows), labels, pace)
        states: list[Cloud] = []
        ratios, done = [], 0.0
        while done < 1:
            chains.step(rng, single=leaning and chains.steps % 3 == 2)
            forgotten = 0 if leaning else np.log(chains.memory + 1e-9) / np.log(FORGOTTEN)
            done = max(forgotten, chains.steps / most_steps)
            if done >= 0.5 + len(states) / (2 * STATES - 2):
                states.append(chains.snapshot())
                ratios.append(chains.log_ratios + mixture.log_shares[labels])
        self._states, self._chain_ratios = Cloud.join(states), np.array(ratios)
        self._draws: list[Cloud] = []
        self._ratios, self._strata = np.empty(0), np.empty(0, int)

    @property
    def n_draws(self) -> int:
        return len(self._ratios)

    def draw(self, count: float) -> None:
        """Take more draws, and bring the estimate up to date."""
        mixture = self.mixture
        counts = allot(self.masses, count, 1 if self.n_draws else 15 * (3 + mixture.dim))
        strata = self._rng.permutation(np.arange(len(mixture)).repeat(counts))
        ratios = [self._ratios]
        for labels in np.array_split(strata, 1 + len(strata) // LARGEST_BATCH):
            points = mixture.draw(labels, self._rng)
            values = self.space(points)
            base = (
                log_phi_of_rows(points) - mixture.log_density(points) + mixture.log_shares[labels]
            )
            ratios.append(values + base)
            if sum(kept.points.size for kept in self._draws) < KEPT_CELLS:
                self._draws.append(Cloud.even(points, values))
        self._ratios, self._strata = np.concatenate(ratios), np.concatenate([self._strata, strata])
        self._solve()

    def _solve(self) -> None:
        labels = self.chains.labels
        found = bridge(self._ratios, self._strata, self._chain_ratios, labels, self._trust)
        self.masses, self.variances = shares(found.log_z), found.variance
        of_draws = found.of_draws * self.masses[self._strata]
        of_chains = found.of_chains * self.masses[labels]
        ess = 1 / (of_draws @ of_draws + (of_chains.sum(axis=0) ** 2).sum())
        whole = Cloud.join([*self._draws, self._states])
        kept = len(whole.points) - of_chains.size
        weights = np.concatenate([of_draws[:kept] * self.n_draws / kept, of_chains.ravel()])
        self.estimate = Estimate(
            Cloud(whole.points, whole.log_likelihood, weights / weights.sum()),
            float(log_sum(found.log_z)),
            float(np.sqrt(self.masses**2 @ self.variances)),
            float(ess),
        )
        self.strata = np.concatenate([self._strata[:kept], np.tile(labels, len(of_chains))])
        """The stratum of each of the estimate's points."""
        ratios = np.concatenate([self._ratios[:kept], self._chain_ratios.ravel()])
        self.log_ratios = ratios - self.mixture.log_shares[self.strata] - self.estimate.log_z
        """ln (posterior/mixture) at each of them."""
        excess = (self._chain_ratios - found.log_z[labels]).mean(axis=0)
        self.misfits = np.bincount(labels, excess) / np.bincount(labels)
        """Each stratum's Kullback–Leibler divergence from its component."""

    @property
    def misfit(self) -> float:
        return float(self.masses @ self.misfits)

    @property
    def fringe(self) -> float:
        """The share of the posterior in which one draw weighs over a thousandth of them all."""
        heavy = self.log_ratios > np.log(max(10, self.n_draws / 1000))
        return float(self.estimate.cloud.weights @ heavy)

    @property
    def alive(self) -> Cloud:
        """The estimate's points, less those of no weight."""
        return self.estimate.cloud.only(self.estimate.cloud.weights)

    @property
    def growing(self) -> bool:
        """Whether a stratum has proved much heavier than expected, and may not have finished."""
        masses = np.log(self.masses + 1e-300)
        growth = masses - np.log(self._expected + 1e-300)
        heavier = growth > 0.7 + 2 * np.sqrt(self.variances)
        return bool((heavier & (masses + np.minimum(growth, 3) > np.log(0.01))).any())
