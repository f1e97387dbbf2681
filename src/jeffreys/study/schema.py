"""The sections and keys of a study file."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from jeffreys.study.section import (
    ByDataset,
    Column,
    Count,
    Errors,
    Options,
    PerPoint,
    Positive,
    Priors,
    Section,
    Texts,
)


class File(Section):
    """A file, with the options that say how it is written."""

    file: str
    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    keep_empty_rows: bool = False
    sheet: Column | None = None
    hdu: Column | None = None
    table: Column | None = None

    @classmethod
    def spelt_out(cls, written: Any) -> Any:
        return {"file": written} if isinstance(written, str) else written


class TableFile(File):
    """A file, with all the options of `read_table`."""

    where: str | list[str] | dict[str, Any] | None = None
    compute: dict[str, str] | None = None
    skip_missing: bool = False
    names: list[str] | None = None
    units: dict[str, str] | None = None
    transpose: bool = False


class DataFile(TableFile):
    """The arguments of `read_data`."""

    x: Column | list[Column] | None = None
    y: Column | None = None
    sigma: Errors | None = None
    cov: File | None = None
    sigma_low: Errors | None = None
    sigma_high: Errors | None = None
    sigma_x: Errors | None = None
    upper_limit: Column | None = None
    lower_limit: Column | None = None
    confidence: Column | float | None = None
    allow_missing: bool = False


class Points(Section):
    """Values of x: a list, columns by name, a range or a file."""

    values: list[float] | list[str] | list[list[float]] | None = None
    columns: dict[str, list[float] | list[str] | float | str] | None = None
    start: float | None = Field(None, alias="from")
    to: float | None = None
    n: Count = 100
    log: bool = False
    file: TableFile | None = None

    @classmethod
    def spelt_out(cls, written: Any) -> Any:
        if isinstance(written, str):
            return {"file": written}
        if isinstance(written, int | float | list):
            return {"values": written if isinstance(written, list) else [written]}
        return written

    @model_validator(mode="after")
    def _one_form(self) -> Points:
        forms = self.given("values", "columns", "file")
        ends = len(self.given("start", "to"))
        if ends == 1 or len(forms) + bool(ends) != 1 or (forms and self.given("n", "log")):
            raise ValueError(
                "Give a list of values, a file, {from = 0, to = 1, n = 50} or {columns = {...}}."
            )
        if self.log and min(self.start or 0, self.to or 0) <= 0:
            raise ValueError("A range with log = true needs ends above zero.")
        return self


PROGRAM_KEYS = ("template", "input", "output", "column", "read", "files", "keep")


class Simulator(Section):
    function: str | None = None
    command: list[str] | None = None
    template: str | None = None
    input: str = "input.txt"
    output: str | None = None
    column: int | None = None
    read: str | None = None
    files: list[str] = []
    keep: bool = False
    priors: Priors = {}
    n: Count | None = None
    design: Literal["sobol", "lhs"] = "sobol"
    store: str | None = None
    timeout: Positive | None = None
    patience: Count = 8
    retry: bool = False
    same: bool = False
    x: Points | None = None
    output_names: list[str] | None = None


class Emulator(Section):
    simulator: str | None = None
    store: str | None = None
    design: TableFile | None = None
    outputs: TableFile | None = None
    sd: TableFile | None = None
    x: Points | None = None
    transform: Literal["none", "sqrt", "log"] | None = None
    components: Count | None = None
    tolerance: Positive | None = None
    priors: Priors = {}
    ranges: TableFile | None = None
    without: list[Column] = []
    validation: bool = True
    sensitivity: bool = False


class Discrepancy(Section):
    """A Gaussian process, or the theory's own standard deviation as `sd` or `function`."""

    sd: str | float | None = None
    function: str | None = None
    amplitude: str | float | None = None
    length: str | float | list[str | float] | None = None
    kernel: str = "squared_exponential"
    over: list[str] | None = None
    datasets: list[str] | None = None

    @classmethod
    def spelt_out(cls, written: Any) -> Any:
        return {"sd": written} if isinstance(written, str | int | float) else written

    @model_validator(mode="after")
    def _one_form(self) -> Discrepancy:
        keys = self.given(but=("datasets",)).keys()
        is_process = keys >= {"amplitude", "length"} and not keys & {"sd", "function"}
        if not (is_process or keys in ({"sd"}, {"function"})):
            raise ValueError(
                "Give amplitude and length for a Gaussian process, or sd, or function."
            )
        return self


