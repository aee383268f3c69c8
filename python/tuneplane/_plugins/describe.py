"""Describes a class's public methods as tools, from their type hints and docstrings."""

from __future__ import annotations

import inspect
import re
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from tuneplane._plain import plain

Schema = dict[str, Any]

_HOOKS = ("respond", "close")
_JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    type(None): "null",
    list: "array",
    Sequence: "array",
    dict: "object",
    Mapping: "object",
}
_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters|Returns|Raises|Examples?):\s*$|:param )", re.MULTILINE)


def describe_tools(tools_class: type) -> list[Schema]:
    names = dict.fromkeys(name for base in tools_class.__mro__ for name in vars(base))
    public = [name for name in names if not name.startswith("_") and name not in _HOOKS]
    return [_describe(tools_class, name) for name in public if inspect.isroutine(getattr(tools_class, name))]


def float_parameters(tool: Schema) -> set[str]:
    properties = tool["input_schema"]["properties"]
    return {name for name, schema in properties.items() if schema.get("type") in ("number", ["number", "null"])}


def _describe(tools_class: type, name: str) -> Schema:
    method = getattr(tools_class, name)
    if isinstance(method, types.BuiltinFunctionType):
        raise TypeError(f"{name} is not written in Python, so it cannot be described. Wrap it in a method.")
    docstring = inspect.getdoc(method) or ""
    parameters = list(inspect.signature(method).parameters.values())
    if not isinstance(inspect.getattr_static(tools_class, name), (staticmethod, classmethod)):
        parameters = parameters[1:]
    named = [one for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]

    properties = {}
    for parameter in named:
        schema = _schema_of(_resolve(parameter.annotation, method))
        schema["description"] = _argument_doc(docstring, parameter.name) or parameter.name
        if parameter.default is not parameter.empty:
            schema["default"] = plain(parameter.default)
        properties[parameter.name] = schema
    return {
        "name": name,
        "description": _SECTION.split(docstring)[0].strip() or name,
        "input_schema": {
            "type": "object",
            "properties": properties,
            "required": [one.name for one in named if one.default is one.empty],
            "additionalProperties": any(one.kind is one.VAR_KEYWORD for one in parameters),
        },
    }


def _resolve(annotation: Any, method: Any) -> Any:
    """One at a time, so that a name imported only for type checkers costs just its own parameter its type."""
    holder = types.SimpleNamespace(__annotations__={"hint": annotation})
    try:
        return typing.get_type_hints(holder, getattr(inspect.unwrap(method), "__globals__", {}))["hint"]
    except Exception:
        return Any


def _schema_of(hint: Any) -> Schema:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return {"type": _one_or_many([_JSON_TYPES[type(value)] for value in arguments]), "enum": list(arguments)}
    if origin is typing.Union or origin is getattr(types, "UnionType", typing.Union):
        kinds = [_schema_of(argument).get("type") for argument in arguments]
        return {"type": _one_or_many(kinds)} if all(isinstance(kind, str) for kind in kinds) else {}
    kind = _JSON_TYPES.get(origin or hint)
    if kind == "array" and arguments:
        return {"type": kind, "items": _schema_of(arguments[0])}
    return {"type": kind} if kind else {}


def _one_or_many(kinds: list[Any]) -> Any:
    distinct = list(dict.fromkeys(kinds))
    return distinct[0] if len(distinct) == 1 else distinct


def _argument_doc(docstring: str, name: str) -> str:
    """Reads Google's `name (type): text` and Sphinx's `:param name: text`, with their indented continuations."""
    label = rf"(?::param (?:\S+ )?{name}|{name}(?: \([^)]*\))?)"
    found = re.search(rf"^( *){label}:(.*(?:\n\1 +\S.*)*)", docstring, re.MULTILINE)
    return " ".join(found.group(2).split()) if found else ""
