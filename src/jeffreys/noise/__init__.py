"""Noise models: the normalised density of a measurement, given a theory's prediction."""

from jeffreys.noise.base import Measure, Noise
from jeffreys.noise.continuous import Continuous
from jeffreys.noise.counts import Binomial, Poisson
from jeffreys.noise.distribution import Distribution
from jeffreys.noise.gaussian import Gaussian, GaussianDistribution
from jeffreys.noise.limits import Clipped, clipped, measure_data
from jeffreys.noise.lognormal import LogNormalNoise
from jeffreys.noise.parsing import parse_noise
from jeffreys.noise.robust import Outliers, StudentT

__all__ = [
    "Binomial",
    "Clipped",
    "Continuous",
    "Distribution",
    "Gaussian",
    "GaussianDistribution",
    "LogNormalNoise",
    "Measure",
    "Noise",
    "Outliers",
    "Poisson",
    "StudentT",
    "clipped",
    "measure_data",
    "parse_noise",
]
