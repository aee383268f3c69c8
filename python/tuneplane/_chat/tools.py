from __future__ import annotations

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
    from transformers.utils import get_json_schema

    return [get_json_schema(describe(lambda self: None, tool)) for tool in tools]


def _hint(schema: dict[str, Any]) -> Any:
    generic: Any
    if schema.get("enum") and all(isinstance(value, (str, int, bool)) for value in schema["enum"]):
        generic = Literal
        return generic[tuple(schema["enum"])]
    declared = schema.get("type", [])
    names = [declared] if isinstance(declared, str) else declared
    hints = [_TYPES[name] for name in names if name in _TYPES]
    if hints == [list] and schema.get("items"):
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
