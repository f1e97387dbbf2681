"""A model is a prior, a predictor and a noise. With data, it gives a likelihood."""

from jeffreys.models.discrepancy import Discrepancy, GaussianProcess
from jeffreys.models.joint import joint
from jeffreys.models.likelihood import Likelihood
from jeffreys.models.model import Model, polynomial

__all__ = ["Discrepancy", "GaussianProcess", "Likelihood", "Model", "joint", "polynomial"]
