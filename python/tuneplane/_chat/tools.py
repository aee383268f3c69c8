from __future__ import annotations

import copy
import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, Literal, Optional, Union

_TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "object": dict,
    "array": list,
}
# What a signature can say about a parameter. A default is left out, as transformers leaves it out.
_SIGNATURE_KEYWORDS = {"type", "enum", "items", "description", "default"}


def describe(function: Callable[..., Any], tool: dict[str, Any]) -> Callable[..., Any]:
    """Dresses a function as one of the environment's tools, since transformers reads a schema only from signatures."""
    schema = tool["input_schema"]
    required = schema.get("required", [])
    properties = sorted(schema.get("properties", {}).items(), key=lambda item: item[0] not in required)
    for name, _ in properties:
        if not name.isidentifier():
            raise ValueError(f'Rename the argument "{name}" of the tool {tool["name"]}: TRL takes only Python names.')
    # Only a positional parameter may be called "from". The function itself takes them all by keyword.
    kind, empty = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.empty
    parameters = [
        inspect.Parameter(name, kind, default=empty if name in required else None, annotation=_hint(parameter))
        for name, parameter in properties
    ]
    lines = [f"    {name}: {_one_line(parameter.get('description') or name)}" for name, parameter in properties]
    function.__name__ = tool["name"]
    function.__doc__ = "\n".join(
        [_one_line(tool["description"] or tool["name"]), *(["", "Args:", *lines] if lines else [])]
    )
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    takes_self = inspect.Parameter("self", kind)
    function.__signature__ = inspect.Signature([takes_self, *parameters])  # type: ignore[attr-defined]
    return function


def schemas(tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The tools exactly as TRL shows them to the model, so that an evaluation's prompt is training's."""
    return [_shown(tool) for tool in tools]


def show_in_full(function: Callable[..., Any], tool: dict[str, Any]) -> Callable[..., Any]:
    """Dresses a function as the tool, and has chat templates show the tool's whole schema for it.

    TRL passes functions to a template and takes no schemas, and a signature cannot describe an object's fields.
    """
    _prefer_attached_schemas()
    function.tuneplane_schema = _shown(tool)  # type: ignore[attr-defined]
    return describe(function, tool)


@functools.cache
def _prefer_attached_schemas() -> None:
    from transformers.utils import chat_template_utils

    from_signature = chat_template_utils.get_json_schema

    def get_json_schema(function: Callable[..., Any]) -> Any:
        return copy.deepcopy(getattr(function, "tuneplane_schema", None)) or from_signature(function)

    chat_template_utils.get_json_schema = get_json_schema


def _shown(tool: dict[str, Any]) -> dict[str, Any]:
    """What transformers makes of the tool's signature, with the schema itself wherever that says more."""
    from transformers.utils import get_json_schema

    shown: dict[str, Any] = get_json_schema(describe(lambda self: None, tool))
    parameters, schema = shown["function"]["parameters"], tool["input_schema"]
    for name, parameter in schema.get("properties", {}).items():
        if not _fits_signature(parameter):
            description = parameters["properties"][name]["description"]
            parameters["properties"][name] = {**_with_nullable(parameter), "description": description}
    if "$defs" in schema:
        parameters["$defs"] = {name: _with_nullable(one) for name, one in schema["$defs"].items()}
    return shown


def _fits_signature(schema: Any) -> bool:
    if not isinstance(schema, dict) or not schema.keys() <= _SIGNATURE_KEYWORDS:
        return False
    is_literal = all(isinstance(value, (str, int, bool)) for value in schema.get("enum") or ())
    return is_literal and ("items" not in schema or _fits_signature(schema["items"]))


def _with_nullable(schema: Any) -> Any:
    """Templates are written for transformers' way of marking an Optional, and many compare `type` with a string."""
    if not isinstance(schema, dict):
        return schema
    marked = dict(schema)
    kinds = schema.get("type")
    if isinstance(kinds, list) and "null" in kinds and len(kinds) > 1:
        others = [kind for kind in kinds if kind != "null"]
        marked.update(type=others[0] if len(others) == 1 else others, nullable=True)
        if "enum" in schema:
            marked["enum"] = [value for value in schema["enum"] if value is not None]
    for key, value in schema.items():
        if key in ("items", "additionalProperties"):
            marked[key] = _with_nullable(value)
        elif key in ("anyOf", "oneOf", "prefixItems") and isinstance(value, list):
            marked[key] = [_with_nullable(one) for one in value]
        elif key == "properties" and isinstance(value, dict):
            marked[key] = {name: _with_nullable(one) for name, one in value.items()}
    return marked


def _hint(schema: dict[str, Any]) -> Any:
    generic: Any
    if schema.get("enum") and all(isinstance(value, (str, int, bool)) for value in schema["enum"]):
        generic = Literal
        return generic[tuple(schema["enum"])]
    declared = schema.get("type", [])
    names = [declared] if isinstance(declared, str) else declared
    hints = [_TYPES[name] for name in names if name in _TYPES]
    if hints == [list] and schema.get("items") and isinstance(schema["items"], dict):
        generic = list
        hints = [generic[_hint(schema["items"])]]
    if not hints:
        return Any
    generic = Union
    hint = generic[tuple(hints)]
    generic = Optional
    return generic[hint] if "null" in names else hint


def _one_line(text: str) -> str:
    """Nothing in it may look like a section of a docstring."""
    return re.sub(r"\b(Args|Returns|Raises|choices):", r"\1", " ".join(text.split()))
