"""The base of every part of a study, and the small types that they share."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    model_validator,
)

from omop_ensemble.errors import KeyPath, suggest

MAX_DAYS = 100_000


class KeyFaultError(ValueError):
    """Raised by a validator to blame a key below the part that it checks."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key: KeyPath = key


class Part(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise KeyFaultError(f"unknown key. {suggest(key, cls.model_fields)}", key)
        return given

    def given(self, *keys: str) -> list[str]:
        """Those of `keys` that have a value."""
        return [key for key in keys if getattr(self, key) is not None]

    def require_one_of(self, *keys: str) -> None:
        found = self.given(*keys)
        if len(found) > 1:
            raise KeyFaultError(f"cannot stand beside '{found[0]}'; keep one of them.", found[1])
        if not found:
            raise ValueError(f"needs one of: {', '.join(keys)}.")


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _pair(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError("write a range as [from, to], with null for an open end.")
    return given


def _ordered(ends: tuple[int | None, int | None]) -> tuple[int | None, int | None]:
    first, last = ends
    if first is not None and last is not None and first > last:
        raise ValueError(f"[{first}, {last}] is reversed. Did you mean [{last}, {first}]?")
    return ends


class _OrOneItem:
    """Tells editors that a list of one may be written without its brackets."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        listed = handler(schema)
        return {"anyOf": [listed, listed.get("items", {})]}


Offset = Annotated[StrictInt, Field(ge=-MAX_DAYS, le=MAX_DAYS)]
Days = Annotated[StrictInt, Field(ge=0, le=MAX_DAYS)]
Range = Annotated[
    tuple[Offset | None, Offset | None], BeforeValidator(_pair), AfterValidator(_ordered)
]
type OneOrMore[T] = Annotated[
    tuple[T, ...], BeforeValidator(as_list), Field(min_length=1), _OrOneItem()
]
Share = Annotated[float, Field(gt=0, lt=1)]
