"""Resuming, on the problem θ ~ N(0, 1), y = 0 ~ N(θ, 1)."""

import subprocess
import sys
import time

import numpy as np
import pytest

import jeffreys as jf
from jeffreys.engines import Target
from jeffreys.fitting import checkpoint
from jeffreys.fitting.checkpoint import Checkpoint

PRIORS = {"theta": jf.Normal(0, 1)}


def gaussian(y):
    return lambda theta: -0.5 * (theta[:, 0] - y) ** 2 - 0.5 * np.log(2 * np.pi)


def infer(function=None, priors=PRIORS, **options):
    return jf.infer(function or gaussian(0), priors, vectorized=True, **{"seed": 1} | options)


def assert_identical(one, other):
    assert (one.log_z, one.log_z_error, one.calls) == (other.log_z, other.log_z_error, other.calls)
    np.testing.assert_array_equal(one.samples["theta"], other.samples["theta"])


def test_a_fit_cut_off_anywhere_resumes_to_the_unbroken_result(tmp_path):
    path, unbroken = tmp_path / "fit.checkpoint", infer()
    assert_identical(infer(checkpoint=path), unbroken)
    whole = path.read_bytes()
    for size in (0, 20, 100, len(whole) // 20, len(whole) // 2, len(whole) - 3, len(whole)):
        path.write_bytes(whole[:size])
        assert_identical(infer(checkpoint=path), unbroken)


SCRIPT = """
import os, numpy as np, jeffreys as jf
calls = 0
def log_likelihood(theta):
    global calls
    calls += 1
    if calls == int(os.environ["DIE_AT"]):
        os.kill(os.getpid(), 9)
    return -0.5 * theta[0] ** 2 - 0.5 * np.log(2 * np.pi)
result = jf.infer(log_likelihood, {"theta": jf.Normal(0, 1)}, seed=1, checkpoint="file")
print(repr(result.log_z), result.calls, calls)
"""


def test_a_fit_that_was_killed_goes_on(tmp_path, monkeypatch):
    def run(die_at):
        monkeypatch.setenv("DIE_AT", str(die_at))
        return subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True)

    unbroken = jf.infer(lambda t: -0.5 * t[0] ** 2 - 0.5 * np.log(2 * np.pi), PRIORS, seed=1)
    assert run(unbroken.calls * 2 // 3).returncode == -9
    log_z, calls, fresh = map(float, run(0).stdout.split())
    assert (log_z, calls) == (unbroken.log_z, unbroken.calls)
    assert fresh < calls


def test_a_fit_stopped_by_a_limit_goes_on_with_its_own_seed(tmp_path):
    stopped = infer(checkpoint=tmp_path / "file", seed=None, max_calls=1500)
    resumed = infer(checkpoint=tmp_path / "file", seed=None)
    assert_identical(resumed, infer(seed=stopped.seed))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"function": gaussian(3)}, "the model"),
        ({"function": lambda theta: -np.abs(theta[:, 0])}, "the model"),
        ({"priors": {"theta": jf.Normal(0, 2)}}, "the priors"),
        ({"tolerance": 0.05}, "the options"),
        ({"seed": 2}, "another seed"),
    ],
)
def test_a_stale_resume_is_refused_with_the_cause(tmp_path, change, cause):
    infer(checkpoint=tmp_path / "file", max_calls=1500)
    with pytest.raises(jf.StorageError, match=cause):
        infer(checkpoint=tmp_path / "file", **change)


def test_other_data_are_refused(tmp_path):
    model = jf.Model(lambda x, theta: theta + 0 * x, PRIORS)
    jf.fit(model, jf.Data([0], [0], sigma=1), checkpoint=tmp_path / "file", max_calls=1500)
    with pytest.raises(jf.StorageError, match="the data"):
        jf.fit(model, jf.Data([0], [3], sigma=1), checkpoint=tmp_path / "file")


def test_a_change_in_a_file_that_the_model_reads_is_caught(tmp_path):
    def reading(theta):
        return gaussian(float((tmp_path / "y").read_text()))(theta)

    (tmp_path / "y").write_text("0")
    infer(reading, checkpoint=tmp_path / "file", max_calls=1500)
    (tmp_path / "y").write_text("3")
    with pytest.raises(jf.StorageError, match="no longer gives"):
        infer(reading, checkpoint=tmp_path / "file")


def test_a_slow_batch_is_saved_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "PIECE_SECONDS", 0.0)
    points = np.arange(2000.0)[:, None]

    def slow(z):
        time.sleep(1e-4 * len(z))
        if z.max() > 1990 and not (tmp_path / "mended").exists():
            raise KeyboardInterrupt
        return -z[:, 0]

    with Checkpoint(tmp_path / "file", {}, 1) as first, pytest.raises(KeyboardInterrupt):
        first.wrap(Target(1, slow)).log_likelihood(points)
    (tmp_path / "mended").touch()
    with Checkpoint(tmp_path / "file", {}, 1) as second:
        values = second.wrap(Target(1, slow)).log_likelihood(points)
    np.testing.assert_array_equal(values, -points[:, 0])
    assert 0 < second.replayed < 2000


def test_a_replay_that_diverges_calls_afresh_and_says_so(tmp_path):
    for shift in (0, 1e-15):
        with Checkpoint(tmp_path / "file", {}, 1) as saved:
            points = np.full((5, 1), 1 + shift)
            values = saved.wrap(Target(1, lambda z: z[:, 0])).log_likelihood(points)
    np.testing.assert_array_equal(values, points[:, 0])
    assert saved.replayed == 0 and "another path" in saved.warnings[0]


def test_rivals_have_their_own_checkpoints_in_an_update(tmp_path):
    models = {text: jf.Model(text, {"a": jf.Normal(0, 1)}) for text in ("sin(a)", "tanh(a)")}
    data = jf.Data([0], [0.3], sigma=1)
    jf.compare(models, data, seed=1).update(data, checkpoint=tmp_path / "file")
    assert len(list(tmp_path.glob("file.????????"))) == 2
