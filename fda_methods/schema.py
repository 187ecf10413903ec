"""The base models and number types of every spec and result."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetCoreSchemaHandler, model_validator
from pydantic_core import PydanticCustomError, PydanticKnownError, core_schema

from fda_engine.arrays import Array

# Validation contexts, which say how far an array is trusted. With neither, the engine made it.
RECEIVED, STORED = "received", "stored"

LARGEST = 1e100  # so that sums of squares neither overflow nor vanish


class Model(BaseModel):
    model_config = ConfigDict(
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        alias_generator=lambda name: name.rstrip("_"),
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Spec(Model):
    """Part of a job spec. Unknown fields are refused."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, value: object) -> object:
        # Refusing before the fields are read also makes it cheap to try the wrong member of a union.
        if isinstance(value, dict) and (unknown := [name for name in value if name not in field_names(cls)]):
            context = {"unknown": unknown, "known": field_names(cls), "given": len(value)}
            raise PydanticCustomError("unknown_fields", "Unknown fields", context)
        return value


class Result(Model):
    """Part of a result."""

    model_config = ConfigDict(validate_by_name=True, allow_inf_nan=True)


@cache
def field_names(model: type[Model]) -> tuple[str, ...]:
    return tuple(name.rstrip("_") for name in model.model_fields)


@dataclass(frozen=True)
class Numbers:
    """JSON lists of numbers, held as a NumPy array. With `nullable`, null is held as NaN."""

    dimensions: int
    nullable: bool = False
    minimum: float | None = None
    shortest: int = 1

    def __get_pydantic_core_schema__(self, _: object, __: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        schema: core_schema.CoreSchema = core_schema.float_schema(
            strict=True, allow_inf_nan=False, ge=self.minimum
        )
        if self.nullable:
            schema = core_schema.nullable_schema(schema)
        for _ in range(self.dimensions):
            schema = core_schema.list_schema(schema, min_length=self.shortest, strict=True, fail_fast=True)
        return core_schema.with_info_wrap_validator_function(self._validate, schema)

    def _validate(
        self,
        value: object,
        handler: core_schema.ValidatorFunctionWrapHandler,
        info: core_schema.ValidationInfo,
    ) -> Array:
        if not isinstance(value, np.ndarray):
            return checked_size(self._from_lists(handler(value)))
        if value.ndim != self.dimensions:
            raise PydanticKnownError("list_type" if value.ndim < self.dimensions else "float_type")
        if info.context == STORED:
            return value
        sound = not (np.isinf(value) if self.nullable else ~np.isfinite(value)).any()
        if info.context != RECEIVED:
            if not sound:
                raise FloatingPointError("a result is not finite")
            return value
        if (
            sound
            and value.size
            and value.dtype == float
            and (self.minimum is None or value.min() >= self.minimum)
        ):
            return checked_size(value)
        # As lists, so that a fault is pointed at just as in JSON.
        lists = np.where(np.isnan(value), None, value.astype(object)).tolist()  # type: ignore[call-overload]
        return checked_size(self._from_lists(handler(lists)))

    def _from_lists(self, lists: list[Any]) -> Array:
        if self.dimensions == 2:
            for row, items in enumerate(lists):
                if len(items) != len(lists[0]):
                    raise ValueError(
                        f"Row {row} has {len(items)} numbers, but row 0 has {len(lists[0])}. Make the rows "
                        "equally long" + (", writing null for a missing point." if self.nullable else ".")
                    )
        return np.array(lists, dtype=float)


def checked_size(array: Array) -> Array:
    size = max(np.fmax.reduce(array, axis=None, initial=0), -np.fmin.reduce(array, axis=None, initial=0))
    if size > LARGEST or 0 < size < 1 / LARGEST:
        raise ValueError(
            f"Numbers of size {size:.1e} are out of range (1e-100 to 1e100). Change their units."
        )
    return array


def _whole(value: object) -> object:
    """JSON does not tell 3.0 from 3, and some clients cannot either."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


WHOLE = BeforeValidator(_whole)

Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Positive = Annotated[float, Field(gt=0, le=LARGEST)]
ComponentCount = Annotated[int, Field(ge=1, le=1_000_000), WHOLE]
Vector = Annotated[Array, Numbers(1)]
Matrix = Annotated[Array, Numbers(2)]
GappyVector = Annotated[Array, Numbers(1, nullable=True)]
GappyMatrix = Annotated[Array, Numbers(2, nullable=True)]
Ids = Annotated[list[str], Field(min_length=1, fail_fast=True)]
