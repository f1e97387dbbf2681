"""The commands and their options. Nothing heavy is imported here, so that help is instant."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from typing import Any

from jeffreys import __version__

EXAMPLE = """\
example:
  jeffreys compare data.csv --x energy --y yield --sigma error \\
      --model "line=a + b*x" --model "parabola=a + b*x + c*x^2" --prior "*=normal(0, 5)"

exit status: 0 done, 2 bad input, 3 done but not reliable"""
POINTS = "LOW:HIGH:N, a list such as 1,2,5, or a table"


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip() and value.strip()):
        raise ArgumentTypeError(f"{text!r} has no name or no value. Write NAME=VALUE.")
    return name.strip(), value.strip()


def column(text: str) -> int | float | str:
    """A position, a number, or else a name or a formula."""
    for kind in (int, float):
        try:
            return kind(text) if any(map(str.isdigit, text)) else text
        except ValueError:
            pass
    return text


def _repeated(group: Any, flag: str, metavar: str, help: str, type: Any = pair) -> None:
    group.add_argument(flag, action="append", type=type, metavar=metavar, help=help)


def _data(parser: ArgumentParser, sigma: bool = True) -> None:
    group = parser.add_argument_group("data", "A column is a name, a position from 0 or a formula.")
    _repeated(group, "--x", "COLUMN", "repeat it for several inputs", column)
    group.add_argument("--y", type=column, metavar="COLUMN", help="the measured values")
    _repeated(group, "--sigma", "COLUMN", "their errors, or a number such as 0.1", column)
    group.add_argument("--cov", metavar="FILE", help="their covariance")
    _repeated(group, "--where", "CONDITION", "the rows to keep", str)
    _repeated(group, "--compute", "NAME=FORMULA", "a new column")
    group.add_argument(
        "--skip-missing", action="store_true", default=None, help="leave out rows with gaps"
    )
    _repeated(group, "--read", "KEY=VALUE", "any other key of a study's [data], such as sheet=2")


def _priors(group: Any) -> None:
    _repeated(group, "--prior", "NAME=PRIOR", "such as a=normal(0, 5); * serves all that have none")


def _models(parser: ArgumentParser, models: bool = True) -> None:
    group = parser.add_argument_group("models")
    if models:
        _repeated(group, "--model", "NAME=FORMULA", "or NAME=file.py:function", str)
    _priors(group)
    group.add_argument("--noise", help="such as gaussian(scatter=s), student_t(dof=4) or poisson")
    group.add_argument(
        "--discrepancy",
        nargs=2,
        metavar=("AMPLITUDE", "LENGTH"),
        help="a Gaussian process for the theory's error: numbers, or names with priors",
    )
    group.add_argument("--tolerance", type=float, help="the wanted error of ln Z (0.02)")
    group.add_argument(
        "--expensive", action="store_true", default=None, help="spend CPU to save calls"
    )
    group.add_argument("--max-calls", type=int, metavar="N", help="for each model")
    group.add_argument("--max-seconds", type=float, metavar="S", help="for each model")
    group.add_argument("--invalid", choices=["raise", "reject"], help="what NaN from a model means")


def _running(
    parser: ArgumentParser, out: str | None = "a folder for the report and results"
) -> None:
    group = parser.add_argument_group("running and output")
    group.add_argument("--seed", type=int, help="0, unless a study says otherwise")
    group.add_argument("--workers", type=int, metavar="N", help="local processes")
    group.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler")
    group.add_argument("--json", action="store_true", help="print one JSON object")
    group.add_argument("--quiet", action="store_true", help="show no progress bar")
    if out:
        group.add_argument("--out", metavar="FOLDER", help=out)
        group.add_argument("--plot", metavar="FILE", help="the main figure, as .png, .pdf or .svg")


def _foreseeing(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("new measurements")
    _repeated(group, "--function", "FILE.py:NAME", "hand a saved result its Python function", str)
    group.add_argument("--dataset", help="which data set of a joint fit")
    for name, meaning in (("error", "its σ"), ("trials", "binomial"), ("exposure", "Poisson")):
        group.add_argument(f"--{name}", type=column, help=f"{meaning}: a number, column or formula")
    return group


def build() -> ArgumentParser:
    style: dict[str, Any] = {"formatter_class": RawDescriptionHelpFormatter, "allow_abbrev": False}
    about = "Fit rival models, weigh them by their evidence, emulate, mix and plan."
    parser = ArgumentParser(prog="jeffreys", description=about, epilog=EXAMPLE, **style)
    parser.add_argument("--version", action="version", version=f"jeffreys {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, help: str, **options: Any) -> ArgumentParser:
        description = f"{help[0].upper()}{help[1:]}."
        return commands.add_parser(name, help=help, description=description, **style, **options)

    compare = command(
        "compare", "fit models to a table, and weigh them", aliases=["fit"], epilog=EXAMPLE
    )
    compare.add_argument("data", help="a table of measurements")
    _repeated(compare, "--prior-odds", "NAME=ODDS", "a model's odds; the others have 1")
    compare.add_argument("--predict", metavar="POINTS", help=POINTS)
    for add in (_data, _models, _running):
        add(compare)

    run = command("run", "do all that a study file orders")
    run.add_argument("study", help="a TOML file")
    run.add_argument("--fresh", action="store_true", help="reuse no earlier step")
    _running(run, "for the report and results (STUDY-results, beside the study)")

    init = command("init", "write a starter study for a table")
    init.add_argument("data", help="a table of measurements")
    init.add_argument("--out", default="study.toml", metavar="FILE", help="(study.toml)")
    _data(init)

    _simulate(command("simulate", "run a simulator over its priors, keeping each run"))
    _emulate(command("emulate", "emulate a simulator from its runs, and calibrate it"))

    mix = command("mix", "combine models into one prediction")
    mix.add_argument("data", nargs="?", help="measurements; precision weighting needs none")
    mix.add_argument("--method", help="by default, the one that validates best")
    _repeated(mix, "--over", "COLUMN", "an input that the weights vary with", str)
    _repeated(mix, "--theory-error", "NAME=FORMULA", "a model's own standard deviation")
    _repeated(mix, "--holds", "NAME=CONDITION", "where a model holds; or NAME=LOW:HIGH")
    mix.add_argument("--predict", metavar="POINTS", help=POINTS)
    for add in (_data, _models, _running):
        add(mix)

    predict = command("predict", "predict from a saved result")
    predict.add_argument("result", help="a .nc file")
    predict.add_argument(
        "--at", metavar="POINTS", help=f"{POINTS} (of parameters, for an emulator)"
    )
    predict.add_argument(
        "--model", metavar="NAME", help="one of a comparison's; else their average"
    )
    _foreseeing(predict).add_argument(
        "--observed", action="store_true", default=None, help="add the noise"
    )
    _running(predict)

    _design(command("design", "choose what to measure next"))
    show = command("show", "print a saved result")
    show.add_argument("result", help="a .nc file, or a store of runs")
    show.add_argument("--format", choices=["text", "latex", "markdown", "csv"], default="text")
    return parser


def _simulate(parser: ArgumentParser) -> None:
    parser.add_argument(
        "simulator", nargs="+", help="FILE.py:NAME; or, after --, a program with {name} for values"
    )
    parser.add_argument(
        "-n", "--n", type=int, required=True, help="runs, with those already stored"
    )
    parser.add_argument("--store", required=True, metavar="FOLDER", help="where runs are kept")
    _priors(parser)
    parser.add_argument("--design", choices=["sobol", "lhs"])
    parser.add_argument("--grid", metavar="POINTS", help=f"where the outputs lie: {POINTS}")
    _repeated(parser, "--output-name", "NAME", "repeat it to name each output", str)
    parser.add_argument("--patience", type=int, metavar="N", help="stop if the first N fail (8)")
    parser.add_argument("--timeout", type=float, metavar="S", help="kill a run after this long")
    for flag, meaning in (
        ("--retry", "run failed runs again"),
        ("--same", "accept a changed simulator"),
    ):
        parser.add_argument(flag, action="store_true", default=None, help=meaning)
    group = parser.add_argument_group("for a program")
    group.add_argument("--template", metavar="FILE", help="its input, with {name} for values")
    group.add_argument("--input", metavar="NAME", help="what to call the filled template")
    group.add_argument("--output", metavar="NAME", help="the file that it writes (standard output)")
    group.add_argument("--column", type=int, help="the column of outputs, from 0")
    _repeated(group, "--files", "FILE", "a file to link into each run's folder", str)
    group.add_argument("--keep", action="store_true", default=None, help="keep each run's folder")
    _running(parser, out=None)


def _emulate(parser: ArgumentParser) -> None:
    parser.add_argument("design", help="a table with one run a row, or a store of runs")
    parser.add_argument("outputs", nargs="?", help="a table with one run a row")
    parser.add_argument("--sd", metavar="FILE", help="the outputs' Monte Carlo errors")
    parser.add_argument("--grid", metavar="POINTS", help=f"where the outputs lie: {POINTS}")
    _repeated(parser, "--without", "OUTPUT", "an output to leave out", column)
    parser.add_argument("--sensitivity", action="store_true", default=None, help="Sobol indices")
    parser.add_argument("--data", metavar="FILE", help="measurements to calibrate against")
    parser.add_argument("--ranges", metavar="FILE", help="a table of uniform priors' ends")
    parser.add_argument(
        "--history-match", action="store_true", default=None, help="what is ruled out"
    )
    parser.add_argument("--suggest", type=int, metavar="K", help="choose the next K runs")
    parser.add_argument("--predict", metavar="POINTS", help=f"after calibrating: {POINTS}")
    _data(parser)
    _models(parser, models=False)
    _running(parser)


def _design(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        help="measurements to fit, or a saved .nc result (--model NAME picks one of its rivals)",
    )
    group = _foreseeing(parser)
    group.add_argument("--candidates", metavar="POINTS", help=POINTS)
    for flag, meaning in {
        "--error-low": "the error downwards, in place of --error",
        "--error-high": "the error upwards",
        "--error-x": "how far the true x scatters about the one chosen",
        "--detection-limit": "a result below this is only an upper limit",
        "--saturation": "a result above this is only a lower limit",
    }.items():
        group.add_argument(flag, type=column, metavar="VALUE", help=meaning)
    group.add_argument("--error-cov", metavar="FILE", help="the candidates' shared errors")
    group.add_argument(
        "--no-repeats", action="store_const", const=False, help="choose each candidate once at most"
    )
    group.add_argument("--cost", type=column, help="a number, column or formula")
    group.add_argument("-n", "--n", type=int, help="how many to choose")
    group.add_argument("--budget", type=float, help="the most that they may cost")
    _repeated(group, "--parameter", "NAME", "learn about this one; the rest are nuisance", str)
    group.add_argument("--prediction-at", metavar="POINTS", help="learn about the value there")
    _repeated(group, "--reach", "NAME=SD", "an error bar to reach, or a verdict's chance", str)
    for add in (_data, _models, _running):
        add(parser)
