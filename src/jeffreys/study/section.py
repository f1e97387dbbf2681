"""What every section of a study file shares: the kinds of value, and the refusal of unknown keys.

`Options` is here because a key of its own may stray into any other section.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from jeffreys.errors import did_you_mean

type Count = Annotated[int, Field(gt=0)]
type Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
type Column = str | int
type Errors = str | int | float | list[str | int]
type Priors = dict[str, str | int | float]
type ByDataset = str | dict[str, str]
type PerPoint = float | list[float] | str
type Texts = Annotated[
    list[str], BeforeValidator(lambda written: [written] if isinstance(written, str) else written)
]


def _hint(key: str, known: list[str]) -> str:
    """Where an unknown key belongs, or the nearest that is known."""
    if key in ("title", "seed"):
        return "It goes at the top of the file, before any [section]."
    if key in Options.model_fields:
        return "It goes in [options]."
    short = [name for name in known if len(name) > 2 and key.startswith(name)]
    return f"Did you mean {max(short, key=len)!r}?" if short else did_you_mean(key, known)


class Section(BaseModel):
    """A table of keys. One that is not known is refused, with the nearest that is."""

    model_config = ConfigDict(strict=True, defer_build=True)

    @classmethod
    def spelt_out(cls, written: Any) -> Any:
        """The full form of a shorthand."""
        return written

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, written: Any) -> Any:
        written = cls.spelt_out(written)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in written if isinstance(written, dict) else ():
            if key not in known:
                raise ValueError(f"There is no key {key!r}. {_hint(key, known)}")
        return written

    def given(self, *names: str, but: tuple[str, ...] = ()) -> dict[str, Any]:
        """The keys that the user wrote: those among `names`, or else all `but` some."""
        written = [name for name in type(self).model_fields if name in self.model_fields_set]
        return {n: getattr(self, n) for n in written if (n in names if names else n not in but)}


class Options(Section):
    tolerance: Positive = 0.02
    expensive: bool = False
    max_calls: Count | None = None
    max_seconds: Positive | None = None
    invalid: Literal["raise", "reject"] = "raise"
    workers: Count | None = None
    scheduler: str | None = None
    checkpoint: bool = False
    progress: bool = True
