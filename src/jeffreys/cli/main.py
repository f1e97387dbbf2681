"""Run a command, print what it found, and say by the exit status how it went."""

import atexit
import gc
import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import jeffreys as jf
from jeffreys.cli import documents
from jeffreys.cli.arguments import build
from jeffreys.errors import JeffreysError, OptionError

DONE, BAD_INPUT, NOT_RELIABLE, INTERRUPTED = 0, 2, 3, 130
# As Python takes it: as a study file does, and as the other commands do.
REMEDIES = {
    "jf.load(path, function=...)": ('functions = ["file.py:name"]', "--function file.py:name"),
    "design(ranking[name], ...)": ('using = "NAME"', "--model NAME"),
}


def main(words: Sequence[str] | None = None) -> int:
    """The ``jeffreys`` command."""
    if words is None:
        _collect_seldom()
    words = list(sys.argv[1:] if words is None else words)
    arguments = build().parse_args(_with_negative_values(words or ["--help"]))
    try:
        text, status = {"init": _init, "show": _show}.get(arguments.command, _work)(arguments)
    except JeffreysError as error:
        from jeffreys.display import blocks_as_text

        print(f"error: {blocks_as_text([_as_typed(str(error), arguments)])}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Interrupted. Finished runs and steps are kept.", file=sys.stderr)
        return INTERRUPTED
    try:
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status


def _collect_seldom() -> None:
    """The libraries' own objects are never garbage, and searching them takes a tenth of a run."""
    gc.set_threshold(2000, 10, 100)
    atexit.register(gc.freeze)


def _with_negative_values(words: list[str]) -> list[str]:
    """``--at -1:1:20`` as ``--at=-1:1:20``, which argparse would otherwise take for an option."""
    joined: list[str] = []
    for word in words:
        follows_option = joined and re.fullmatch(r"--[\w-]+", joined[-1]) and "--" not in joined
        if follows_option and re.match(r"-\.?\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _as_typed(message: str, arguments: Namespace) -> str:
    """A remedy that names a Python argument, in the form that this command takes."""
    message = message.removeprefix("The study: ")
    message = re.sub(r"^(Simulator|Emulator|Model) '(simulator|emulator)': ", "", message)
    for python, (in_study, in_shell) in REMEDIES.items():
        message = message.replace(python, in_study if arguments.command == "run" else in_shell)
    if arguments.command == "run":
        return re.sub(r"\b(\w+)=(True|False)\b", lambda m: f"{m[1]} = {m[2].lower()}", message)

    def typed(match: re.Match[str]) -> str:
        if match[1] == "sigma" and message.startswith(("predict: ", "design: ")):
            return "--error " if hasattr(arguments, "error") else match[0]
        if match[1].startswith("sigma_") and message.startswith("design: "):
            return f"--error-{match[1].removeprefix('sigma_')} "
        if not hasattr(arguments, match[1]):
            return f"--read {match[0]}" if hasattr(arguments, "read") else match[0]
        return f"--{match[1].replace('_', '-')}{'' if match[2] else ' '}"

    from jeffreys.study.schema import DataFile

    keys = {
        *DataFile.model_fields,
        "dataset",
        "observed",
        "invalid",
        "same",
        "retry",
        "patience",
        "max_calls",
        "max_seconds",
    }
    # Followed by a number, such a word is a parameter with its value.
    message = re.sub(rf"(?<![\w(])({'|'.join(keys)})=(?![-\d])(True)?", typed, message)
    return re.sub(r"(--[\w-]+) (?=[.,]?(?:\s|$))", r"\1", message)


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """What a user's code prints, even from Fortran or a worker, stays out of our output."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _work(arguments: Namespace) -> tuple[str, int]:
    from jeffreys.study.publishing import check_figure_path, pictured, write_figure

    out, plot = getattr(arguments, "out", None), getattr(arguments, "plot", None)
    if plot:
        check_figure_path(Path(plot))
    options = documents.options(arguments)
    study: Path | dict
    if arguments.command == "run":
        study = Path(arguments.study)
        out, options["fresh"] = out or study.parent / f"{study.stem}-results", arguments.fresh
    else:
        study = documents.DOCUMENTS[arguments.command](arguments)
    with _stdout_to_stderr():
        results = jf.run_study(study, out, seed=arguments.seed, **options)
        if plot:
            shown = results.plan if arguments.command == "design" else pictured(results)
            if shown is None:
                raise OptionError("These results have no figure. Leave out --plot.")
            write_figure(shown, Path(plot))
            results.files.append(Path(plot))
        text = json.dumps(results.to_dict(), indent=1) if arguments.json else str(results)
    return text, DONE if results.reliable else NOT_RELIABLE


def _init(arguments: Namespace) -> tuple[str, int]:
    from jeffreys.study.starter import write_starter

    columns = write_starter(documents.data(arguments), Path(arguments.out))
    advice = "Check its columns, models and priors, then run it."
    return f"Wrote {arguments.out}, with {columns}. {advice}", DONE


def _show(arguments: Namespace) -> tuple[str, int]:
    result = (jf.read_runs if Path(arguments.result).is_dir() else jf.load)(arguments.result)
    text = (
        str(result) if arguments.format == "text" else getattr(result, f"to_{arguments.format}")()
    )
    return text, DONE if getattr(result, "reliable", True) else NOT_RELIABLE
