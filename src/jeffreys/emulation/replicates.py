"""Merge runs at the same parameters into their mean, and learn the noise from their scatter."""

from dataclasses import dataclass

import numpy as np
import scipy

from jeffreys.arrays import Array, spans

SAME = 1e-9  # as a share of each parameter's range
POOLED_FREEDOM = 8  # the weight, in replicates, that each site gives to the others' scatter


@dataclass(frozen=True)
class Sites:
    """Distinct parameter sets, with the mean of each one's outputs and that mean's error."""

    design: Array
    outputs: Array
    sd: Array | None
    counts: Array  # how many runs each stands for
    rows: Array  # and the first of them

    def take(self, rows: slice | Array) -> Sites:
        sd = None if self.sd is None else self.sd[rows]
        return Sites(self.design[rows], self.outputs[rows], sd, self.counts[rows], self.rows[rows])

    def select(self, columns: Array) -> Sites:
        sd = None if self.sd is None else self.sd[:, columns]
        return Sites(self.design, self.outputs[:, columns], sd, self.counts, self.rows)


def site_of(design: Array) -> Array:
    """For each run, the number of its site, from 0."""
    unit = (design - design.min(axis=0)) / spans(design)
    # Neighbours along a direction that no grid is square to: no rounding boundary parts them.
    order = np.argsort(unit @ np.cos(1.0 + np.arange(unit.shape[1])), kind="stable")
    moved = np.abs(np.diff(unit[order], axis=0)).max(axis=1) > SAME
    site = np.empty(len(design), int)
    site[order] = np.r_[0, np.cumsum(moved)]
    return site


def merge_replicates(design: Array, outputs: Array, sd: Array | None) -> Sites:
    """One row for each site, in an order that does not depend on the order of the runs."""
    site = site_of(design)
    first, runs = np.unique(site, return_index=True, return_counts=True)[1:]
    if len(first) == len(design):
        return Sites(design, outputs, sd, np.ones(len(design)), np.arange(len(design))).take(first)
    members = scipy.sparse.csr_array((np.ones(len(site)), (site, np.arange(len(site)))))

    def total(values: Array) -> Array:
        return members @ np.nan_to_num(values)

    counts = total(1.0 * ~np.isnan(outputs))
    present = np.where(counts > 0, counts, np.nan)
    base = np.fmin.reduce(outputs)  # keeps a constant output exactly constant
    if sd is not None:
        least = np.where(sd > 0, sd, np.inf).min(axis=0)
        unit = np.where(np.isfinite(least), least, 1)
        weights = np.maximum(sd / unit, 1e-6) ** -2
        weight = np.where(counts > 0, total(weights), np.nan)
        means = base + total(weights * (outputs - base)) / weight
        return Sites(
            design[first], means, np.sqrt(total((weights * sd) ** 2)) / weight, runs, first
        )
    means = base + total(outputs - base) / present
    squares, freedom = total((outputs - means[site]) ** 2), np.maximum(counts - 1, 0)
    pooled = squares.sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
    variances = (squares + POOLED_FREEDOM * pooled) / (freedom + POOLED_FREEDOM)
    # A few replicates say too little about the other sites, whose noise the nugget then learns.
    variances *= (freedom > 0) | (freedom.sum(axis=0) >= POOLED_FREEDOM)
    noisy = (np.sqrt(pooled) > 1e3 * SAME * (np.fmax.reduce(outputs) - base)).any()
    return Sites(design[first], means, np.sqrt(variances / present) if noisy else None, runs, first)


def replicate_scatter(design: Array, outputs: Array) -> Array | None:
    """Each output's sd in one run, if replicates tell it."""
    sites = merge_replicates(design, outputs, None)
    if sites.sd is None:
        return None
    variances = sites.sd**2 * sites.counts[:, None]
    return np.sqrt(np.nansum(variances, axis=0) / np.maximum((variances >= 0).sum(axis=0), 1))
