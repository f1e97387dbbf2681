"""Limits, interruption, progress and repeatability."""

import numpy as np
import pytest

import jeffreys as jf
from jeffreys.display import progress
from jeffreys.engines import Limits, Target, integrate, meter, rounds
from jeffreys.parallel.threads import libraries

PRIORS = dict.fromkeys("ab", jf.Uniform(-10, 10))
LOG_Z = np.log(2 * np.pi * 0.01 / 400)


def peak(theta):
    return -0.5 * ((theta / 0.1) ** 2).sum(axis=-1)


def infer(function=peak, **options):
    return jf.infer(function, PRIORS, vectorized=True, **{"seed": 1, "progress": False} | options)


def batches(**limits):
    asked = []

    def recording(points):
        asked.append(points.tobytes())
        return peak(points)

    integrate(Target(2, recording), Limits(progress=False, **limits), np.random.default_rng(1))
    return asked


def test_a_limit_ends_the_calls_without_changing_them():
    whole = batches()
    assert batches(max_seconds=1e6) == whole
    for most in (100, 3000, 9000):
        cut = batches(max_calls=most)
        assert 0 < len(cut) < len(whole) and cut == whole[: len(cut)]


@pytest.mark.parametrize("most", [30, 300, 3000, 6000, 12_000])
def test_max_calls_is_kept_and_the_rough_answer_is_honest(most):
    result = infer(max_calls=most)
    assert result.calls <= most and not result.reliable and "max_calls" in result.warnings[0]
    assert abs(result.log_z - LOG_Z) < 4 * result.log_z_error


def test_max_seconds(monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr(meter.time, "monotonic", lambda: next(clock))
    result = integrate(
        Target(2, peak), Limits(max_seconds=60, progress=False), np.random.default_rng(1)
    )
    assert result.stopped and not result.reliable and "max_seconds" in result.warnings[0]


@pytest.mark.parametrize("after", [500, 3000, 9000])
def test_ctrl_c_returns_what_is_known(after):
    calls = 0

    def interrupted(theta):
        nonlocal calls
        if (calls := calls + len(theta)) > after:
            raise KeyboardInterrupt
        return peak(theta)

    result = infer(interrupted)
    assert not result.reliable and "interrupted" in result.warnings[0]
    assert abs(result.log_z - LOG_Z) < 4 * result.log_z_error


def test_a_finer_tolerance_is_met():
    result = infer(tolerance=0.001)
    assert result.log_z_error <= 0.001 and abs(result.log_z - LOG_Z) < 4 * result.log_z_error


def test_expensive_saves_calls():
    assert infer(expensive=True).calls < 0.6 * infer().calls


def test_the_bar_waits_and_can_be_turned_off(monkeypatch, capsys):
    for patience, wanted, shown in ((1e6, True, False), (0, False, False), (0, True, True)):
        monkeypatch.setattr(progress, "LOG_PATIENCE", patience)
        infer(progress=wanted)
        output = capsys.readouterr()
        assert not output.out and ("calls" in output.err) == shown


def test_the_likelihood_keeps_its_blas_threads_and_the_engine_has_one(monkeypatch):
    def threads():
        return {library.num_threads for library in libraries().lib_controllers}

    def noting(seen, function):
        return lambda *given: seen.update(threads()) or function(*given)

    ours, theirs = set(), set()
    monkeypatch.setattr(rounds, "bridge", noting(ours, rounds.bridge))
    target = Target(2, noting(theirs, lambda z: -(z**2).sum(axis=1)))
    with libraries().limit(limits=2):
        integrate(target, Limits(progress=False), np.random.default_rng(0))
        assert (ours, theirs, threads()) == ({1}, {2}, {2})
