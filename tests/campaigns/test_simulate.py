import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import spatial, stats

import jeffreys as jf
from jeffreys.campaigns import read_runs
from jeffreys.priors import JointPrior

BOX = {"a": jf.Uniform(0, 1), "b": jf.Uniform(0, 1)}


def plane(a, b):
    return [a + b, a - b]


def test_outputs_belong_to_their_rows_and_the_design_follows_the_priors():
    priors = {"a": jf.Normal(3, 2), "b": jf.LogUniform(1, 100), "c": 5}
    runs = jf.simulate(lambda a, b, c: {"sum": a + b + c, "pair": [a, b]}, priors, 256, seed=1)
    a, b = runs.design.T
    assert (runs.names, runs.output_names) == (("a", "b"), ("sum", "pair[0]", "pair[1]"))
    np.testing.assert_array_equal(runs.outputs, np.c_[a + b + 5, a, b])
    assert stats.kstest(a, stats.norm(3, 2).cdf).statistic < 1.01 / 256
    assert stats.kstest(b, stats.loguniform(1, 100).cdf).statistic < 1.01 / 256


def test_vectors_integers_hyperparameters_and_seeds_reach_the_simulator():
    seeds = []

    def simulator(v, k, seed):
        seeds.append(seed)
        return [*v, [10, 20, 30][k]]

    priors = {"s": jf.Uniform(1, 2), "v": jf.Normal(0, "s", size=2), "k": jf.Integer(0, 2)}
    runs = jf.simulate(simulator, priors, 16, seed=1)
    assert runs.names == ("v[0]", "v[1]", "k")
    np.testing.assert_array_equal(runs.outputs, runs.design * [1, 1, 10] + [0, 0, 10])
    assert len(set(seeds)) == 16


def test_a_store_keeps_the_grid_and_its_names(tmp_path):
    jf.simulate(plane, BOX, 4, x={"Z": [1, 2], "N": [3, 4]}, store=tmp_path)
    runs = read_runs(tmp_path)
    assert (runs.x.tolist(), runs.x_names) == ([[1, 3], [2, 4]], ("Z", "N"))


def test_constraints_are_kept():
    prior = JointPrior(BOX, ["a < b"])
    a, b = jf.simulate(plane, prior, 50, seed=1).design.T
    assert len(a) == 50 and (a < b).all()


def test_a_latin_hypercube_is_stratified_and_maximin_when_extended(tmp_path):
    first = jf.simulate(plane, BOX, 20, design="lhs", store=tmp_path, seed=1).design
    both = jf.simulate(plane, BOX, 40, design="lhs", store=tmp_path).design
    np.testing.assert_array_equal(both[:20], first)
    for design in (first, both):
        n = len(design)
        assert (np.arange(n) == np.sort((design * n).astype(int), axis=0).T).all()
        plain = [stats.qmc.LatinHypercube(2, rng=seed).random(n) for seed in range(100)]
        assert spatial.distance.pdist(design).min() > max(
            spatial.distance.pdist(points).min() for points in plain
        )


def test_extending_repeats_nothing_and_equals_one_campaign(tmp_path):
    calls = []

    def counted(a, b):
        calls.append(a)
        return plane(a, b)

    for n in (10, 25, 5, 25):
        runs = jf.simulate(counted, BOX, n, store=tmp_path, seed=3)
        assert len(runs) == n
    assert len(calls) == 25
    np.testing.assert_array_equal(runs.outputs, jf.simulate(plane, BOX, 25, seed=3).outputs)
    np.testing.assert_array_equal(read_runs(tmp_path).outputs, runs.outputs)


def test_workers_change_nothing():
    def uneven(a, b):
        time.sleep(0.01 * (a > 0.5))
        return plane(a, b)

    alone = jf.simulate(uneven, BOX, 12, seed=1).outputs
    with ThreadPoolExecutor(3) as threads:
        for options in ({"workers": 2}, {"executor": threads}):
            np.testing.assert_array_equal(
                jf.simulate(uneven, BOX, 12, seed=1, **options).outputs, alone
            )


def test_a_reused_buffer_is_copied():
    buffer = np.empty(2)

    def reusing(a, b):
        buffer[:] = a, b
        return buffer

    runs = jf.simulate(reusing, BOX, 5, seed=1)
    np.testing.assert_array_equal(runs.outputs, runs.design)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"priors": BOX | {"b": jf.Uniform(0, 2)}}, r"other priors \(changed: b\)"),
        ({"priors": JointPrior(BOX, "a < b")}, r"other priors \(changed: the constraints\)"),
        ({"simulator": eval("lambda a, b: [a + b, a * b]")}, "another simulator"),
    ],
)
def test_a_store_of_something_else_is_refused_unless_vouched_for(tmp_path, change, cause):
    usual = {"simulator": eval("lambda a, b: [a + b, a - b]"), "priors": BOX, "store": tmp_path}
    jf.simulate(**usual, n=4, seed=1)
    with pytest.raises(jf.StorageError, match=cause):
        jf.simulate(**usual | change, n=6)
    assert len(jf.simulate(**usual | change, n=6, same=True)) == 6
    assert len(jf.simulate(**usual | change, n=7)) == 7
    with pytest.raises(jf.StorageError, match="seed=1"):
        jf.simulate(**usual | change, n=7, seed=2)


def test_a_store_knows_constraints_by_what_they_keep(tmp_path):
    def run(constraint):
        return jf.simulate(plane, JointPrior(BOX, constraint), 4, store=tmp_path)

    run("a < b")
    run(lambda a, b: b > a)
    for other in ("a < b + 0.01", ()):
        with pytest.raises(jf.StorageError, match="the constraints"):
            run(other)


