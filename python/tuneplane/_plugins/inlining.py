"""Rewrites schemas in the form that chat templates render best: few references, and a `type` wherever there is one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

Schema = dict[str, Any]

REF_PREFIX = "#/$defs/"

_ONE_SCHEMA = ("items", "additionalProperties", "propertyNames", "not", "contains")
_ALTERNATIVES = ("anyOf", "oneOf", "allOf")
_NAMED_SCHEMAS = ("properties", "patternProperties")
# Pydantic's titles repeat the field's name, and its discriminators point at definitions that are inlined here.
_LEFT_OUT = ("title", "discriminator", "$defs")
_NULL = {"type": "null"}


class Inliner:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions
        self._recursive = {name for name in definitions if name in self._reachable([definitions[name]])}

    def parameter(self, schema: Schema, opened: frozenset[str] = frozenset()) -> Schema:
        """A recursive type is written out once too, so that a template which ignores `$defs` shows its fields."""
        name = self._target(schema)
        if name and name not in opened:
            return self.parameter(self._expanded(schema, name), opened | {name})
        return _tidy(schema, self._nested, lambda member: self.parameter(member, opened))

    def definitions_for(self, schemas: Iterable[Schema]) -> dict[str, Schema]:
        needed = self._reachable(schemas) & self._recursive
        return {name: self._nested(self._definitions[name]) for name in sorted(needed)}

    def _nested(self, schema: Schema) -> Schema:
        name = self._target(schema)
        if name and name not in self._recursive:
            return self._nested(self._expanded(schema, name))
        return _tidy(schema, self._nested, self._nested)

    def _expanded(self, schema: Schema, name: str) -> Schema:
        return {**self._definitions[name], **{key: value for key, value in schema.items() if key != "$ref"}}

    def _target(self, schema: Schema) -> str | None:
        name = str(schema.get("$ref", "")).removeprefix(REF_PREFIX)
        return name if name in self._definitions else None

    def _reachable(self, schemas: Iterable[Schema]) -> set[str]:
        found: set[str] = set()

        def visit(schema: Schema) -> Schema:
            name = self._target(schema)
            if name and name not in found:
                found.add(name)
                visit(self._definitions[name])
            return _map_children(schema, visit, visit)

        for schema in schemas:
            visit(schema)
        return found


def one_or_many(kinds: Iterable[str]) -> str | list[str]:
    distinct = list(dict.fromkeys(kinds))
    return distinct[0] if len(distinct) == 1 else distinct


def _map_children(schema: Schema, inside: Callable[[Schema], Schema], beside: Callable[[Schema], Schema]) -> Schema:
    """`inside` maps the schemas of a value's parts, and `beside` the alternatives for the value itself."""

    def mapped(key: str, value: Any) -> Any:
        if key in _NAMED_SCHEMAS:
            return {name: mapped("items", one) for name, one in value.items()}
        if key == "prefixItems":
            return [mapped("items", one) for one in value]
        if key in _ALTERNATIVES:
            return [beside(one) for one in value]
        return inside(value) if key in _ONE_SCHEMA and isinstance(value, dict) else value

    return {key: mapped(key, value) for key, value in schema.items() if key not in _LEFT_OUT}


def _tidy(schema: Schema, inside: Callable[[Schema], Schema], beside: Callable[[Schema], Schema]) -> Schema:
    schema = _map_children(schema, inside, beside)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "prefixItems" in schema:
        # OpenAI's API refuses an array without `items`.
        schema.setdefault("items", {})
    if "anyOf" in schema:
        return {**_merged(schema.pop("anyOf")), **schema}
    return {**_common_type(schema["oneOf"]), **schema} if "oneOf" in schema else schema


def _merged(members: list[Schema]) -> Schema:
    """One schema for a union where that loses nothing, and `anyOf` otherwise."""
    if {} in members:
        return {}
    common = _common_type(members)
    others = [member for member in members if member != _NULL]
    if not common:
        return {"anyOf": members}
    if all(member.keys() == {"type"} for member in members):
        return common
    if len(others) == 1 and others[0].keys().isdisjoint(_ALTERNATIVES):
        merged = {**others[0], **common}
        if "enum" in merged and _NULL in members and None not in merged["enum"]:
            merged["enum"] = [*merged["enum"], None]
        return merged
    return {**common, "anyOf": members}


def _common_type(members: list[Schema]) -> Schema:
    if not all("type" in member for member in members):
        return {}
    kinds = ([member["type"]] if isinstance(member["type"], str) else member["type"] for member in members)
    return {"type": one_or_many(kind for some in kinds for kind in some)}
