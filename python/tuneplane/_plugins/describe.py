"""Describes a class's public methods as tools, from their type hints and docstrings."""

from __future__ import annotations

import inspect
import types
from typing import Any, NamedTuple

from tuneplane._plain import as_argument, plain
from tuneplane._plugins.builders import Builder, Place, Refused, TooManyValues, Work, unchanged
from tuneplane._plugins.docstrings import argument_doc, summary
from tuneplane._plugins.hints import Scope, nested_classes
from tuneplane._plugins.inlining import Inliner, Schema
from tuneplane._plugins.pydantic_types import is_field
from tuneplane._plugins.shapes import ShapeReader

_HOOKS = ("respond", "close")
_FIELD_AS_DEFAULT = "Pydantic's Field has no effect as a default. Write Annotated[T, Field(...)] for the type."


class Tool(NamedTuple):
    description: Schema
    builders: dict[str, Builder]
    #: What keeps it from being described in full.
    problems: list[str]

    def build_arguments(self, given: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the annotated types. It raises Refused for the model's mistakes."""
        arguments = {}
        for name, value in given.items():
            place = Place(name, Work())
            try:
                build: Builder = self.builders.get(name, unchanged)
                arguments[name] = build(value, place)
            except RecursionError:
                raise Refused(place, "it is nested too deeply. Send a flatter value.") from None
            except TooManyValues:
                raise Refused(place, "it has too many values. Send fewer.") from None
        return arguments


def describe_tools(tools_class: type) -> dict[str, Tool]:
    names = dict.fromkeys(name for base in tools_class.__mro__ for name in vars(base))
    public = [name for name in names if not name.startswith("_") and name not in _HOOKS]
    return {name: _describe(tools_class, name) for name in public if inspect.isroutine(getattr(tools_class, name))}


def _describe(tools_class: type, name: str) -> Tool:
    method = getattr(tools_class, name)
    if isinstance(method, types.BuiltinFunctionType):
        raise TypeError(f"{name} is not written in Python, so it cannot be described. Wrap it in a method.")
    docstring = inspect.getdoc(method) or ""
    parameters = list(inspect.signature(method).parameters.values())
    if not isinstance(inspect.getattr_static(tools_class, name), (staticmethod, classmethod)):
        parameters = parameters[1:]
    named = [one for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]

    reader = ShapeReader()
    scope = Scope({**nested_classes(tools_class), **getattr(inspect.unwrap(method), "__globals__", {})}, {})
    shapes = {one.name: reader.read(one.annotation, scope, f"Tool {name}, parameter {one.name}") for one in named}
    inliner = Inliner(reader.definitions)
    properties = {}
    for parameter in named:
        schema = inliner.parameter(shapes[parameter.name].schema)
        schema["description"] = argument_doc(docstring, parameter.name) or schema.get("description") or parameter.name
        if parameter.default is not parameter.empty:
            schema["default"] = as_argument(parameter.default)
        properties[parameter.name] = schema
    definitions = inliner.definitions_for(properties.values())
    description = {
        "name": name,
        "description": summary(docstring) or name,
        "input_schema": {
            "type": "object",
            "properties": properties,
            "required": [one.name for one in named if one.default is one.empty],
            "additionalProperties": any(one.kind is one.VAR_KEYWORD for one in parameters),
            **({"$defs": definitions} if definitions else {}),
        },
    }
    misplaced = [f"Tool {name}, parameter {one.name}: {_FIELD_AS_DEFAULT}" for one in named if is_field(one.default)]
    return Tool(plain(description), {key: shape.build for key, shape in shapes.items()}, reader.problems + misplaced)
