"""The one covariance type behind every Gaussian density in the package."""

from jeffreys.covariance.conditioning import Given
from jeffreys.covariance.factors import Factor
from jeffreys.covariance.roots import jacobi_svd, triangular_root
from jeffreys.covariance.terms import Covariance, FactorCache

__all__ = ["Covariance", "Factor", "FactorCache", "Given", "jacobi_svd", "triangular_root"]
