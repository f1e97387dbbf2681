"""Planned points against evenly spaced ones: `python -m benchmarks.planning.campaigns [SEEDS]`.

Both sides grow one data set and stop as soon as it reaches the goal. A grid posterior that does not
use jeffreys judges them after every point. A planned campaign starts from the prior, and goes round
design, measure and update in batches. An even one takes both ends and then halves every gap in
turn. For a harder comparison, even grids are also tried afresh at each of 80 sizes: only the first
that succeeds is counted, and all the measurements of those that failed are free.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

import jeffreys as jf
from benchmarks.planning.cases import middles

MOST = 3000
EVEN_SEEDS = 300  # those campaigns are cheap


def decay(x, height, place):
    return height * np.exp(-x / place)


def resonance(x, height, place):
    """Its full width at half height is a twentieth of the range."""
    return height / (1 + ((x - place) / 0.025) ** 2)


@dataclass(frozen=True)
class Campaign:
    """The goal is `place` to within `precision`, or else a strong verdict against no signal."""

    curve: Callable
    span: tuple[float, float]
    places: tuple[float, float]
    true_places: tuple[float, float]
    sigma: float
    precision: float | None

    def reached(self, x, y, every=False):
        """By all the points; or, for `every` number of them, by the first so many."""
        places, heights = middles(*self.places, 600), middles(0.5, 1.5, 20)[:, None]
        shapes = self.curve(x[:, None], 1, places)
        sums = np.cumsum([y[:, None] * shapes, shapes**2], axis=1)[:, 0 if every else -1 :, None]
        logs = (heights * sums[0] - heights**2 * sums[1] / 2) / self.sigma**2
        top = logs.max(axis=(1, 2))
        shares = np.exp(np.maximum(logs - top[:, None, None], -50)).mean(axis=1)
        if self.precision is None:
            return top + np.log(shares.mean(axis=1)) > 5
        shares /= shares.sum(axis=1, keepdims=True)
        return shares @ places**2 - (shares @ places) ** 2 < self.precision**2

    def measure(self, x, place, rng):
        return self.curve(x, 1, place) + self.sigma * rng.standard_normal(len(x))

    def even(self, place, rng):
        halved = [int(f"{k:012b}"[::-1], 2) / 4096 for k in range(1, MOST - 1)]
        x = np.interp([0, 1, *halved], [0, 1], self.span)
        y = self.measure(x, place, rng)
        for size in (128, 256, 512, MOST):
            if (reached := self.reached(x[:size], y[:size], every=True)).any():
                return reached.argmax() + 1
        return MOST

    def afresh(self, place, rng):
        for size in np.unique(np.geomspace(2, MOST, 80).astype(int)):
            x = np.linspace(*self.span, size)
            if self.reached(x, self.measure(x, place, rng)):
                break
        return size

    def planned(self, place, rng):
        priors = {"height": jf.Uniform(0.5, 1.5), "place": jf.Uniform(*self.places)}
        known = jf.Model(self.curve, priors)
        goal = {"parameters": "place"} if self.precision else {}
        known = known if self.precision else {"signal": known, "none": jf.Model("0*x")}
        candidates, x, y = np.linspace(*self.span, 81), np.empty(0), np.empty(0)
        while len(x) < MOST:
            n = max(5, len(x) // 3)
            plan = jf.design(known, candidates, self.sigma, n=n, draws=1024, seed=rng, **goal)
            results = self.measure(plan.x, place, rng)
            for index in rng.permutation(n):
                x, y = np.append(x, plan.x[index]), np.append(y, results[index])
                if self.reached(x, y):
                    return len(x)
            if len(x) > n:
                known = known.update(plan.data(results))
            else:
                begin = jf.fit if self.precision else jf.compare
                known = begin(known, plan.data(results), seed=rng, progress=False)
        return MOST

    def count(self, way, seed):
        """How many measurements it takes."""
        rng = np.random.default_rng(seed)
        return way(rng.uniform(*self.true_places), rng)


CAMPAIGNS = {
    "lifetime to 3%": Campaign(decay, (0, 8), (0.3, 3), (1, 1), 0.04, 0.03),
    "resonance position to 0.003": Campaign(resonance, (0, 1), (0.1, 0.9), (0.1, 0.9), 0.2, 0.003),
    "resonance, strong verdict": Campaign(resonance, (0, 1), (0.1, 0.9), (0.1, 0.9), 0.5, None),
}


def main(seeds=20, text=""):
    for name, campaign in CAMPAIGNS.items():
        if text in name:
            planned = [campaign.count(campaign.planned, seed) for seed in range(int(seeds))]
            print(f"{name}: planned {np.mean(planned):.1f} ± {stats.sem(planned):.1f}", end="")
            print(f" (median {np.median(planned):g}, worst {max(planned)})")
            for way in (campaign.even, campaign.afresh):
                counts = [campaign.count(way, seed) for seed in range(EVEN_SEEDS)]
                ratio = np.mean(planned) / np.mean(counts)
                error = ratio * np.hypot(*(stats.sem(c) / np.mean(c) for c in (planned, counts)))
                print(f"  {way.__name__} {np.mean(counts):.1f}: ratio {ratio:.2f} ± {error:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
