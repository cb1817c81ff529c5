"""Typed, documented settings, and errors about them that name the key and the fix."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from bodybrain.core.errors import UserError, suggest

Count = Annotated[
    int, BeforeValidator(lambda v: int(v) if isinstance(v, float) and v.is_integer() else v)
]
"""A whole number, which may be written as 1e8."""

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
"""A list, which may be written as one name."""


def _span(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    number = isinstance(value, int | float) and not isinstance(value, bool)
    low, high = validate((value, value) if number else value)
    if low > high:
        raise ValueError(f"[{low:g}, {high:g}] runs backwards. Put the lower number first.")
    return low, high


span = WrapValidator(_span)
"""For a pair [low, high], which may be written as one number."""


class Settings(BaseModel):
    """A table of a TOML file. The docstring under each field is its help text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        spelling = {name.lower(): name for name in cls.model_fields}
        table = {spelling.get(key, key): value for key, value in table.items()}
        for key, value in table.items():
            field = cls.model_fields.get(key)
            if field is None:
                fix = suggest(key, cls.model_fields) if cls.model_fields else "Remove it."
                raise PydanticCustomError(
                    "key", "is not a setting. {fix}", {"key": key, "fix": fix}
                )
            allowed = field.annotation, *get_args(field.annotation)
            if isinstance(value, str) and value.lower() in allowed:
                table[key] = value.lower()
            # pydantic would read `true` as the number 1.
            if isinstance(value, bool) and bool not in allowed and Literal[False] not in allowed:
                raise PydanticCustomError("key", "cannot be true or false.", {"key": key})
        return table

    @classmethod
    def parse(cls, table: Any, name: str = "") -> Self:
        """Validate the table called `name`, or raise `UserError` with a line for each mistake."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise UserError("\n".join(_explain(name, e) for e in error.errors()[:5])) from None


_PLAIN_WORDS = {
    "model_type": "It should be a table of settings",
    "tuple_type": "It should be a list, in square brackets",
    "string_pattern_mismatch": "It should be one line of plain text",
}


def _explain(table: str, error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    steps = [*error["loc"], *([context["key"]] if "key" in context else [])]
    path = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps)
    key, message = (table + path).lstrip("."), error["msg"].removeprefix("Value error, ")
    if error["type"] == "key":
        return f"{key} {message}"
    if error["type"] == "missing":
        return f"{key} is missing. Give it a value."
    if error["type"] == "value_error":
        return f"{key}: {message}" if key else message
    message = _PLAIN_WORDS.get(error["type"], message.replace("Tuple", "The list"))
    value = repr(error["input"])
    value = value if len(value) < 60 else value[:57] + "..."
    return f"{key} cannot be {value}. {message.replace('Input should', 'It should')}."
