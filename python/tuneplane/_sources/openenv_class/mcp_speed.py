"""Spares each worker what FastMCP would do anew in it. Neither measure changes what a tool is given or returns."""

from __future__ import annotations

import asyncio
import functools
import json
from typing import Any

from fastmcp import Client, FastMCP
from jsonschema import Draft202012Validator

# Enough for the interpreter to have specialised the code, which a worker would otherwise copy to rewrite.
_SESSIONS, _CALLS = 8, 2


def prepare_mcp() -> None:
    """Call it before workers are forked. It leaves no thread and no open file."""
    _check_each_schema_once()
    asyncio.run(_rehearse())


def _check_each_schema_once() -> None:
    """At every call, MCP's client checks anew that the tool's result schema is itself a valid schema."""
    check = Draft202012Validator.check_schema
    check_spelled = functools.lru_cache(maxsize=1024)(lambda spelled: check(json.loads(spelled)))

    def check_schema(schema: Any, *more: Any, **options: Any) -> None:
        try:
            spelled = json.dumps(schema)
        except (TypeError, ValueError):
            spelled = None
        if more or options or spelled is None:
            check(schema, *more, **options)
        else:
            check_spelled(spelled)

    Draft202012Validator.check_schema = staticmethod(check_schema)


async def _rehearse() -> None:
    """FastMCP imports much of itself at a first session."""

    async def echo(number: int) -> int:
        return number

    for _ in range(_SESSIONS):
        server = FastMCP("rehearsal")
        server.tool(echo)
        async with Client(server) as client:
            await client.list_tools()
            for number in range(_CALLS):
                await client.call_tool("echo", {"number": number})
