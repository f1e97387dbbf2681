import json
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from jeffreys.cli import main

X = np.linspace(0, 2, 9)
Y = 1 + 2 * X + 0.2 * np.random.default_rng(3).standard_normal(9)
COLUMNS = ["data.csv", "--x", "energy", "--y", "yield", "--sigma", "error"]
STAR = ["--prior", "*=normal(0, 5)"]
LINE = ["--model", "line=a + b*x"]
COMPARE = ["compare", *COLUMNS, *LINE, "--model", "parabola=a + b*x + c*x^2", *STAR]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("data.csv", np.c_[X, Y, 0 * X + 0.2], delimiter=",", header="energy,yield,error")


@pytest.fixture
def command(capfd):
    """Runs a command, checks its exit status, and gives its JSON or else its complaint."""

    def command(*words, status=0):
        cut = words.index("--") if "--" in words else len(words)
        found = main([*words[:cut], "--json", *words[cut:]])
        out, err = capfd.readouterr()
        assert found == status, err
        if status == 2:
            assert out == ""
            assert "Traceback" not in err
            return err
        return json.loads(out, parse_constant=pytest.fail)

    return command


def exact(degree):
    basis = np.vander(X, degree + 1)
    return stats.multivariate_normal.logpdf(Y, cov=0.04 * np.eye(9) + 25 * basis @ basis.T)


def test_compare_gives_the_exact_evidences_and_a_figure(command):
    found = command(*COMPARE, "--plot", "bands.png", "--predict", "-1:1:3")
    assert found["format"] == 1
    assert found["matched"] == {"line": ["a", "b"], "parabola": ["a", "b", "c"]}
    assert [model["log_z"] for model in found["models"].values()] == pytest.approx(
        [exact(1), exact(2)]
    )
    assert found["models"]["line"].keys() >= {
        "log_z_error",
        "probability",
        "aic",
        "bic",
        "reliable",
    }
    assert found["models"]["line"]["parameters"]["b"].keys() >= {"mean", "sd"}
    assert found["prediction"]["x"] == [-1, 0, 1]
    assert Path("bands.png").read_bytes().startswith(b"\x89PNG")


def test_the_installed_command_prints_a_table_and_help_needs_no_numpy():
    done = subprocess.run(
        [sys.executable, "-m", "jeffreys", *COMPARE], capture_output=True, text=True
    )
    assert done.returncode == 0
    assert "evidence for line over parabola" in done.stdout
    words = [sys.executable, "-X", "importtime", "-m", "jeffreys", "--help"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert "compare" in done.stdout
    assert "numpy" not in done.stderr


def test_what_a_model_prints_stays_out_of_the_json(command):
    Path("m.py").write_text(
        "import os\nprint('loading')\nos.write(1, b'raw')\ndef f(x, a, b):\n    return a + b*x"
    )
    found = command("fit", *COLUMNS, "--model", "f=m.py:f", *STAR)["models"]["f"]
    assert found["log_z"] == pytest.approx(exact(1), abs=4 * found["log_z_error"])


def test_a_run_cut_short_has_status_3(command):
    found = command(
        "fit", *COLUMNS, "--model", "a*exp(b*x/4)^b", *STAR, "--max-calls", "300", status=3
    )
    assert not found["reliable"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*COMPARE, "--y", "yeild"], "Did you mean 'yield'"),
        (["compare", "absent.csv", *LINE, *STAR], "absent.csv"),
        (["compare", *COLUMNS, *LINE, "--prior", "a=normal(0, 5)"], "'b'"),
        (["compare", *COLUMNS, *STAR], "no model"),
        ([*COMPARE, *LINE], "'line' twice"),
        ([*COMPARE, "--model", "bad=__import__('os').getcwd()"], "Model 'bad'"),
        ([*COMPARE, "--model", "root=sqrt(a)*x"], "--invalid"),
        ([*COMPARE, "--plot", "figure.doc"], "figure.doc"),
        ([*COMPARE, "--read", "shete=2"], "Did you mean 'sheet'"),
        (["compare", "data.csv", "--y", "1", "--sigma", "1", *LINE, *STAR], "yield"),
        (["run", "absent.toml"], "absent.toml"),
    ],
)
def test_bad_input_gets_one_message_and_no_files(command, words, message):
    assert message in command(*words, "--out", "out", status=2)
    assert not [path for path in Path("out").glob("*") if path.name != "steps"]


