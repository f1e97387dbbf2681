"""What every noise model offers."""

import dataclasses
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Self

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.data import Data, Inputs, StatedErrors, as_numbers
from jeffreys.errors import DataError, FormulaError, ModelError, OptionError, did_you_mean
from jeffreys.formulas import Formula
from jeffreys.noise.distribution import Distribution
from jeffreys.predictors import Prediction, resolve_setting
from jeffreys.priors import JointPrior, Prior

type Setting = float | Array | str
"""A number, one number a row, or a formula of parameters and columns."""

type Measure = Callable[[Prediction, Values], Distribution]
"""A noise model at fixed points, with fixed stated errors."""

# What a setting may be, by its name. Any other must only be finite.
_POSITIVE = (lambda v: v > 0, "above zero")
_NOT_NEGATIVE = (lambda v: v >= 0, "of zero or more")
_RANGES: dict[str, tuple[Callable[[Array], Array], str]] = {
    **dict.fromkeys(("dof", "scale", "sd"), _POSITIVE),
    **dict.fromkeys(("scatter", "exposure", "background", "background_rate"), _NOT_NEGATIVE),
    "fraction": (lambda v: (v >= 0) & (v <= 1), "from 0 to 1"),
    "normalisation": (lambda v: np.abs(v) < 1, "below 1, as a fraction: 0.05 for 5%"),
    "trials": (lambda v: (v >= 1) & (v % 1 == 0), "that is whole, from 1"),
}


