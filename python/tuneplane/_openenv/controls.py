"""Offers an environment's action, or its MCP tools, as tools, and turns a call of one back into an action."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tuneplane._openenv.view import Json, field_at
from tuneplane._signals import Fault

ACTION_TOOL = "act"


class Mistake(Exception):
    """The policy's action was malformed. It reads the message, and the episode goes on."""

    def __init__(self, message: str, error_type: str = "invalid_args") -> None:
        super().__init__(message)
        self.error_type = error_type


@dataclass
class Controls:
    tools: list[Json]
    is_mcp: bool
    #: The action's field that a plain reply can fill, if the action needs just one free text.
    text_field: str | None = None

    def action_of(self, name: str, arguments: Any) -> Json:
        tool = next((tool for tool in self.tools if tool["name"] == name), None)
        if tool is None:
            names = ", ".join(tool["name"] for tool in self.tools)
            raise Mistake(f'There is no tool "{name}". The tools are: {names}.', "tool_not_found")
        given = _as_object(arguments)
        schema = tool["input_schema"]
        missing = [key for key in schema.get("required", []) if key not in given]
        if missing:
            raise Mistake(f'The argument "{missing[0]}" is missing.')
        # Every action also takes "metadata", which is the trainer's to set and not the policy's.
        is_open = self.is_mcp and ("properties" not in schema or schema.get("additionalProperties"))
        unknown = [] if is_open else [key for key in given if key not in schema["properties"]]
        if unknown:
            raise Mistake(f'There is no argument "{unknown[0]}".')
        return {"type": "call_tool", "tool_name": name, "arguments": given} if self.is_mcp else given


def controls_of(action_schema: Json, step: Callable[[Json], Json]) -> Controls:
    """``step`` is called only to list an MCP environment's tools."""
    properties = _fields_of(action_schema)
    if not properties or {"tool_name", "arguments"} <= properties.keys():
        return Controls(_listed_tools(step({"type": "list_tools"})["observation"]), is_mcp=True)
    return action_controls(action_schema)


def action_controls(action_schema: Json) -> Controls:
    """For an environment that is known to have no MCP tools."""
    properties = _fields_of(action_schema)
    required = action_schema.get("required", [])
    schema = {
        "type": "object",
        "properties": {name: _untitled(one) for name, one in properties.items()},
        "required": required,
        **({"$defs": action_schema["$defs"]} if "$defs" in action_schema else {}),
    }
    description = action_schema.get("description") or "Take one action in the environment."
    needed = required or list(properties)
    only = properties.get(needed[0], {}) if len(needed) == 1 else {}
    is_text = only.get("type") == "string" and not only.keys() & {"enum", "const"}
    tool = {"name": ACTION_TOOL, "description": description, "input_schema": schema}
    return Controls([tool], is_mcp=False, text_field=needed[0] if is_text else None)


def describe_errors(errors: list[Json]) -> str:
    """Pydantic's errors, for the policy."""
    return " ".join(f"{'.'.join(map(str, error['loc'])) or 'The action'}: {error['msg']}." for error in errors)


def _fields_of(action_schema: Json) -> Json:
    return {name: one for name, one in action_schema.get("properties", {}).items() if name != "metadata"}


def _listed_tools(observation: Json) -> list[Json]:
    """OpenEnv answers a listing that failed with an empty one."""
    if not observation.get("tools"):
        reason = field_at(observation, "metadata.error") or "Its action has no fields either."
        raise Fault("The environment listed no tools.") from RuntimeError(reason)
    return [
        {"name": tool["name"], "description": tool.get("description") or "", "input_schema": tool["input_schema"]}
        for tool in observation["tools"]
    ]


def _untitled(schema: Json) -> Json:
    return {keyword: value for keyword, value in schema.items() if keyword != "title"}


def _as_object(arguments: Any) -> Json:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            raise Mistake("The arguments are not valid JSON.") from None
    if arguments is not None and not isinstance(arguments, dict):
        raise Mistake("The arguments must be a JSON object.")
    return arguments or {}
