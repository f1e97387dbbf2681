import numpy as np
import pytest

import jeffreys as jf


def test_implausibility_counts_the_emulators_own_error():
    design = np.linspace(0, 1, 12)
    emulator = jf.emulate(jf.Runs({"a": design}, np.sin(40 * design**2) + 3 * design), seed=1)
    there = emulator.predict([0.6])
    mean, sd = there.mean.item(), there.sd.item()
    # The measurement's error equals the emulator's, and it lies two of their total away.
    data = jf.Data(y=[mean + 2 * np.sqrt(2) * sd], sigma=sd)
    found = jf.history_match(emulator, {"a": jf.Normal(0.6, 1e-7)}, data, seed=1)
    assert found.least[0] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(("size", "unit"), [(0.4, "m"), (40, "cm"), (4, "%")])
def test_a_discrepancy_is_converted_to_the_unit_of_y(size, unit):
    units = pytest.importorskip("astropy.units")
    design = np.linspace(0, 10, 12)
    emulator = jf.emulate(jf.Runs({"a": design}, design), seed=1)
    data, discrepancy = jf.Data(y=[10.0] * units.m, sigma=0.3), size * units.Unit(unit)
    found = jf.history_match(emulator, {"a": jf.Normal(9, 1e-7)}, data, discrepancy=discrepancy)
    assert found.least[0] == pytest.approx(1 / np.hypot(0.3, 0.4), abs=0.01)
    with pytest.raises(jf.DataError, match="does not convert"):
        jf.history_match(emulator, {"a": jf.Uniform(0, 10)}, data, discrepancy=1 * units.s)
