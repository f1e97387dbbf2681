"""From importance weights to what one simulated result teaches."""

from dataclasses import dataclass, fields

import numpy as np

from jeffreys.arrays import Array

PARTICLES = 256
WIDE = 0.5  # a gap between the bounds on ln p(y) that shows the draws to be too few


@dataclass
class Weighed:
    """The posteriors after B results.

    Attributes:
        log_evidence, doubt: ln p(y), and its likely bias.
        fit: The posterior mean of ln p(y | θ).
        particles: Equally weighted draws of the quantities, (B, P, q).
        labels: Equal for copies of one draw.
        refined: Whether the posterior was sampled afresh.
        rough: Whether no method could resolve it.
    """

    log_evidence: Array
    doubt: Array
    fit: Array
    ess: Array
    particles: Array
    labels: Array
    refined: Array
    rough: Array

    @classmethod
    def of(cls, logs: Array, fits: Array, quantities: Array, rng: np.random.Generator) -> Weighed:
        """From log weights (B, M) that add up to the evidence, and quantities (1 or B, M, q)."""
        count, top = len(logs), np.fmax(logs.max(axis=1), -1e300)
        relative = (logs - top[:, None]).clip(min=-40)
        weights = np.exp(relative, dtype=np.float32)
        sums = weights.cumsum(axis=1, dtype=float)
        total = sums[:, -1]
        ess = np.where(top > -1e300, total**2 / np.vecdot(weights, weights), 0)
        places = (np.arange(PARTICLES) + rng.random((count, 1))) / PARTICLES * total[:, None]
        labels = np.array([row.searchsorted(own) for row, own in zip(sums, places, strict=True)])
        each = np.arange(count)[:, None]
        fits = np.fmax(fits[each, labels], -1e30)
        fit = fits.mean(axis=1)
        # This takes out the bias that normalising by the weights' own sum leaves.
        fit += ((fits - fit[:, None]) * weights[each, labels]).mean(axis=1) / total
        particles, no = quantities[each % len(quantities), labels], np.zeros(count, bool)
        return cls(top + np.log(total), np.zeros(count), fit, ess, particles, labels, no, no.copy())

    @classmethod
    def joined(cls, parts: list[Weighed]) -> Weighed:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def put(self, rows: Array, other: Weighed, kept: Array) -> None:
        """Take over those results of `other`, which are `rows` here, that are marked `kept`."""
        for field in fields(self):
            getattr(self, field.name)[rows[kept]] = getattr(other, field.name)[kept]

    def gap(self, own: Array) -> Array:
        """How far ln p(y) rises if the draw that made the result, of log weight `own`, is added."""
        return np.logaddexp(own - self.log_evidence, 0)

    def bracket(self, own: Array, share: Array | float) -> Array:
        """Move ln p(y) to the middle of its two bounds, and return the gap between them.

        Without the true draw, which is a `share` of all, ln p(y) comes out too low on average. With
        it, it comes out too high, by the same amount to first order.
        """
        gap = self.gap(own)
        self.log_evidence += (np.minimum(gap, WIDE) - np.log1p(-share)) / 2
        self.doubt = np.minimum(gap, 1) ** 2 / 2
        return gap
