import os
import subprocess
import sys
import time

import numpy as np
import pytest

import jeffreys as jf
from jeffreys.campaigns.program import fill, parse_numbers

UNIT = {"a": jf.Uniform(0, 1)}


def script(folder, text):
    (folder / "model.sh").write_text(text)
    return ["sh", "model.sh"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    psutil = pytest.importorskip("psutil")
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_templates_keep_every_digit_and_leave_other_braces():
    text = '&in a={a}, b={v[1]:6.2f} v={v} / {"k": {n:d}} {{a}} { }'
    values = {"a": 0.1 + 0.2, "v": np.array([1.0, 2.0]), "n": 3}
    assert fill(text, values) == '&in a=0.30000000000000004, b=  2.00 v=1.0 2.0 / {"k": 3} {a} { }'


@pytest.mark.parametrize(
    ("text", "column", "numbers"),
    [
        ("# header\n1 2.5D+01, 3\n 1.0-103 ! tiny\n", None, [1, 25, 3, 1e-103]),
        ("0.1 5\n0.2 6\n", 1, [5, 6]),
        ("mass = 1.5\nwidth: -2\nr0 3\n", None, {"mass": 1.5, "width": -2, "r0": 3}),
        ("inf 1\n", None, [np.inf, 1]),
    ],
)
def test_output_formats(text, column, numbers):
    assert parse_numbers(text, column) == numbers


@pytest.mark.parametrize("text", ["1.0 ******", "converged in 5 steps\n1.0", "1,,3"])
def test_garbage_is_not_read_as_numbers(text):
    with pytest.raises(ValueError, match="not a number"):
        parse_numbers(text)


def test_each_run_has_its_own_folder_and_no_shell_sees_its_arguments(tmp_path):
    (tmp_path / "deck").write_text("{a}\n")
    (tmp_path / "table").write_text("7\n")
    command = script(tmp_path, "cat input.txt - table >> out; test \"$1\" = '$(exit 1); *'")
    program = jf.Program(
        [*command, "$(exit 1); *"], "deck", output="out", files=["table"], base=tmp_path
    )
    runs = jf.simulate(program, UNIT, 6, store=tmp_path / "runs", seed=1)
    np.testing.assert_array_equal(runs.outputs, np.c_[runs.design, runs.design, np.full(6, 7)])
    assert not list((tmp_path / "runs/work").iterdir())


def test_crashes_hangs_and_garbage_are_recorded_with_their_logs(tmp_path):
    command = script(
        tmp_path,
        """echo "started at $1" >&2
        case $1 in
            0) echo 1.5 ;;
            1) echo 1.5; exit 3 ;;
            2) kill -KILL $$ ;;
            3) echo '*****' ;;
            4) trap '' TERM; sleep 600 & echo $! > child; wait ;;
        esac""",
    )
    program = jf.Program([*command, "{k}"], base=tmp_path)
    options = {"design": "lhs", "timeout": 3, "store": tmp_path / "runs", "seed": 1}
    runs = jf.simulate(program, {"k": jf.Integer(0, 4)}, 5, **options)
    failures = {int(runs.design[failure.index, 0]): failure for failure in runs.failures}
    for k, reason in enumerate(["status 3", "signal 9", "not a number", "limit of 3 s"], 1):
        assert reason in failures[k].reason and f"started at {k}" in failures[k].log
    assert runs.outputs[~runs.failed].tolist() == [[1.5]]
    (child,) = (tmp_path / "runs/work").glob("*/child")
    wait_until(lambda: is_gone(int(child.read_text())))


def test_a_program_does_not_outlive_a_killed_command(tmp_path):
    script(tmp_path, f"echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 600")
    code = "import jeffreys as jf; jf.Program(['sh', 'model.sh'])()"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as command:
        wait_until((tmp_path / "pid").exists)
        os.kill(command.pid, 9)
    wait_until(lambda: is_gone(int((tmp_path / "pid").read_text())))


def test_an_edited_script_is_another_simulator(tmp_path):
    def run(text):
        program = jf.Program([*script(tmp_path, text), "{a}"], base=tmp_path)
        return jf.simulate(program, UNIT, 2, store=tmp_path / "runs")

    run("echo $1")
    run("echo $1")
    with pytest.raises(jf.StorageError, match=r"model\.sh"):
        run("echo -$1")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: jf.Program("echo {a}"), "list of arguments"),
        (lambda: jf.Program(["./no-such-model"]), "Cannot find"),
        (lambda: jf.Program(["echo"], "no-such-template"), "no file"),
        (lambda: jf.Program(["echo"], output="../out"), "own folder"),
        (lambda: jf.Program(["echo", "{A}"]), "Did you mean 'a'"),
        (lambda: jf.Program(["echo", "1"]), "takes none"),
        (lambda: jf.Program(["echo", "{a:d}"]), "Cannot fill in"),
    ],
)
def test_bad_programs_are_refused(make, cause):
    with pytest.raises(jf.JeffreysError, match=cause):
        jf.simulate(make(), UNIT, 2)


def test_a_store_notices_a_change_within_a_linked_folder(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/value").write_text("1")
    command = [*script(tmp_path, "cat tables/value"), "{a}"]
    program = jf.Program(command, files=["tables"], base=tmp_path)
    for n in (2, 3):
        jf.simulate(program, UNIT, n, store=tmp_path / "runs")
    (tmp_path / "tables/value").write_text("2")
    with pytest.raises(jf.StorageError, match="tables"):
        jf.simulate(program, UNIT, 4, store=tmp_path / "runs")
