"""Leaves Pydantic's types to Pydantic. It is never imported here: a plugin that uses it has done that already."""

from __future__ import annotations

import json
import sys
import typing
from typing import Any

from tuneplane._plugins.builders import Builder, Mismatch, Place, Refused, construct

# Errors that say that the value has another form, as opposed to one that a validator or a constraint refused.
_MISMATCHES = ("missing", "extra_forbidden", "literal_error", "enum", "_type")


def belongs_to_pydantic(hint: Any) -> bool:
    if not hasattr(sys.modules.get("pydantic"), "TypeAdapter"):
        return False
    if typing.get_origin(hint) is typing.Annotated:
        return any(_is_pydantic_metadata(one) for one in typing.get_args(hint)[1:])
    cls = typing.get_origin(hint) or hint
    return isinstance(cls, type) and (
        hasattr(cls, "__get_pydantic_core_schema__") or hasattr(cls, "__pydantic_validator__")
    )


def is_field(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pydantic.fields"), "FieldInfo", ()))


def adapt(hint: Any, ref_prefix: str) -> tuple[dict[str, Any], Builder]:
    """The type's schema, whose references start with `ref_prefix`, and its builder."""
    pydantic = sys.modules["pydantic"]
    adapter = pydantic.TypeAdapter(hint)

    def validate(value: Any) -> Any:
        try:
            # As JSON, since a strict model takes no string for an enum or a date otherwise.
            return adapter.validate_json(json.dumps(value))
        except pydantic.ValidationError as error:
            return error

    def build(value: Any, place: Place) -> Any:
        outcome = construct(place, lambda: validate(value))
        if isinstance(outcome, pydantic.ValidationError):
            raise _refusal(outcome.errors(), value, place)
        return outcome

    return adapter.json_schema(ref_template=ref_prefix + "{model}"), build


def _is_pydantic_metadata(metadata: Any) -> bool:
    package = type(metadata).__module__.split(".")[0]
    return package in ("pydantic", "annotated_types") or hasattr(metadata, "__get_pydantic_core_schema__")


def _refusal(errors: list[dict[str, Any]], value: Any, place: Place) -> Refused:
    error = min(errors, key=lambda one: one["type"].endswith(_MISMATCHES))
    # A location also names the members of unions that were tried, which are no part of the value.
    for key in error["loc"]:
        if (isinstance(value, dict) and key in value) or (isinstance(value, list) and key in range(len(value))):
            value, place = value[key], place.at(key)
    if error["type"] == "missing" and error["loc"]:
        place = place.at(error["loc"][-1])
    kind = Mismatch if error["type"].endswith(_MISMATCHES) else Refused
    return kind(place, error["msg"].removeprefix("Value error, "))
