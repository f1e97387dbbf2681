"""Conditioning, against the blocks of the joint precision."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jeffreys.covariance import Covariance, Given

SETS, KNOWN, NEW = 3, 5, 2
RNG = np.random.default_rng(0)
BASIS = RNG.normal(size=(KNOWN + NEW, 2))


@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize("dense", [True, False])
def test_an_update_is_the_conditional_of_the_joint(fixed, dense):
    size, old, new = KNOWN + NEW, slice(0, KNOWN), slice(KNOWN, KNOWN + NEW)
    variances = RNG.uniform(0.5, 2, size if fixed else (SETS, size))
    shared = Covariance.dense(BASIS @ BASIS.T) if dense else Covariance.low_rank(BASIS)
    joint, residual = Covariance.diagonal(variances) + shared, RNG.normal(size=(SETS, KNOWN))
    given = Given(joint.take(old).factorise(KNOWN), residual)
    mean, cov = given.update(joint.between(new, old), joint.take(new).matrix(NEW))
    precision = np.linalg.inv(joint.matrix(size))
    expected = np.linalg.inv(precision[..., new, new])
    assert_allclose(cov, expected)
    assert_allclose(mean, -(expected @ precision[..., new, old] @ residual[..., None])[..., 0])