def test_a_gap_names_its_line_and_the_option_that_passes_over_it(command):
    with open("data.csv", "a") as file:
        file.write("3,,0.2\n")
    message = command(*COMPARE, status=2)
    assert "line 11" in message
    assert "--skip-missing" in message
    found = command(*COMPARE, "--skip-missing")
    assert found["models"]["line"]["log_z"] == pytest.approx(exact(1))
    assert "line 11" in found["notes"][0]


@pytest.mark.parametrize(
    "table", ['Année;Größe "h"\n2001;1,1\n2002;2,3\n2003;2,9\n2004;4,2\n', None]
)
def test_the_starter_study_runs_as_it_stands(command, capfd, table):
    if table:
        Path("data.csv").write_text(table)
    assert main(["init", "data.csv", "--out", "work/study.toml"]) == 0
    assert main(["init", "data.csv", "--out", "work/study.toml"]) == 2
    capfd.readouterr()
    with open("work/study.toml", "a") as file:
        file.write("[report]\nwrite = false\n")
    assert command("run", "work/study.toml")["best"] == "line"
    assert main(["show", "work/study-results/comparison.nc", "--format", "latex"]) == 0
    assert "tabular" in capfd.readouterr().out


def test_a_saved_result_predicts_and_plans(command):
    fit = jf.fit(jf.polynomial(1, jf.Normal(0, 5)), jf.read_data("data.csv"), seed=1)
    fit.save("fit.nc")
    found = command("predict", "fit.nc", "--at", "1,5", "--observed", "--error", "0.5")
    assert found["prediction"]["sd"] == pytest.approx(
        np.hypot(fit.predict([1, 5]).sd, 0.5), rel=0.05
    )
    plan = command("design", "fit.nc", "--candidates", "-5:7:13", "--sigma", "0.1", "-n", "2")[
        "plan"
    ]
    assert sorted(plan["chosen"]) == [0, 12]


def test_a_program_is_simulated_emulated_and_calibrated(command):
    Path("sim.py").write_text(
        "import sys\nfor i in range(9):\n    print(1 + float(sys.argv[1]) * i / 4)"
    )
    prior = ["--prior", "b=uniform(1, 3)"]
    words = [
        "simulate",
        "-n",
        "12",
        "--store",
        "runs",
        *prior,
        "--",
        sys.executable,
        "-S",
        "sim.py",
        "{b}",
    ]
    assert command(*words)["runs"]["simulator"] == {"runs": 12, "failed": 0}
    found = command("emulate", "runs", "--data", *COLUMNS[:1], *COLUMNS[3:], *prior)
    slope = found["models"]["emulator"]["parameters"]["b"]
    assert slope["mean"] == pytest.approx(X @ (Y - 1) / (X @ X), abs=0.1 * slope["sd"])


def test_mix_weighs_two_series_by_their_errors(command):
    models = [
        "--model",
        "low=1",
        "--model",
        "high=3",
        "--theory-error",
        "low=x",
        "--theory-error",
        "high=1",
    ]
    found = command("mix", *models, "--predict", "1,2")
    assert found["prediction"]["mean"] == pytest.approx([2, 2.6])