class Model(Section):
    formula: ByDataset | None = None
    function: ByDataset | None = None
    emulator: ByDataset | None = None
    polynomial: Annotated[int, Field(ge=0)] | None = None
    simulator: str | None = None
    budget: Count | None = None
    priors: Priors = {}
    noise: ByDataset | None = None
    discrepancy: Discrepancy | None = None
    constraints: Texts = []
    derived: dict[str, str] = {}
    linear: Texts = []
    vectorized: bool | None = None
    history_match: bool = False
    suggest: Count | None = None


class Compare(Section):
    models: list[str] | None = None
    prior_odds: dict[str, Positive] = {}


class Checks(Section):
    loo: bool = False
    predictive: bool = False
    prior_sensitivity: bool | list[str] = False
    tension: bool | list[str] = False
    nested: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = []


class Series(Section):
    """The arguments of `truncation`. `orders` holds a formula or a column for each order."""

    orders: dict[str, str]
    x: Points | None = None
    ratio: str | float
    reference: str | float = 1.0
    priors: Priors = {}
    correlated: bool | None = None
    length: str | float | list[str | float] | None = None
    kernel: str = "squared_exponential"
    nugget: Positive = 1e-6
    learn_at: Points | None = None
    skip: list[int] = []
    over: list[str] | None = None
    dof: float = 0
    scale: Positive = 1.0


class Mix(Section):
    models: list[str] | None = None
    method: str | None = None
    over: list[str] | None = None
    holds: dict[str, str | list[float]] | None = None
    on: Literal["densities", "means"] | None = None
    correlation: float | list[list[float]] | None = None
    priors: Priors | None = None
    shared: list[str] = []
    own_error: bool | None = None
    prior_odds: dict[str, Positive] | None = None
    components: Count | None = None
    x: Points | None = None
    folds: Count = 5


class Measurement(Section):
    """New measurements, and the result that foresees them."""

    using: str | None = None
    model: str | None = None
    functions: Texts = []
    dataset: str | None = None
    sigma: PerPoint | None = None
    cov: File | None = None
    trials: PerPoint | None = None
    exposure: PerPoint | None = None
    background: PerPoint | None = None


class Predict(Measurement):
    x: Points | None = None
    observed: bool = False
    discrepancy: bool = True

    @property
    def points(self) -> Points | None:
        return self.x


class Design(Measurement):
    candidates: Points | None = None
    sigma_low: PerPoint | None = None
    sigma_high: PerPoint | None = None
    sigma_x: PerPoint | None = None
    detection_limit: PerPoint | None = None
    saturation: PerPoint | None = None
    cost: PerPoint = 1.0
    n: Count | None = None
    budget: Positive | None = None
    repeats: bool = True
    parameters: Texts | None = None
    prediction_at: Points | None = None
    reach: float | dict[str, Positive] | None = None
    draws: Count | None = None

    @property
    def points(self) -> Points | None:
        return self.candidates


class Report(Section):
    write: bool = True
    checks: bool | None = None


class Study(Section):
    title: str | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    options: Options = Field(default_factory=lambda: Options())
    data: dict[str, DataFile] = {}
    priors: Priors = {}
    simulators: dict[str, Simulator] = {}
    emulators: dict[str, Emulator] = {}
    models: dict[str, Model] = {}
    series: dict[str, Series] = {}
    compare: Compare | None = None
    checks: Checks = Field(default_factory=lambda: Checks())
    mix: Mix | None = None
    predict: Predict | None = None
    design: Design | None = None
    report: Report = Field(default_factory=lambda: Report())

    @classmethod
    def spelt_out(cls, written: Any) -> Any:
        """``[data]`` is one data set, and ``[data.sn]`` one of several."""
        data = written.get("data")
        if isinstance(data, str) or (
            isinstance(data, dict) and not all(isinstance(v, dict) for v in data.values())
        ):
            return written | {"data": {"data": data}}
        return written

    @property
    def compared(self) -> list[str]:
        """The models to fit and weigh. A study that mixes does so only if it says ``[compare]``."""
        if self.compare and self.compare.models:
            return list(dict.fromkeys(self.compare.models))
        return list(self.models) if self.data and (self.compare or not self.mix) else []

    @property
    def under_tension(self) -> list[str]:
        """The models under which the data sets are set against each other."""
        return self.compared if self.checks.tension is True else self.checks.tension or []

    @property
    def mixed(self) -> list[str]:
        return (self.mix and self.mix.models) or [*self.models, *self.series]