def _parts(setting: Any) -> tuple[Any, ...]:
    """A tuple is several sources of error."""
    return setting if isinstance(setting, tuple) else (setting,)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Noise(ABC):
    """A noise model is a frozen dataclass whose fields are its settings."""

    discrete: ClassVar[bool] = False
    _SEVERAL: ClassVar[tuple[str, ...]] = ()
    """The settings that may list several sources."""
    _PLAIN: ClassVar[tuple[str, ...]] = ()
    """The fields that are neither numbers nor formulas."""

    def __post_init__(self) -> None:
        for name, given in self.settings.items():
            if name in self._SEVERAL and (sources := _sources(given)):
                setting: Any = tuple(self._checked(name, source) for source in sources)
            else:
                setting = self._checked(name, given)
            object.__setattr__(self, name, setting)

    def _checked(self, name: str, given: Any) -> Setting:
        if isinstance(given, str):
            return Formula(given).text
        if isinstance(given, Prior) or hasattr(given, "rvs"):
            raise ModelError(
                f"{name} was given a prior. To fit it, name a parameter, as in {name}='p', and put "
                "the prior for 'p' with the others."
            )
        if str(getattr(given, "unit", None) or ""):
            raise ModelError(f"{name} has a unit. Give plain numbers, in the data's own units.")
        try:
            numbers = as_numbers(given, name)
        except DataError as error:
            raise ModelError(f"{error} Give a number, one for each row, or a formula.") from None
        self._require_range(name, numbers)
        return numbers if numbers.ndim else float(numbers)

    def _require_range(self, name: str, numbers: Array) -> None:
        allowed, wanted = _RANGES.get(name, (np.isfinite, "that is finite"))
        with np.errstate(invalid="ignore"):
            bad = np.flatnonzero(~(np.isfinite(numbers) & allowed(numbers)))
        if len(bad):
            where = f" in row {bad[0]} (from 0)" if numbers.size > 1 else ""
            raise ModelError(
                f"{self.title} has {name} = {numbers.flat[bad[0]]:g}{where}. "
                f"Give a number {wanted}."
            )

    @abstractmethod
    def at(self, inputs: Inputs, errors: StatedErrors, prior: JointPrior) -> Measure:
        """Fix the points and their errors, or refuse a combination that cannot be done."""

    def check(self, data: Data, prior: JointPrior) -> None:  # noqa: B027
        """Refuse measured values that this noise can never give."""

    def observations(self, data: Data, prior: JointPrior) -> int:
        """The n of BIC and AICc."""
        return len(data)

    @property
    def title(self) -> str:
        """What to call it in a message."""
        return f"{type(self).__name__.removesuffix('Noise')} noise"

    @classmethod
    def text_name(cls) -> str:
        """Its name in a study file, such as ``student_t``."""
        return re.sub("(?<=.)(?=[A-Z])", "_", cls.__name__.removesuffix("Noise")).lower()

    def __repr__(self) -> str:
        """The text that `parse_noise` reads, unless a setting has one number a row."""
        fields = dataclasses.fields(self)
        given = {
            f.name: getattr(self, f.name) for f in sorted(fields, key=lambda f: bool(f.kw_only))
        }
        shown = (f"{k}={_text(v)}" for k, v in given.items() if v is not None and v is not False)
        return f"{self.text_name()}({', '.join(shown)})"

    @property
    def settings(self) -> dict[str, Any]:
        """The numbers and formulas that are set."""
        given = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {
            k: value for k, value in given.items() if value is not None and k not in self._PLAIN
        }

    @property
    def per_row(self) -> dict[str, Any]:
        """The settings given as one number a row, which belong to one data set alone."""
        return {k: v for k, v in self.settings.items() if any(map(np.ndim, _parts(v)))}

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        """Which of the names that have priors it depends on."""
        parts = [part for setting in self.settings.values() for part in _parts(setting)]
        names = {name for part in parts if isinstance(part, str) for name in Formula(part).names}
        return tuple(name for name in available if name in names and name != "x")

    def replaced(self, **settings: Any) -> Self:
        """The same noise with other settings, such as the trials of a new measurement."""
        known = [field.name for field in dataclasses.fields(self)]
        for name in settings.keys() - known:
            raise OptionError(f"{self.title} has no setting {name!r}. {did_you_mean(name, known)}")
        return dataclasses.replace(self, **settings)

    def take(self, rows: slice | Array) -> Self:
        """The noise of some of the rows."""
        taken = {}
        for name, setting in self.per_row.items():
            parts = tuple(part[rows] if np.ndim(part) else part for part in _parts(setting))
            taken[name] = parts if isinstance(setting, tuple) else parts[0]
        return self.replaced(**taken)

    def resolve(self, name: str, inputs: Inputs, prior: JointPrior) -> Callable[[Values], Array]:
        """One setting, as a function of the parameters that broadcasts to (n, m)."""
        return self.resolve_each(name, inputs, prior)[0]

    def resolve_each(
        self, name: str, inputs: Inputs, prior: JointPrior
    ) -> list[Callable[[Values], Array]]:
        """As `resolve`, for each source in a setting. There are none if it is not set."""
        resolved = []
        for part in _parts(self.settings.get(name, ())):
            try:
                resolved.append(resolve_setting(part, name, inputs, prior))
            except FormulaError as error:
                raise FormulaError(
                    f"In the noise's {name}: {error} For new points, give the column with them, or "
                    f"give {name}=."
                ) from None
            if isinstance(part, str) and not set(Formula(part).names) & set(prior.free):
                self._require_range(name, resolved[-1]({}))
        return resolved


def _sources(given: Any) -> tuple[Any, ...]:
    """The columns of a table or the entries of a list; nothing if it is one number a row."""
    if isinstance(given, list | tuple):
        several = any(isinstance(part, str) or np.ndim(part) for part in given)
        return tuple(given) if several else ()
    return tuple(np.transpose(given)) if np.ndim(given) == 2 else ()


def _text(setting: Any) -> str:
    if isinstance(setting, tuple):
        return f"[{', '.join(map(_text, setting))}]"
    if isinstance(setting, np.ndarray):
        return f"<{len(setting)} values>"
    return (
        "true" if setting is True else str(setting).removesuffix(".0" * isinstance(setting, float))
    )