GARBAGE = {
    "raised ZeroDivisionError": lambda: 1 / 0,
    "raised SystemExit": lambda: sys.exit(3),
    "no finite number": lambda: [np.nan, np.inf],
    "must hold real numbers": lambda: "oops",
    "None": lambda: None,
    "shape (2, 2)": lambda: np.eye(2),
    "3 outputs": lambda: [1, 2, 3],
}


@pytest.mark.parametrize(("reason", "garbage"), GARBAGE.items())
def test_a_bad_run_is_recorded_and_the_rest_go_on(reason, garbage):
    runs = jf.simulate(lambda a, b: garbage() if a < 0.25 else plane(a, b), BOX, 16, seed=1)
    np.testing.assert_array_equal(runs.failed, runs.design[:, 0] < 0.25)
    assert [failure.index for failure in runs.failures] == np.flatnonzero(runs.failed).tolist()
    assert reason in runs.failures[0].reason
    assert reason in str(runs)


def test_failures_are_repeated_only_on_request(tmp_path):
    licence = tmp_path / "licence"

    def licensed(a, b):
        return plane(a, b) if a < 0.5 else [float(licence.read_text()), 0]

    options = {"n": 8, "store": tmp_path / "runs", "seed": 1}
    index = jf.simulate(licensed, BOX, **options).failures[0].index
    assert "FileNotFoundError" in (tmp_path / f"runs/logs/run-{index:06d}.log").read_text()
    licence.write_text("1")
    assert jf.simulate(licensed, BOX, **options).failed.sum() == 4
    assert jf.simulate(licensed, BOX, **options, retry=True).failed.sum() == 0


def test_if_the_first_runs_all_fail_it_stops_and_a_mended_simulator_may_follow(tmp_path):
    calls = []

    def broken(a, b):
        calls.append(a)
        raise ValueError("no such cross section")

    with pytest.raises(jf.SimulatorError, match="no such cross section"):
        jf.simulate(broken, BOX, 100, store=tmp_path)
    assert len(calls) == 8
    assert not jf.simulate(plane, BOX, 10, store=tmp_path).failed.any()


def test_a_full_disk_is_not_blamed_on_the_run(tmp_path):
    def writing(a, b):
        if a > 0.5 and not (tmp_path / "room").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        return a

    with pytest.raises(jf.StorageError, match="disk full"):
        jf.simulate(writing, BOX, 8, store=tmp_path, seed=1)
    (tmp_path / "room").touch()
    assert not jf.simulate(writing, BOX, 8, store=tmp_path).failed.any()


def test_a_function_that_hangs_or_crashes_is_ended_and_leaves_its_log():
    def treacherous(a):
        print("pid", os.getpid())
        if a < 0.25:
            time.sleep(600)
        if a > 0.75:
            os.kill(os.getpid(), 9)
        return a

    runs = jf.simulate(treacherous, {"a": BOX["a"]}, 4, timeout=3, seed=1)
    hung, crashed = sorted(runs.failures, key=lambda failure: runs.design[failure.index, 0])
    assert "limit of 3 s" in hung.reason and "signal 9" in crashed.reason
    with pytest.raises(ProcessLookupError):
        os.kill(int(hung.log.split()[1]), 0)


CAMPAIGN = """
import os, sys, time
import jeffreys as jf

def simulator(a, b):
    with open("calls", "a") as log:
        print(a, file=log)
    BODY
    return [a + b, a - b]

jf.simulate(simulator, {"a": jf.Uniform(0, 1), "b": jf.Uniform(0, 1)}, 32, store="runs", seed=1)
"""


def start(folder, body):
    script = CAMPAIGN.replace("BODY", body)
    return subprocess.Popen([sys.executable, "-c", script], cwd=folder, stderr=subprocess.PIPE)


def test_a_run_that_keeps_killing_the_command_is_set_apart(tmp_path):
    statuses = []
    for _ in range(3):
        command = start(tmp_path, "if 0.5 < a < 0.53125: os.kill(os.getpid(), 9)")
        command.communicate()
        statuses.append(command.returncode)
    assert statuses == [-9, -9, 0]
    runs = read_runs(tmp_path / "runs")
    assert len((tmp_path / "calls").read_text().split()) == 32 + 2
    expected = jf.simulate(plane, BOX, 32, seed=1).outputs
    assert runs.failed.sum() == 1
    np.testing.assert_array_equal(runs.outputs[~runs.failed], expected[~runs.failed])


def test_two_commands_on_one_store_repeat_and_corrupt_nothing(tmp_path):
    commands = [start(tmp_path, "time.sleep(0.02)") for _ in range(2)]
    for command in commands:
        message = command.communicate()[1]
        assert command.returncode == 0 or b"Another command" in message
    assert len((tmp_path / "calls").read_text().split()) == 32
    expected = jf.simulate(plane, BOX, 32, seed=1).outputs
    np.testing.assert_array_equal(read_runs(tmp_path / "runs").outputs, expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n": 0}, "whole number"),
        ({"design": "sobel"}, "Did you mean 'sobol'"),
        ({"timeout": -1}, "seconds"),
        ({"simulator": lambda a, c: a}, "'c' has no prior"),
        ({"simulator": lambda a, beta=1: a}, "'b' has a prior"),
        ({"simulator": "model.exe"}, "not a simulator"),
        ({"x": [1, 2, 3]}, "3 were expected"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(jf.JeffreysError, match=cause):
        jf.simulate(**{"simulator": plane, "priors": BOX, "n": 4} | options)
