import numpy as np
from numpy.testing import assert_allclose

from jeffreys.emulation.replicates import merge_replicates


def test_repeated_runs_become_their_mean_with_its_standard_error():
    outputs = np.array([1.0, 2, 3, 6])[:, None]
    sites = merge_replicates(np.repeat([[0.0], [1]], 4, axis=0), np.r_[outputs, outputs + 10], None)
    assert_allclose(np.sort(sites.outputs.ravel()), [3, 13])
    assert_allclose(sites.sd, outputs.std(ddof=1) / 2)
