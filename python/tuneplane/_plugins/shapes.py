"""Reads an annotation as a shape: the JSON Schema that the model sees, and the builder of the tool's value."""

from __future__ import annotations

import collections
import dataclasses
import enum
import json
import re
import typing
from collections import abc
from collections.abc import Callable
from typing import Any, NamedTuple

from tuneplane._plain import as_argument, plain
from tuneplane._plugins import builders, hints, pydantic_types
from tuneplane._plugins.builders import Builder
from tuneplane._plugins.docstrings import argument_doc, class_doc, class_summary
from tuneplane._plugins.hints import NO_DEFAULT, Field, Scope
from tuneplane._plugins.inlining import REF_PREFIX, Schema, one_or_many

_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_JSON_TYPES = {**_SCALARS, list: "array", dict: "object"}
_COLLECTIONS: dict[Any, Any] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    **{kind: kind for kind in (frozenset, tuple, collections.deque)},
}
_MAPPINGS: dict[Any, Any] = {
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping), dict),
    collections.OrderedDict: collections.OrderedDict,
}
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")
# The attributes of annotated_types' constraints.
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_LENGTHS = {"string": "Length", "array": "Items", "object": "Properties"}
_USE_INSTEAD = "Use a JSON type, an enum, a dataclass, a TypedDict, a NamedTuple or a Pydantic 2 model, or else Any."


class Shape(NamedTuple):
    schema: Schema
    build: Builder


_ANYTHING = Shape({}, builders.unchanged)


class _Indescribable(Exception):
    """Its message follows the type's name, and gives the fix."""


