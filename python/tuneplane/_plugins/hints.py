"""Evaluates annotations and lists a class's fields, alike on every Python from 3.9 on."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import sys
import types
import typing
from collections.abc import Mapping
from typing import Any, NamedTuple

NO_DEFAULT: Any = inspect.Parameter.empty


class Scope(NamedTuple):
    """What the names and type variables in an annotation stand for."""

    names: Mapping[str, Any]
    variables: Mapping[Any, Any]


class Field(NamedTuple):
    name: str
    hint: Any
    scope: Scope
    is_required: bool
    default: Any = NO_DEFAULT
    description: str = ""


def evaluate(hint: Any, scope: Scope) -> Any:
    """Evaluates one level of quoting. Unlike get_type_hints, it lets a bad name cost only its own field its type."""
    if not is_quoted(hint):
        return hint
    module = sys.modules.get(getattr(hint, "__forward_module__", None) or "")
    names = {**scope.names, **(vars(module) if module else {}), "__union__": typing.Union}
    tree = ast.fix_missing_locations(_Unions().visit(ast.parse(spelling(hint).strip(), mode="eval")))
    return eval(compile(tree, "<annotation>", "eval"), names)


def is_quoted(hint: Any) -> bool:
    return isinstance(hint, (str, typing.ForwardRef))


def spelling(hint: Any) -> str:
    if is_quoted(hint):
        return str(getattr(hint, "__forward_arg__", hint))
    return hint.__name__ if isinstance(hint, type) and not typing.get_args(hint) else repr(hint).replace("typing.", "")


def special_form(hint: Any) -> str:
    """The name of a form such as Required, which typing and typing_extensions may each define on their own."""
    origin = typing.get_origin(hint) or hint
    return getattr(origin, "_name", None) or "" if type(origin).__module__.startswith("typing") else ""


def is_typed_dict(cls: type) -> bool:
    return issubclass(cls, dict) and hasattr(cls, "__required_keys__")


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def fields_of(cls: Any, arguments: tuple[Any, ...]) -> list[Field]:
    """What it takes to build a dataclass, a TypedDict or a named tuple. A generic class gets its type `arguments`."""
    variables = _variables(cls, arguments)
    if dataclasses.is_dataclass(cls):
        return _dataclass_fields(cls, variables)
    if is_typed_dict(cls):
        scope = _scope_of(cls, variables)
        return [Field(name, hint, scope, _is_required(cls, name, scope)) for name, hint in cls.__annotations__.items()]
    owner = next(base for base in cls.__mro__ if "_fields" in vars(base))
    scope, hints, defaults = _scope_of(owner, variables), getattr(owner, "__annotations__", {}), cls._field_defaults
    return [
        Field(name, hints.get(name, Any), scope, name not in defaults, defaults.get(name, NO_DEFAULT))
        for name in cls._fields
    ]


def _dataclass_fields(cls: Any, variables: Mapping[Any, Any]) -> list[Field]:
    # The constructor's signature has each InitVar, and no ClassVar or field with init=False.
    accepted = inspect.signature(cls.__init__).parameters
    fields = []
    for name, field in cls.__dataclass_fields__.items():
        if name not in accepted:
            continue
        owner = next(b for b in reversed(cls.__mro__) if vars(b).get("__dataclass_fields__", {}).get(name) is field)
        default = NO_DEFAULT if field.default is dataclasses.MISSING else field.default
        is_required = accepted[name].default is NO_DEFAULT
        description = str(field.metadata.get("description", ""))
        fields.append(Field(name, field.type, _scope_of(owner, variables), is_required, default, description))
    return fields


def _is_required(cls: Any, name: str, scope: Scope) -> bool:
    """`__required_keys__` is wrong where Required or NotRequired is quoted, as under postponed annotations."""
    hint = cls.__annotations__[name]
    try:
        hint = evaluate(hint, scope)
    except Exception:
        return name in cls.__required_keys__ and "NotRequired[" not in spelling(hint)
    while typing.get_origin(hint) is typing.Annotated or special_form(hint) == "ReadOnly":
        hint = typing.get_args(hint)[0]
    return {"Required": True, "NotRequired": False}.get(special_form(hint), name in cls.__required_keys__)


def _variables(cls: Any, arguments: tuple[Any, ...]) -> dict[Any, Any]:
    variables = dict(zip(getattr(cls, "__parameters__", ()), arguments))
    for base in getattr(cls, "__orig_bases__", ()):
        given = tuple(variables.get(one, one) for one in typing.get_args(base))
        variables = {**_variables(typing.get_origin(base) or base, given), **variables}
    return variables


def _scope_of(cls: Any, variables: Mapping[Any, Any]) -> Scope:
    module = sys.modules.get(cls.__module__)
    names = {cls.__name__: cls, **nested_classes(cls), **(vars(module) if module else {})}
    # A class that is defined inside another may name the classes beside it.
    outer = names.get(cls.__qualname__.split(".")[0])
    parameters = {one.__name__: one for one in getattr(cls, "__type_params__", ())}
    return Scope({**(nested_classes(outer) if isinstance(outer, type) else {}), **names, **parameters}, variables)


def nested_classes(cls: type) -> dict[str, Any]:
    attributes = (item for base in reversed(cls.__mro__) for item in vars(base).items())
    return {name: value for name, value in attributes if isinstance(value, type) or typing.get_origin(value)}


def is_union(hint: Any) -> bool:
    return typing.get_origin(hint) in (typing.Union, getattr(types, "UnionType", typing.Union))


class _Unions(ast.NodeTransformer):
    """Rewrites `A | B` as a Union, since Python 3.9 cannot evaluate it, and no Python can with a quoted member."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.op, ast.BitOr):
            return node
        members = ast.Tuple([self.visit(node.left), self.visit(node.right)], ast.Load())
        return ast.Subscript(ast.Name("__union__", ast.Load()), members, ast.Load())

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """A call's arguments are values, such as `re.I | re.M`, and not types."""
        return node