@pytest.mark.parametrize(
    ("header", "options", "chosen"),
    [
        ("name zcmb dz mb dmb", [], ("zcmb", "mb", "dmb")),
        ("t t_err zero flux flux_err", [], ("t", "flux", "flux_err")),
        ("x x_err zero y error", [], ("x", "y", "error")),
        ("id z zero Vmag e_Vmag", ["--y", "Vmag"], ("z", "Vmag", "e_Vmag")),
    ],
)
def test_the_starter_study_pairs_a_value_with_its_own_error(header, options, chosen):
    np.savetxt("wide.txt", np.c_[1 + np.arange(9), 1 + X, 0 * X, Y, 0.1 + X / 9], header=header)
    assert main(["init", "wide.txt", *options]) == 0
    data = tomllib.loads(Path("study.toml").read_text())["data"]
    assert (data["x"], data["y"], data["sigma"]) == chosen


def test_a_prediction_beside_its_saved_result_leaves_that_summary_alone(command):
    Path("out").mkdir()
    jf.fit(jf.polynomial(1, jf.Normal(0, 5)), jf.read_data("data.csv"), seed=1).save("out/fit.nc")
    Path("out/summary.json").write_text("of the fit")
    found = command("predict", "out/fit.nc", "--at", "1,5", "--out", "out")
    assert Path("out/summary.json").read_text() == "of the fit"
    assert str(Path("out/prediction-report.html")) in found["files"]


@pytest.mark.parametrize(
    "options", [["--read", "skip_rows=a"], ["--y", "1.5"], ["--read", "shet=2"]]
)
def test_a_bad_option_of_init_is_named(options, capfd):
    assert main(["init", "data.csv", *options]) == 2
    assert options[1].partition("=")[0] in capfd.readouterr().err


def test_one_rival_of_a_saved_comparison_is_picked_and_remedies_name_options(command):
    models = {"line": jf.polynomial(1, jf.Normal(0, 5)), "flat": jf.polynomial(0, jf.Normal(0, 5))}
    jf.compare(models, jf.read_data("data.csv"), seed=1).save("both.nc")
    flat = command("predict", "both.nc", "--at", "9", "--model", "flat")["prediction"]
    assert flat["mean"] == pytest.approx([Y.mean()], abs=0.01)
    message = command("predict", "both.nc", "--at", "9", "--error", "1", status=2)
    assert "--error describes a new measurement: add --observed." in message
    design = ["design", "both.nc", "--candidates", "1,9", "--error", "1", "--parameter", "a1"]
    assert "--model NAME" in command(*design, status=2)
    assert command(*design, "--model", "line")["plan"]["chosen"] == [1]


def test_design_passes_on_what_the_new_measurements_are_like(command):
    design = ["design", *COLUMNS, *LINE, *STAR, "--candidates", "1,9", "-n", "2"]
    assert command(*design, "--error", "1")["plan"]["chosen"] == [1, 1]
    assert command(*design, "--error", "1", "--no-repeats")["plan"]["chosen"] in ([0, 1], [1, 0])
    Path("cov.txt").write_text("0.0001 0\n0 10000\n")
    assert command(*design, "--error", "0.1", "--error-cov", "cov.txt")["plan"]["chosen"] == [0, 0]
    lopsided = ["--error-low", "0.1", "--error-high", "0.2", "--saturation", "6"]
    assert command(*design, *lopsided)["plan"]["chosen"] == [0, 0]


def test_design_heeds_every_goal_to_reach_or_refuses(command):
    design = ["design", *COLUMNS, *LINE, *STAR, "--candidates", "0,2", "--error", "0.2", "--reach"]
    errors = command(*design, "a=0.05", "--reach", "b=0.02")["plan"]["errors_after"]
    assert errors["a"] <= 0.05 and errors["b"] <= 0.02
    for goals in (["a=0.05", "0.9"], ["0.9", "a=0.05"], ["0.8", "0.9"]):
        assert "the only one" in command(*design, goals[0], "--reach", goals[1], status=2)
    assert "'a' twice" in command(*design, "a=0.05", "--reach", "a=0.1", status=2)
    rivals = command(*design, "0.3", "--model", "parabola=a + b*x + c*x^2", "--candidates", "0,9")
    assert "30% chance" in rivals["plan"]["needed"]["goal"]