class ShapeReader:
    """Reads one tool's annotations. A type that cannot be described takes any value, and adds to `problems`."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self.problems: list[str] = []
        self._named: dict[Any, Shape] = {}

    def read(self, hint: Any, scope: Scope, where: str) -> Shape:
        try:
            return self._read(hint, scope, where)
        except _Indescribable as error:
            advice = str(error)
        except Exception as error:
            # Annotations are the author's code, and no failure in one may keep the environment from loading.
            advice = f"cannot be described ({_first_line(error)}). {_USE_INSTEAD}"
        self.problems.append(f"{where}: the type {hints.spelling(hint)} {advice}")
        return _ANYTHING

    def _read(self, hint: Any, scope: Scope, where: str) -> Shape:
        hint = type(None) if hint is None else hint
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hints.is_quoted(hint):
            return self._quoted(hint, scope, where)
        if hint is NO_DEFAULT or hint is object or hint is Any or hint is dataclasses.InitVar:
            return _ANYTHING
        if pydantic_types.belongs_to_pydantic(hint):
            return self._pydantic(hint)
        if origin is typing.Annotated:
            return self._annotated(self.read(arguments[0], scope, where), arguments[1:])
        if hints.special_form(hint) in _QUALIFIERS:
            return self.read(arguments[0] if arguments else Any, scope, where)
        if hints.special_form(hint) == "Literal":
            return _choice(arguments)
        if hints.is_union(hint):
            return self._union([self.read(one, scope, where) for one in arguments])
        if isinstance(hint, dataclasses.InitVar):
            return self.read(hint.type, scope, where)
        if isinstance(hint, typing.TypeVar):
            given = scope.variables.get(hint, hint)
            return given if isinstance(given, Shape) else self.read(_fallback(hint, given), scope, where)
        if hasattr(hint, "__supertype__"):
            return self.read(hint.__supertype__, scope, where)
        if type(origin).__name__ == "TypeAliasType":
            inner = scope._replace(variables=dict(zip(origin.__type_params__, self._each(arguments, scope, where))))
            return self._define(_key(origin, inner), origin.__name__, lambda: self.read(origin.__value__, inner, where))
        return self._class(origin, arguments, scope, where)

    def _class(self, cls: Any, arguments: tuple[Any, ...], scope: Scope, where: str) -> Shape:
        if cls in _SCALARS:
            return Shape({"type": _SCALARS[cls]}, builders.scalar(cls))
        if cls is tuple and arguments and arguments[-1] is not ...:
            items = self._each([one for one in arguments if one != ()], scope, where)
            return _positions(tuple, items, len(items))
        if cls in _COLLECTIONS:
            return self._collection(_COLLECTIONS[cls], arguments, scope, where)
        if cls in _MAPPINGS:
            return self._mapping(_MAPPINGS[cls], *self._each(arguments or (Any, Any), scope, where))
        if isinstance(cls, enum.EnumMeta):
            return _described(_choice(list(cls)), class_summary(cls))
        if isinstance(cls, type) and (
            dataclasses.is_dataclass(cls) or hints.is_typed_dict(cls) or hints.is_named_tuple(cls)
        ):
            given = tuple(self._each(arguments, scope, where))
            key = (cls, repr([one.schema for one in given]))
            return self._define(key, cls.__name__, lambda: self._record(cls, given, where))
        raise _Indescribable(f"has no JSON Schema. {_USE_INSTEAD}")

    def _quoted(self, hint: Any, scope: Scope, where: str) -> Shape:
        try:
            evaluated = hints.evaluate(hint, scope)
        except Exception as error:
            advice = "Define or import it at the top of the module, outside `if TYPE_CHECKING`."
            raise _Indescribable(f"cannot be resolved ({_first_line(error)}). {advice}") from None
        if not typing.get_args(evaluated) or not hints.spelling(hint).isidentifier():
            return self.read(evaluated, scope, where)
        # It names an alias, which may mention itself.
        key = _key(repr(evaluated), scope), scope.names.get("__name__")
        return self._define(key, hints.spelling(hint), lambda: self.read(evaluated, scope, where))

    def _define(self, key: Any, name: str, read: Callable[[], Shape]) -> Shape:
        """Gives a reference to the type, which exists before the type is read, so that it may contain itself."""
        if key not in self._named:
            name = self._free_name(name)
            self.definitions[name] = {}
            shape = _ANYTHING
            self._named[key] = Shape({"$ref": REF_PREFIX + name}, lambda value, place: shape.build(value, place))
            shape = read()
            self.definitions[name] = shape.schema
        return self._named[key]

    def _free_name(self, name: str) -> str:
        while name in self.definitions:
            name += "_"
        return name

    def _record(self, cls: type, arguments: tuple[Shape, ...], where: str) -> Shape:
        fields = hints.fields_of(cls, arguments)
        shapes = {field.name: self._field(cls, field, where) for field in fields}
        required = [field.name for field in fields if field.is_required]
        if hints.is_named_tuple(cls):
            items = [_described(one, _labelled(name, one.schema.get("description"))) for name, one in shapes.items()]
            return _described(_positions(lambda values: cls(*values), items, len(required)), class_summary(cls))
        properties = {name: shape.schema for name, shape in shapes.items()}
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        build = builders.record(cls, {name: shape.build for name, shape in shapes.items()}, required)
        return _described(Shape(schema, build), class_summary(cls))

    def _field(self, cls: type, field: Field, where: str) -> Shape:
        shape = self.read(field.hint, field.scope, f"{where}, field {cls.__name__}.{field.name}")
        shape = _described(shape, field.description or argument_doc(class_doc(cls), field.name))
        if field.default is NO_DEFAULT:
            return shape
        return Shape({**shape.schema, "default": as_argument(field.default)}, shape.build)

    def _collection(self, kind: Any, arguments: tuple[Any, ...], scope: Scope, where: str) -> Shape:
        item = self.read(arguments[0], scope, where) if arguments else _ANYTHING
        schema: Schema = {"type": "array", "items": item.schema} if arguments or kind is not list else {"type": "array"}
        if kind in (set, frozenset):
            if arguments and (typing.get_origin(arguments[0]) or arguments[0]).__hash__ is None:
                raise _Indescribable("has items that cannot be hashed. Use a list, or make their class frozen.")
            schema["uniqueItems"] = True
        return Shape(schema, builders.collection(kind, item.build))

    def _mapping(self, kind: Any, key: Shape, item: Shape) -> Shape:
        schema: Schema = {"type": "object"}
        keys = self._resolved(key.schema)
        if "enum" in keys:
            schema["propertyNames"] = {"enum": [k if isinstance(k, str) else json.dumps(k) for k in keys["enum"]]}
        elif keys.get("type") == "integer":
            schema["propertyNames"] = {"pattern": "^-?(0|[1-9][0-9]*)$"}
        elif keys.get("type") in ("array", "object"):
            raise _Indescribable("has keys that JSON cannot write. Use str, int or an enum for them.")
        if item.schema:
            schema["additionalProperties"] = item.schema
        return Shape(schema, builders.mapping(kind, builders.key_from_text(key.build), item.build))

    def _union(self, shapes: list[Shape]) -> Shape:
        def build(value: Any, place: builders.Place) -> Any:
            # A recursive member is still being read when the union is, so members are ranked at the first call.
            if not members:
                members.extend(_member(self._resolved(shape.schema), shape.build) for shape in shapes)
            return build_member(value, place)

        members: list[builders.Member] = []
        build_member = builders.union(members)
        return Shape({"anyOf": [shape.schema for shape in shapes]}, build)

    def _annotated(self, shape: Shape, metadata: tuple[Any, ...]) -> Shape:
        schema = dict(shape.schema)
        counted = _LENGTHS.get(str(self._resolved(schema).get("type")))
        lengths = {"min_length": f"min{counted}", "max_length": f"max{counted}"} if counted else {}
        for one in metadata:
            description = one if isinstance(one, str) else getattr(one, "documentation", None)
            if isinstance(description, str):
                schema["description"] = description
            for attribute, keyword in {**_BOUNDS, **lengths, "multiple_of": "multipleOf"}.items():
                if isinstance(getattr(one, attribute, None), (int, float)):
                    schema[keyword] = getattr(one, attribute)
        return Shape(schema, shape.build)

    def _pydantic(self, hint: Any) -> Shape:
        prefix = ""
        schema, build = pydantic_types.adapt(hint, REF_PREFIX)
        if '"anyOf": []' in json.dumps(plain(schema)):
            raise _Indescribable(f"has a union with no member that JSON can write. {_USE_INSTEAD}")
        # Another type of this tool may have taken one of the names.
        while any(self.definitions.get(prefix + name, one) != one for name, one in schema.get("$defs", {}).items()):
            prefix += "_"
            schema, build = pydantic_types.adapt(hint, REF_PREFIX + prefix)
        self.definitions.update({prefix + name: one for name, one in schema.pop("$defs", {}).items()})
        return Shape(schema, build)

    def _each(self, arguments: abc.Iterable[Any], scope: Scope, where: str) -> list[Shape]:
        return [self.read(one, scope, where) for one in arguments]

    def _resolved(self, schema: Schema) -> Schema:
        for _ in self.definitions:
            schema = self.definitions.get(schema.get("$ref", "").removeprefix(REF_PREFIX), schema)
        return schema


def _choice(options: abc.Sequence[Any]) -> Shape:
    values = [plain(option) for option in options]
    if not options or any(isinstance(option, bytes) for option in options):
        raise _Indescribable("has no values that JSON can write. Give it strings or numbers.")
    schema = {"type": one_or_many(_JSON_TYPES[type(value)] for value in values), "enum": values}
    return Shape(schema, builders.choice(list(zip(values, options))))


def _positions(make: Callable[[list[Any]], Any], items: list[Shape], least: int) -> Shape:
    schemas = [item.schema for item in items] or [{}]
    each = {"items": schemas[0]} if schemas.count(schemas[0]) == len(schemas) else {"prefixItems": schemas}
    schema = {"type": "array", **each, "minItems": least, "maxItems": len(items)}
    return Shape(schema, builders.positions(make, [item.build for item in items], least))


def _member(schema: Schema, build: Builder) -> builders.Member:
    """The narrowest member goes first: an enum before str, int before float, and a class before dict."""
    is_narrow = "enum" in schema or "properties" in schema or "maxItems" in schema
    rank = 0 if is_narrow else 3 if not schema else 2 if schema.get("type") == "number" else 1
    return builders.Member(build, rank, frozenset(schema.get("properties", ())))


def _described(shape: Shape, description: str) -> Shape:
    return Shape({**shape.schema, "description": description}, shape.build) if description else shape


def _labelled(name: str, description: str | None) -> str:
    return f"{name}: {description}" if description else name


def _fallback(variable: Any, given: Any) -> Any:
    if given is not variable:
        return given
    union: Any = typing.Union
    return union[variable.__constraints__] if variable.__constraints__ else variable.__bound__ or Any


def _key(alias: Any, scope: Scope) -> tuple[Any, str]:
    return alias, repr([getattr(one, "schema", one) for one in scope.variables.values()])


def _first_line(error: Exception) -> str:
    return re.split(r"\n|\. ", f"{type(error).__name__}: {error}")[0].rstrip(".")
